"""`pith evaluate methods`: its requests, statistics and errors."""

import json

import numpy as np
import pytest

from tests.client.command.experiment import (
    GROUPS,
    REPLICATES,
    check_interval,
    check_test,
    having,
    the,
)
from tests.client.command.fake_server import refuse
from tests.client.command.support import NOT_FOUND, REFUSED, USAGE, Code, wait_until_cancelled
from tests.client.command.toy_server import PRESET_BUDGET, reviews, weight
from tests.support.api import common_pb2, explain_pb2

PLS = "parallel_local_search"
SUFFICIENCY = explain_pb2.METRIC_SUFFICIENCY


@pytest.fixture
def server(toy):
    return toy


def method_of(request):
    return explain_pb2.Method.Name(request.method).removeprefix("METHOD_").lower()


def budgets(server):
    return {method_of(call): call.budget_per_metric for call in server.calls("Explain")}


def sent_matrix(server, records, models, method, value):
    """The level-averaged `value` of what the server answered, by input and model."""
    replies = {(r.input.text, r.model, method_of(r)): reply for r, reply in server.answered}

    def mean(reply):
        return np.mean([v for found in reply.explanations if (v := value(found)) is not None])

    return np.array([[mean(replies[r["text"], m, method]) for m in models] for r in records])


def test_the_fast_preset_stands_for_a_method_and_keeps_its_own_budget(server, experiment):
    experiment.run("methods", "--methods", "fast,fast@20,faded_gradient", "--limit", "1")
    fast = explain_pb2.PRESET_FAST
    assert {
        (call.preset, call.method, call.HasField("budget_per_metric") and call.budget_per_metric)
        for call in server.calls("Explain")
    } == {(fast, 0, False), (fast, 0, 20), (0, explain_pb2.METHOD_FADED_GRADIENT, 1000)}
    assert experiment.results()["settings"]["budgets"] == {
        "fast": PRESET_BUDGET,
        "fast@20": 20,
        "faded_gradient": 1000,
    }


def test_intervals_and_tests_match_numpy(server, experiment):
    records = reviews(24)
    experiment.write(*records)
    methods = f"{PLS},lime,random_search"
    experiment.run("methods", *GROUPS, "--methods", methods, "--replicates", str(REPLICATES))
    results = experiment.results()
    [comparison] = results["comparisons"]

    def matrix(name, measure):
        metric = explain_pb2.Metric.Value("METRIC_" + measure.removesuffix("_woe").upper())
        field = "weight_of_evidence" if measure.endswith("_woe") else "score"
        models = the(results["groups"], name=name["group"])["models"]
        return sent_matrix(
            server,
            records,
            models,
            name["method"],
            lambda found: getattr(found, field) if found.metric == metric else None,
        )

    assert len(comparison["estimates"]) == 2 * 3 * 4
    for entry in comparison["estimates"]:
        values = matrix(entry, entry["measure"])
        check_interval(entry, values)
        assert list(entry["by_model"].values()) == pytest.approx(values.mean(axis=0))
    # Per measure: the first method against two in each group, and the groups under three methods.
    assert len(comparison["tests"]) == 4 * (2 * 2 + 3)
    for test in comparison["tests"]:
        first, second = (matrix(test[side], test["measure"]) for side in ["first", "second"])
        check_test(test, first, second)

    scores = having(results["scores"], model="ct1", method="lime")
    expected = matrix({"group": "ct", "method": "lime"}, "sufficiency")[:, 1]
    assert [score["sufficiency"] for score in scores] == pytest.approx(expected)


def test_identical_scores_have_p_of_one(experiment):
    experiment.run("methods", "--model", "a=m", "--model", "b=m", "--methods", "lime")
    tests = experiment.results()["comparisons"][0]["tests"]
    assert [(test["difference"], test["p"]) for test in tests] == [(0, 1)] * 4


def test_a_group_has_the_same_interval_whatever_else_is_compared(experiment):
    experiment.run("methods", "--model", "a=m,n", "--methods", "lime")
    alone = experiment.results()["comparisons"][0]["estimates"]
    experiment.run("methods", "--model", "b=x,y,z", "--model", "a=m,n", "--methods", "anchors,lime")
    estimates = experiment.results()["comparisons"][0]["estimates"]
    assert having(estimates, group="a", method="lime") == alone


