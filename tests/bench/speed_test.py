"""The benchmark measures what it says. Nothing here asserts a speed."""

import itertools
import json
import subprocess
import time
from xml.etree import ElementTree

import pytest
import torch
import transformers
from torch.utils.flop_counter import FlopCounterMode

from bench import baselines, engines, floor, load, local_search, speed, subject
from bench.profiles import COMPREHENSIVENESS, PROFILES, SST2, SUFFICIENCY, Point
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import BUILD

METRICS = [SUFFICIENCY, COMPREHENSIVENESS]

needs_onnx = pytest.mark.skipif(
    not engines.has_onnx(), reason="ONNX Runtime is missing; `scripts/setup bench` installs it"
)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    subject.write_random_roberta(folder, subject.TINY)
    return subject.Subject(str(folder), "tiny", subject.letters)


@pytest.fixture(scope="module")
def server(tiny):
    with load.start(BUILD / "bin", "cpu", tiny, ["--threads=1"]) as started:
        yield started


@pytest.fixture(scope="module", params=["plain", "tuned", pytest.param("onnx", marks=needs_onnx)])
def engine(request, tiny, tmp_path_factory):
    if request.param == "plain":
        return engines.plain(tiny.source, "cpu")
    if request.param == "tuned":
        return engines.tuned(tiny.source, "cpu", "float32")
    return engines.onnx(tiny.source, tmp_path_factory.mktemp("onnx"))


def token_ids(model, tokens):
    return transformers.AutoTokenizer.from_pretrained(model.source)(model.text(tokens)).input_ids


@pytest.mark.parametrize("name", PROFILES)
def test_a_quick_run_reports_every_part(name, tmp_path):
    folders = [f"--binaries={BUILD / 'bin'}", f"--cache={tmp_path}", f"--output={tmp_path}"]
    flags = ["--quick", f"--profile={name}", "--device=cpu", "--threads=1"]
    speed.main([*folders, *flags, "--server_flag=--max_batch_tokens=300"])

    parts = json.loads((tmp_path / "results.json").read_text())["parts"]
    assert list(parts) == ["ratios", "callers", "budget", "memory", "host", "gradients"]
    tuned = {"transformers", *(["onnxruntime"] if name == "cpu" and engines.has_onnx() else [])}
    for row, point in zip(parts["ratios"]["rows"], PROFILES[name].ratios, strict=True):
        assert set(row["baselines"]) == {"plain", *tuned}
        assert row["samples"] >= point.callers
        assert 0 < row["median_ms"] <= row["p99_ms"]
        assert 0 < row["strict_floor_seconds"] < row["floor_seconds"]
        assert row["tokens_per_batch"] <= 300
    assert {row["off"]["requests_per_batch"] for row in parts["callers"]["rows"]} == {1}
    for row in parts["budget"]["rows"]:
        assert row["tenfold"]["passes"] > row["base"]["passes"]
    assert all(row["peak_bytes"] > 0 for row in parts["memory"]["rows"])
    assert len(parts["host"]["rows"]) == 8
    assert [row["tokens"] for row in parts["gradients"]["rows"]] == [20, 128, 256, 512]
    assert all(row["predictions"] > 0 for row in parts["gradients"]["rows"])

    assert "| Against plain | Against tuned |" in (tmp_path / "results.md").read_text("utf-8")
    dots = ElementTree.parse(tmp_path / "throughput.svg").findall("{*}circle")
    assert len(dots) == 2 * len(PROFILES[name].callers)


@pytest.mark.parametrize("metric", METRICS)
def test_a_baseline_finds_piths_optimum_where_every_set_fits(metric, engine, tiny, server):
    cells = local_search.make_cells(Point(8, metric))
    baselines.advance(cells, baselines.Scorer(engine, token_ids(tiny, 8)))

    (reply,) = server.pith.run("explain", tiny.text(8), "--unit", "token", "--metrics", metric)
    found = reply["explanations"]
    assert all(each["optimal"] for each in found)
    assert [cell.best for cell in cells] == [each["unitIndexes"] for each in found]
    assert [cell.spent for cell in cells] == [int(each["evaluations"]) for each in found]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("units", "size", "budget"), [(16, 5, 495), (24, 2, 275)])
