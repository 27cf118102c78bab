"""What the benchmark of cost repeats, compares and concludes, over a toy server."""

import json
from xml.etree import ElementTree

import pytest
import scipy.stats

from bench.cost import figures, plot, report, scoring, targets
from bench.cost.jobs import joined_inputs
from bench.cost.journal import Journal
from bench.cost.measure import Bench
from bench.cost.rows import FAST, PLS, ROWS, SMALLEST, WHY
from bench.cost.server import CallError
from tests.bench.cost.toy import ToyServer

LIME = ROWS["lime200"]
GIVEN = {"text": "superb acting , good songs , dull plot"}


@pytest.fixture
def bench_of(tmp_path):
    """Each bench reads what the earlier ones wrote, as a new run would."""
    return lambda build, released=None: Bench("toy", build, released, Journal(tmp_path / "journal"))


def job_of(bench, inputs, has_vnni=False):
    job = figures.job([bench.entries(given) for given in inputs])
    described = {"title": "Toy", "model": "toy", "draft_kernels": ""}
    return job | described | {"targets": targets.judge(job, has_vnni)}


def target_of(job, words):
    [target] = (each for each in job["targets"] if words in each["target"])
    return target


def markdown_of(job):
    run = {"processor": "a toy", "split": "dev", "released": True, "lengths": []}
    return report.markdown(run | {"jobs": {"toy": job}})


def test_a_new_build_keeps_the_baselines_but_times_pls_beside_the_preset(bench_of):
    rows = [WHY, FAST, PLS, LIME, SMALLEST]
    released = ToyServer("released")
    bench_of(released, released).measure([PLS, LIME, SMALLEST], GIVEN)

    for digest in ("first", "second"):
        bench = bench_of(ToyServer(digest), released)
        assert bench.measure(rows, GIVEN) == ["why", "fast", "pls1000"]
        assert bench.measure(rows, GIVEN) == []


def test_the_ratio_of_times_has_a_verdict_only_from_one_run(bench_of):
    bench_of(ToyServer("old", predict_seconds=0.03)).measure([PLS], GIVEN)
    bench = bench_of(ToyServer("new", predict_seconds=0.01))
    bench.measure([WHY, FAST], GIVEN)

    job = job_of(bench, [GIVEN])
    assert job["explain"]["pls1000"]["milliseconds"] == pytest.approx(10_000)
    assert "50.0 †" in markdown_of(job)
    assert target_of(job, "PLS's time")["met"] is None
    assert target_of(job, "behind PLS in sufficiency")["met"]
    assert target_of(job, "Predict calls")["value"] == pytest.approx(8)

    bench.measure([FAST, PLS], GIVEN)
    ratio = target_of(job_of(bench, [GIVEN]), "PLS's time")
    assert (ratio["value"], ratio["met"]) == (pytest.approx(50), True)


@pytest.mark.parametrize(("has_vnni", "is_fast_enough"), [(False, True), (True, False)])
def test_behind_means_higher_sufficiency_and_lower_comprehensiveness(has_vnni, is_fast_enough):
    def entry(seconds, sufficiency, comprehensiveness):
        points = {"sufficiency": sufficiency, "comprehensiveness": comprehensiveness}
        return {"seconds": seconds, "predict_seconds": 1, "visit": "v", "points": points}

    job = figures.job([{FAST.name: entry(1, 5, 83), PLS.name: entry(15, 3, 80)}])
    judged = [(each["value"], each["met"]) for each in targets.judge(job, has_vnni)[-3:]]
    assert judged == [(15, is_fast_enough), (2, False), (-3, True)]


def test_a_server_that_ignores_the_preset_is_refused(bench_of):
    server = ToyServer()
    server.knows_presets = False
    with pytest.raises(CallError, match="ignored PRESET_FAST"):
        bench_of(server).measure([FAST], GIVEN)