def test_curves_follow_the_traces_and_salience_is_a_point(server, experiment):
    experiment.run("methods", "--model", "g=m,n", "--methods", f"{PLS},lime", "--budget", "100")
    [comparison] = experiment.results()["comparisons"]
    curve = the(comparison["curves"], method=PLS, measure="sufficiency")
    assert curve["evaluations"] == [20, 25, 30, 40, 50, 60, 80, 100]
    for passes, mean, band in zip(curve["evaluations"], curve["mean"], curve["band"], strict=True):

        def traced(found, passes=passes):
            scores = [point.score for point in found.trace if point.evaluations <= passes]
            return scores[-1] if found.metric == SUFFICIENCY else None

        by_model = sent_matrix(server, reviews(6), ["m", "n"], PLS, traced).mean(axis=0)
        assert mean == pytest.approx(by_model.mean())
        assert band == pytest.approx(1.96 * by_model.std(ddof=1) / np.sqrt(2))

    point = the(comparison["curves"], method="lime", measure="sufficiency")
    estimate = the(comparison["estimates"], method="lime", measure="sufficiency")
    assert (point["evaluations"], point["mean"]) == ([100], [pytest.approx(estimate["mean"])])


def test_costs_and_accuracy_are_reported(experiment):
    records = reviews(12)
    del records[0]["label"]
    records[1]["label"] = "mixed"
    records[2]["label"] = records[2]["label"].upper()
    experiment.write(*records)
    result = experiment.run("methods", "--methods", "lime", "--budget", "50")

    def is_right(record):
        positive = sum(weight("only", word) for word in record["text"].split()) > 0
        return positive == (record["label"].lower() == "pos")

    right = sum(map(is_right, records[2:]))
    [model] = experiment.results()["models"]
    assert (model["labelled_inputs"], model["accuracy"]) == (10, right / 10)
    assert f"({right} of 10)" in result.stdout
    assert 'no label "mixed"' in result.stderr
    [cost] = experiment.results()["comparisons"][0]["costs"]
    assert (cost["evaluations"], cost["passes"], cost["computed_tokens"]) == (100, 59.5, 475)
    assert cost["compute_seconds"] == pytest.approx(0.095)


def test_by_default_all_ten_methods_get_one_budget_and_both_metrics_in_one_call(server, experiment):
    experiment.run("methods", "--limit", "1")
    assert list(budgets(server).values()) == [1000] * 10
    assert len(server.calls("Explain")) == 10
    for call in server.calls("Explain"):
        assert (len(call.metrics), call.model_version, call.unit) == (2, "1", common_pb2.UNIT_WORD)
    assert experiment.results()["comparisons"][0]["estimates"][0]["method"] == PLS


def test_the_paper_preset_sets_units_truncation_and_budgets(server, experiment):
    experiment.run("methods", "--limit", "1", "--preset", "paper", "--protect", "text")
    assert budgets(server) == {
        "lime": 1000,
        "vanilla_gradient": 1000,
        "integrated_gradients": 1002,
        "gradient_search": 968,
        "taylor_search": 488,
        "ordered_search": 3250,
    } | dict.fromkeys([PLS, "anchors", "random_search", "exhaustive_search"], 4000)
    call = server.calls("Explain")[0]
    assert (call.unit, call.replace) == (common_pb2.UNIT_TOKEN, common_pb2.REPLACE_ATTENTION_MASK)
    assert call.input.overflow == common_pb2.OVERFLOW_TRUNCATE
    assert call.input.protected_segments == [0]


def test_flags_override_the_preset(server, experiment):
    flags = "--unit word --budget 77 --exhaustive_budget 99 --seed 5 --max_tokens 64"
    experiment.run("methods", "--limit", "1", *flags.split(), "--preset", "paper")
    sent = budgets(server)
    assert sent.pop("exhaustive_search") == 99
    assert set(sent.values()) == {77}
    call = server.calls("Explain")[0]
    assert (call.unit, call.seed, call.input.max_tokens) == (common_pb2.UNIT_WORD, 5, 64)


def test_exhaustive_search_is_compared_on_just_the_inputs_that_it_fits(experiment):
    # The inputs have 4 to 9 words, and 6 words have 20 halves.
    flags = ("--methods", "lime,exhaustive_search", "--exhaustive_budget", "80")
    result = experiment.run("methods", *flags)
    results = experiment.results()
    everything, short = results["comparisons"]
    assert (everything["inputs"], short["inputs"]) == ([0, 1, 2, 3, 4, 5], [0, 1, 2])
    assert {entry["method"] for entry in everything["estimates"]} == {"lime"}
    lime = [score["sufficiency"] for score in having(results["scores"], method="lime")]
    estimate = the(short["estimates"], method="lime", measure="sufficiency")
    assert estimate["mean"] == pytest.approx(np.mean(lime[:3]))
    assert {test["first"]["method"] for test in short["tests"]} == {"exhaustive_search"}
    assert "The 3 inputs that Exhaustive Search fits" in result.stdout


def test_exhaustive_search_that_fits_nothing_fails_only_when_alone(experiment):
    flags = ("--exhaustive_budget", "4", "--methods")
    result = experiment.run("methods", *flags, "exhaustive_search", code=REFUSED)
    assert "Raise --exhaustive_budget" in result.stderr
    experiment.run("methods", *flags, "exhaustive_search,lime")
    assert any("Raise --exhaustive_budget" in note for note in experiment.results()["notes"])