def test_climbs_spend_the_budget_on_distinct_sets_and_reach_the_top(metric, units, size, budget):
    def weight(members):
        return sum(2 ** (7 * member % units / 8) for member in members)

    cell = local_search.Cell(units, size, metric, budget, seed=0)
    tried = []
    while masks := cell.propose():
        tried += masks
        cell.observe([weight(at for at in range(units) if mask >> at & 1) for mask in masks])

    assert len(set(tried)) == len(tried) == budget
    assert {mask.bit_count() for mask in tried} == {size if metric == SUFFICIENCY else units - size}
    assert tuple(cell.best) == max(itertools.combinations(range(units), size), key=weight)


@pytest.mark.parametrize(("levels_together", "rows"), [(False, 10), (True, 40)])
def test_a_search_that_is_cut_short_is_scaled_to_its_full_time(levels_together, rows, monkeypatch):
    batches = []

    def engine(ids, masks):
        batches.append(len(masks))
        return masks[:, 1:3].astype("float32")

    monkeypatch.setattr(time, "perf_counter", lambda: sum(batches))  # A second for each row.
    timing = baselines.Baseline(engine, levels_together).time(Point(24, SUFFICIENCY), [0] * 26, 200)

    assert set(batches[1:]) == {rows}
    assert (timing.seconds, timing.timed_share) == pytest.approx((1001, 0.2))


@pytest.mark.parametrize("metric", METRICS)
def test_the_floor_counts_what_pytorch_counts_on_the_kept_tokens(metric, tiny):
    point = Point(24, metric, budget=8)
    kept = [size if metric == SUFFICIENCY else 24 - size for size in point.sizes()]
    lengths = [count + 2 for count in [24, *kept, *kept]]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        tiny.source, attn_implementation="eager"
    )
    with FlopCounterMode(display=False) as counter:
        for length in lengths:
            model(torch.full((1, length), 5))

    counted = floor.count_operations(floor.Shape.from_config(model.config), point, 8, sum(lengths))
    assert counted.kept == pytest.approx(counter.get_total_flops())


@needs_onnx
def test_distilberts_onnx_export_fuses_attention_and_honours_gaps_in_a_mask(tmp_path):
    import onnx

    source = str(write_checkpoint(tmp_path / "model", "distilbert"))
    ids = torch.arange(2000, 2011).unsqueeze(0).numpy()
    masks = torch.stack([torch.arange(11) % step == 0 for step in (1, 2, 5)]).long().numpy()

    expected = engines.plain(source, "cpu")(ids, masks)
    assert engines.onnx(source, tmp_path)(ids, masks) == pytest.approx(expected, abs=1e-4)
    (export,) = tmp_path.glob("*.onnx")
    assert "Attention" in {node.op_type for node in onnx.load(export).graph.node}


def test_the_reviews_have_the_lengths_that_they_stand_for():
    tokenizer = transformers.AutoTokenizer.from_pretrained(SST2)
    assert [len(tokenizer.tokenize(text)) for text in subject.REVIEWS.values()] == [24, 126]


def test_the_load_generator_holds_256_calls_at_once(tiny, server):
    endless = Point(126, COMPREHENSIVENESS, callers=256, budget=20_000)
    command = load.generator_command(server.pith, tiny.text(126), endless, seconds=0)
    deadline = time.monotonic() + 60
    with subprocess.Popen(command) as generator:
        try:
            while server.pith.metrics()["pith_open_calls"] < 256:
                assert generator.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            generator.terminate()


def test_the_longest_input_is_measured_and_a_refused_one_is_an_error(server, capfd):
    assert server.measure(Point(510, SUFFICIENCY, budget=4), seconds=0)["input_tokens"] == 512
    with pytest.raises(RuntimeError, match="load generator failed"):
        server.measure(Point(511, SUFFICIENCY), seconds=0)
    assert "512" in capfd.readouterr().err
