"""The reproduction, from training to its tables, with tiny models and made-up data."""

import dataclasses
import itertools
import json

import transformers

from bench.pith_process import serve
from bench.reproduction import summary
from bench.reproduction.experiments import Experiments
from bench.reproduction.sizes import LAPTOP, PAPER, Training
from tests.client.command.experiment import the
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD

VOTE = "Change in a vote's accuracy:"


def write_data(folder, **fields):
    lines = [
        json.dumps({"text": f"the {thing} was {label}", "label": label, **fields}) + "\n"
        for thing in ["soup", "bread", "wine", "room", "view"]
        for label in ["good", "bad"]
    ]
    for name in ("train", "dev"):
        (folder / f"{name}.jsonl").write_text("".join(lines))


def tables_in(text):
    """Each table's rows by their first cell, under the line that comes before the table."""
    blocks = text.strip().split("\n\n")
    found = {}
    for title, block in itertools.pairwise(blocks):
        if block.startswith("|"):
            header, _, *rows = (line[2:-2].split(" | ") for line in block.splitlines())
            found[title] = {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in rows}
    return found


def test_the_papers_plan_runs_through_and_a_second_run_repeats_nothing(tmp_path):
    base = write_checkpoint(tmp_path / "base", "bert", transformers.AutoModelForMaskedLM)
    write_data(tmp_path)
    flags = list(PAPER.seeded.flags)
    flags[flags.index("--epochs") + 1] = "1"
    plan = dataclasses.replace(PAPER.plans["sst2"], training=Training(tuple(flags), seeds=1))
    size = dataclasses.replace(
        PAPER, base=str(base), seeded=Training(tuple(flags), seeds=2), plans={"sst2": plan}
    ).with_at_most(1)
    output = tmp_path / "output"
    server_flags = ["--model_root", str(tmp_path), "--language_model", str(base)]

    with serve(BUILD / "bin", "cpu", server_flags, output / "sst2" / "state") as pith:
        experiments = Experiments(pith, size, "sst2", tmp_path, output / "sst2")
        experiments.run()
        tables = summary.write(output).read_text()
        assert len(pith.run("jobs")) == 5 * 2  # The comparisons of methods train none of their own.
        work = pith.metrics()
        experiments.run()
        for counter in ("pith_train_steps_total", "pith_passes_spent_total"):
            after = {key: value for key, value in pith.metrics().items() if counter in key}
            assert after
            assert after.items() <= work.items()
    assert summary.write(output).read_text() == tables

    for heading in ("equal: all, 1 inputs", "matching: all", "short: exhaustive, 10 inputs"):
        assert f"## sst2, {heading}" in tables
    found = tables_in(tables)
    short = found["## sst2, short: exhaustive, 10 inputs"]
    # On four tokens, the default method tries every set.
    scores = {method: list(row.values())[:4] for method, row in short.items()}
    assert scores["Parallel Local Search"] == scores["Exhaustive Search"]
    assert short["Exhaustive Search"]["Published"] == "-0.91 / 2.68 / 56.29 / 49.26"
    # Standard and CT at three shares removed; no CT model is made for Marginalize.
    filled = {name: sum(map(bool, row.values())) for name, row in found[VOTE].items()}
    assert (filled["Slice Out"], filled["Marginalize"]) == (6, 3)

    results = json.loads((output / "sst2" / "robustness" / "results.json").read_text())
    gap = the(
        results["agreement"]["estimates"], group="ct_zero_vector", measure="score_gap", removed=0.5
    )
    cell = found["Distance between two seeds' scores:"]["Zero Vector"]["CT 50%"]
    assert cell.startswith(f"{100 * gap['mean']:.1f} (")
    assert len(found["Overlap of two seeds' explanations:"]["Fast"]) == 4


def test_a_long_set_compares_the_preset_with_two_methods_and_never_masks_the_question(tmp_path):
    base = write_checkpoint(tmp_path / "base", "bert", max_position_embeddings=256)
    write_data(tmp_path, text_pair="they left early")
    size = dataclasses.replace(LAPTOP, base=str(base)).with_at_most(2)
    output = tmp_path / "output"
    with serve(BUILD / "bin", "cpu", ["--model_root", str(tmp_path)]) as pith:
        Experiments(pith, size, "fever", tmp_path, output / "fever").run()
    [rows] = tables_in(summary.write(output).read_text()).values()
    assert list(rows) == ["Parallel Local Search", "LIME", "Fast"]
    assert rows["LIME"]["Published"] == "0.39 / 22.06"
    results = json.loads((output / "fever" / "fast" / "results.json").read_text())
    assert {score["units"] for score in results["scores"]} == {3}


def test_a_mark_belongs_to_the_test_of_its_own_cell(tmp_path):
    def name(group):
        return {"group": group, "replace": "slice_out"}

    measures = [{"measure": "same_label"}, {"measure": "same_label", "removed": 0.8}]
    measures.append({"measure": "score_gap", "removed": 0.8})
    figures = {"mean": 0.5, "half_width": 0.1}
    agreement = {
        "estimates": [
            name(g) | m | figures for g in ("standard", "ct_slice_out") for m in measures
        ],
        "tests": [
            m
            | {"first": name("standard"), "second": name("ct_slice_out"), "difference": -1, "p": p}
            for m, p in zip(measures, [0.5, 0.01, 0.01], strict=True)
        ],
    }
    results = {"experiment": "robustness", "comparisons": [], "notes": [], "models": []}
    folder = tmp_path / "snli" / "robustness"
    folder.mkdir(parents=True)
    (folder / "results.json").write_text(json.dumps(results | {"agreement": agreement}))
    labels, gaps = (t["Slice Out"] for t in tables_in(summary.write(tmp_path).read_text()).values())
    assert (labels["CT 0%"], labels["CT 80%"]) == ("50.0 (10.0)", "50.0 (10.0) ▲")
    assert (gaps["Standard 80%"], gaps["CT 80%"]) == ("50.0 (10.0)", "50.0 (10.0) ▽")