def test_a_bad_input_is_left_out_of_every_method(server, experiment):
    def fail_one_call(request, context):
        if request.input.text == "odd" and getattr(request, "method", 0) == explain_pb2.METHOD_LIME:
            refuse(context, Code.INTERNAL, "OUTPUT_NOT_FINITE", "Not finite.")

    server.before = fail_one_call
    experiment.write({"text": "a " * 50}, {"text": " "}, {"txt": "a"}, {"text": "odd"}, *reviews(2))
    result = experiment.run("methods", "--methods", "anchors,lime")
    results = experiment.results()
    reasons = [entry["left_out"]["reason"] for entry in results["inputs"] if entry["left_out"]]
    assert reasons == ["INPUT_TOO_LONG", "NOTHING_TO_MASK", None, "OUTPUT_NOT_FINITE"]
    assert results["comparisons"][0]["inputs"] == [4, 5]
    assert {score["input"] for score in results["scores"]} == {4, 5}
    assert "line 1 is left out: It is too long. (See --truncate.)" in result.stderr
    assert "4 of 6 inputs" in result.stderr


def test_a_refused_method_ends_the_run_without_waiting_for_others(server, experiment):
    def refuse_anchors(request, context):
        if isinstance(request, explain_pb2.ExplainRequest):
            if request.method == explain_pb2.METHOD_ANCHORS:
                refuse(context, Code.INVALID_ARGUMENT, "BUDGET_TOO_SMALL", "Raise it to 8.")
            wait_until_cancelled(request, context)

    server.before = refuse_anchors
    result = experiment.run("methods", "--methods", "lime,anchors", "--limit", "1", code=REFUSED)
    assert 'anchors with model "only" on line 1 failed: Raise it to 8.' in result.stderr
    assert not (experiment.output / "results.json").exists()


def test_a_method_that_does_not_apply_is_skipped_unless_it_was_named(server, experiment):
    def refuse_taylor(request, context):
        if (
            isinstance(request, explain_pb2.ExplainRequest)
            and method_of(request) == "taylor_search"
        ):
            refuse(context, Code.INVALID_ARGUMENT, "METHOD_NOT_APPLICABLE", "It needs a mask.")

    server.before = refuse_taylor
    assert "taylor_search was skipped. It needs a mask." in experiment.run("methods").stderr
    scored = {score["method"] for score in experiment.results()["scores"]}
    assert scored == set(budgets(server)) - {"taylor_search"}
    assert len(scored) == 9
    experiment.run("methods", "--methods", "lime,taylor_search", code=REFUSED)


def test_json_prints_the_summary(experiment):
    result = experiment.run("methods", "--methods", "lime", "--json")
    assert json.loads(result.stdout) | {"scores": []} == experiment.results() | {"scores": []}


def test_a_terminal_shows_a_progress_bar(experiment, on_terminal):
    shown = on_terminal("stderr", *experiment.arguments("methods", "--methods", "lime"))
    assert "Explaining: 0 of 6 calls" in shown


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--model", "missing"], NOT_FOUND, "No such model."),
        (["--model", "g="], USAGE, "GROUP=NAME1,NAME2"),
        (["--model", "g=a,a"], USAGE, "listed twice"),
        (["--methods", "lime,lime"], USAGE, "listed twice"),
        (["--methods", "shap"], USAGE, "is not one of"),
        (["--preset", "fast"], USAGE, "is not paper"),
        (["--data", "-"], REFUSED, "holds no inputs"),
        (["--text_field", "review"], REFUSED, "Every input was left out"),
        (["--output", "/dev/null/out"], REFUSED, "Choose another --output"),
    ],
)
def test_errors_name_their_cause(experiment, flags, code, message):
    assert message in experiment.run("methods", *flags, code=code).stderr


def test_evaluate_needs_an_experiment(pith):
    assert "methods or robustness" in pith("evaluate", code=USAGE).stderr


def test_one_method_is_compared_with_itself_at_two_budgets(server, experiment):
    experiment.run(
        "methods", "--methods", "guided_search@250,guided_search,lime@7", "--budget", "9"
    )
    assert {(method_of(c), c.budget_per_metric) for c in server.calls("Explain")} == {
        ("guided_search", 250),
        ("guided_search", 9),
        ("lime", 7),
    }
    assert experiment.results()["settings"]["budgets"] == {
        "guided_search@250": 250,
        "guided_search": 9,
        "lime@7": 7,
    }


@pytest.mark.parametrize("methods", ["lime@0", "lime@", "lime@many", "lime@5,lime@5"])
def test_a_bad_budget_of_a_method_is_wrong_usage(experiment, methods):
    assert "--methods" in experiment.run("methods", "--methods", methods, code=USAGE).stderr
