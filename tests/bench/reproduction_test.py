"""The reproduction, from training to its tables, with tiny models and made-up data."""

import dataclasses
import json

import transformers

from bench.pith_process import serve
from bench.reproduction import summary
from bench.reproduction.experiments import Experiments
from bench.reproduction.sizes import PAPER
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD


def test_the_papers_plan_runs_through_and_a_second_run_repeats_nothing(tmp_path):
    base = write_checkpoint(tmp_path / "base", "bert", transformers.AutoModelForMaskedLM)
    lines = [
        json.dumps({"text": f"the {thing} was {label}", "label": label}) + "\n"
        for thing in ["soup", "bread", "wine", "room", "view"]
        for label in ["good", "bad"]
    ]
    for name in ("train", "dev"):
        (tmp_path / f"{name}.jsonl").write_text("".join(lines))
    plan = PAPER.plans["sst2"]
    flags = list(plan.training)
    flags[flags.index("--epochs") + 1] = "1"
    plan = dataclasses.replace(plan, training=tuple(flags))
    size = dataclasses.replace(PAPER, base=str(base), seeds=1, plans={"sst2": plan}).with_at_most(1)
    output = tmp_path / "output"
    server_flags = ["--model_root", str(tmp_path), "--language_model", str(base)]

    with serve(BUILD / "bin", "cpu", server_flags, output / "sst2" / "state") as pith:
        experiments = Experiments(pith, size, "sst2", tmp_path, output / "sst2")
        experiments.run()
        tables = summary.write(output).read_text()
        work = pith.metrics()
        experiments.run()
        for counter in ("pith_train_steps_total", "pith_passes_spent_total"):
            after = {key: value for key, value in pith.metrics().items() if counter in key}
            assert after
            assert after.items() <= work.items()
    assert summary.write(output).read_text() == tables

    for heading in ("equal: all, 1 inputs", "matching: all", "short: exhaustive, 10 inputs"):
        assert f"## sst2, {heading}" in tables
    rows = [line.strip("| ").split(" | ") for line in tables.splitlines() if line.startswith("|")]
    by_name = {row[0]: row[1:] for row in rows}
    # On four tokens, the default method tries every set.
    assert by_name["Parallel Local Search"][:4] == by_name["Exhaustive Search"][:4]
    assert by_name["Exhaustive Search"][4] == "-0.91 / 2.68 / 56.29 / 49.26"
    # Standard and CT at three shares removed; no CT model is made for Marginalize.
    assert len(by_name["Slice Out"]) == 6
    assert len(by_name["Marginalize"]) == 3