@pytest.mark.parametrize("head", ["HEAD_SOFTMAX", "HEAD_SIGMOID"])
@pytest.mark.parametrize(
    ("text", "name", "members", "fails", "padded"),
    [
        ("superb good dull", "enough", [0], False, False),
        ("superb good dull", "enough", [0, 1], False, True),
        # It keeps the label, at 0.73, but not within the tolerance.
        ("superb good dull", "enough", [1], True, False),
        ("superb good dull", "flip", [0], False, False),
        ("superb good dull", "flip", [0, 1], False, True),
        ("superb good dull", "flip", [1], True, False),
        # The decision is negative, or below the threshold.
        ("dull good", "enough", [0], False, False),
        ("dull good", "enough", [], True, False),
        ("dull good", "flip", [0], False, False),
        ("dull good", "flip", [1], True, False),
    ],
)
def test_whys_sets_are_checked_through_score(head, text, name, members, fails, padded):
    server = ToyServer(head=head, sets={name: members})
    given = {"text": text}
    checked = scoring.check_why(server, given, server.call("Why", {"input": given}))
    assert checked == {name: {"size": len(members), "fails": fails, "padded": padded}}


def test_sizes_are_compared_where_both_found_a_set_for_the_same_task(bench_of):
    cases = [
        ("superb superb dull", {"enough": [0], "flip": [0, 1]}, {"enough": [0], "flip": [0, 1]}),
        ("superb good good", {"enough": [0, 1]}, {"enough": [0], "flip": [0, 1, 2]}),
        # The released `enough` loses the decision.
        ("good dull good good", {"enough": [0, 2], "flip": [0, 2]}, {"enough": [1]}),
        # The single logit is below the threshold.
        ("dull good", {"enough": [0]}, {"enough": []}),
    ]
    bench = bench_of(ToyServer(head="HEAD_SIGMOID"), ToyServer("released", "HEAD_SIGMOID"))
    for text, bench.build.sets, bench.released.sets in cases:
        bench.measure([WHY, SMALLEST], {"text": text})
    job = job_of(bench, [{"text": text} for text, _, _ in cases])

    enough, flip = job["sizes"]["enough"], job["sizes"]["flip"]
    assert (enough["below_threshold"], enough["other_decision"]) == (1, 1)
    assert (enough["why_size"], enough["released_size"]) == (1.5, 1)
    assert (flip["only_why"], flip["only_released"]) == ([2], [3])
    assert flip["difference"] == {"inputs": 1, "mean": 0, "half_width": None}
    assert "met; Why found no set on 1 more" in markdown_of(job)
    assert target_of(job, "spare member")["met"] is False


def test_the_interval_is_that_of_scipys_t_test():
    differences = [0.5, -1.0, 2.0, 0.0, 3.5]
    found = figures.paired(differences)
    low, high = scipy.stats.ttest_1samp(differences, 0).confidence_interval()
    assert found["mean"] - found["half_width"] == pytest.approx(low)
    assert found["mean"] + found["half_width"] == pytest.approx(high)


def test_the_plot_leaves_out_a_row_that_lacks_an_input(bench_of):
    inputs = [GIVEN, {"text": "superb , if dull"}]
    bench = bench_of(ToyServer(), ToyServer("released"))
    assert plot.quality_svg([job_of(bench, inputs)]) is None
    bench.measure([LIME], GIVEN)
    for given in inputs:
        bench.measure([WHY, FAST, PLS, SMALLEST], given)

    picture = ElementTree.fromstring(plot.quality_svg([job_of(bench, inputs)]))
    labels = {each.text for each in picture.iterfind("{*}text")}
    assert {"PRESET_FAST", "PLS", "Why, flip", "Toy, 2 inputs"} <= labels
    assert "LIME" not in labels


def test_the_journal_survives_an_interrupted_write(tmp_path):
    path = tmp_path / "journal"
    Journal(path).add({"a": {"seconds": 1}})
    with path.open("a") as file:
        file.write('{"b":{"sec')
    Journal(path).add({"c": {"seconds": 3}})
    assert Journal(path).entries == {"a": {"seconds": 1}, "c": {"seconds": 3}}


def test_joined_texts_have_the_words_asked_for_from_one_label(tmp_path):
    records = [("a , b .", "x"), ("p q", "y"), ("c d", "x"), ("r s", "y"), ("e", "x")]
    path = tmp_path / "dev.jsonl"
    path.write_text("".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in records))
    assert [each["text"] for each in joined_inputs(path, 3, 4)] == ["a , b . c", "p q r"]
