"""Guided Search, the smallest set and early stopping, through the real server."""

import itertools

import pytest
import torch

from tests.support.api import explain_pb2
from tests.support.checkpoints import REPLACES, Reference, tokens_of, write_checkpoint
from tests.support.server import Server, refusal

GUIDED = "METHOD_GUIDED_SEARCH"
SUFFICIENCY, COMPREHENSIVENESS = "METRIC_SUFFICIENCY", "METRIC_COMPREHENSIVENESS"
BOTH = [SUFFICIENCY, COMPREHENSIVENESS]
SHORT = "Cold soup, but very good bread"
LONG = "The soup was cold and the wine was warm, but the bread was good and the room was quiet."


def every_set(server, reference, replace):
    """transformers' probabilities with each set of SHORT's words removed."""
    tokenized = server.tokenize(SHORT, model="bert")
    units = range(len(tokenized.units))
    return {
        frozenset(removed): torch.tensor(
            reference.logits(SHORT, removed=tokens_of(tokenized, removed), replace=replace)
        ).softmax(0)
        for size in range(len(units) + 1)
        for removed in itertools.combinations(units, size)
    }


@pytest.mark.parametrize(
    ("replace", "tolerance", "threshold"),
    [(REPLACES[0], 0.05, None), (REPLACES[1], 0.0, 0.2), (REPLACES[2], 0.3, 1e-9)],
)
def test_the_smallest_sets_are_those_of_brute_force(
    server, reference, replace, tolerance, threshold
):
    without = every_set(server, reference("bert"), replace)
    everything = max(without, key=len)
    label = without[frozenset()].argmax()
    whole = without[frozenset()][label]
    enough = [everything - s for s, p in without.items() if whole - p[label] <= tolerance]
    needed = [
        s
        for s, p in without.items()
        if (p.argmax() != label if threshold is None else p[label] < threshold)
    ]
    reply = server.explain(
        SHORT,
        model="bert",
        goal="GOAL_SMALLEST",
        metrics=BOTH,
        replace=replace,
        tolerance=tolerance,
        threshold=threshold,
        target_label=f"LABEL_{label}",
    )
    assert reply.settings.method == explain_pb2.Method.Value(GUIDED)
    for found, sets in zip(reply.explanations, (enough, needed), strict=True):
        assert (found.smallest.found, found.smallest.proven) == (bool(sets), True)
        if sets:
            assert frozenset(found.unit_indexes) in sets
            assert found.count == found.smallest.lower_bound == min(map(len, sets))


def test_the_smallest_set_overturns_a_sigmoid_heads_no(tmp_path):
    folder = write_checkpoint(tmp_path, "bert", num_labels=1)
    reference = Reference(folder)
    sets = [s for size in range(3) for s in itertools.combinations(range(7), size)]
    logits = {s: reference.logits(SHORT, removed=[unit + 1 for unit in s])[0] for s in sets}
    # A bias that the best pair overcomes, and no single word.
    single, pair = (max(v for s, v in logits.items() if len(s) <= size) for size in (1, 2))
    assert pair > single
    reference.model.classifier.bias.data -= (single + pair) / 2
    reference.model.save_pretrained(folder)
    with Server({"bert": folder}) as server:
        reply = server.explain(SHORT, goal="GOAL_SMALLEST", metrics=[COMPREHENSIVENESS])
        shown = server.pith("explain", SHORT, "--smallest", "--metrics", "comprehensiveness").stdout
    [found] = reply.explanations
    assert (found.count, found.smallest.proven) == (2, True)
    assert logits[tuple(found.unit_indexes)] == pair
    assert reply.target.probability < 0.5 < found.masked_probability
    assert "over 0.5" in shown


def test_a_small_budget_proves_nothing_and_says_so(server):
    fields = {"goal": "GOAL_SMALLEST", "metrics": [COMPREHENSIVENESS], "budget_per_metric": 60}
    reply = server.explain(LONG, model="tags", target_label="food", **fields)
    smallest = reply.explanations[0].smallest
    assert (smallest.found, smallest.proven) == (False, False)
    assert reply.usage.evaluations == 60


def test_the_one_word_that_decides_a_real_prediction_is_proven_minimal(server):
    text = "The plot is thin, but the two leads are charming."
    reply = server.explain(text, model="sst2", goal="GOAL_SMALLEST", metrics=[COMPREHENSIVENESS])
    [found] = reply.explanations
    assert ([span.text for span in found.spans], found.smallest.proven) == (["charming"], True)
    assert reply.usage.evaluations < reply.usage.units


def test_removing_a_label_that_was_not_predicted_points_to_why(server):
    fields = {"model": "sst2", "goal": "GOAL_SMALLEST", "metrics": [COMPREHENSIVENESS]}
    text = "The food was great but the waiter was rude."
    for label, warns in (("POSITIVE", True), ("NEGATIVE", False)):
        warnings = server.explain(text, target_label=label, **fields).warnings
        assert ("TARGET_NOT_PREDICTED" in [warning.reason for warning in warnings]) == warns


def test_the_importances_are_the_faded_gradient_whatever_the_seed_and_the_goal(server):
    fields = {"model": "bert", "budget_per_metric": 20, "reproducible": True}
    expected = server.explain(LONG, method="METHOD_FADED_GRADIENT", **fields).saliences
    for other in ({"seed": 1}, {"seed": 2}, {"goal": "GOAL_SMALLEST"}):
        assert server.explain(LONG, method=GUIDED, **fields, **other).saliences == expected


def test_the_deciding_word_has_the_highest_score_on_a_real_model(server):
    text = "The film is about two men in a town, and it is superb."
    reply = server.explain(text, model="sst2", method=GUIDED, budget_per_metric=100)
    _, word = max(zip(reply.saliences[0].importances, (u.text for u in reply.units), strict=True))
    assert word == "superb"


@pytest.mark.parametrize("unit", ["UNIT_TOKEN", "UNIT_WORD", "UNIT_SENTENCE"])
def test_guided_search_gives_each_level_its_size_in_any_unit(server, unit):
    fields = {"model": "bert", "unit": unit, "budget_per_metric": 80, "counts": [1, 2, 3]}
    reply = server.explain(f"{SHORT}. {LONG} Unputdownable! Go.", method=GUIDED, **fields)
    assert [each.count for each in reply.explanations] == [1, 2, 3]
    assert len(reply.saliences[0].importances) == len(reply.units) == reply.usage.units


@pytest.mark.parametrize("method", ["METHOD_PARALLEL_LOCAL_SEARCH", GUIDED, "METHOD_RANDOM_SEARCH"])
def test_early_stopping_leaves_budget_that_the_reply_and_the_metrics_show(server, method):
    def counters():
        return (
            server.metric("pith_passes_unspent_total", model="tags"),
            server.metric("pith_searches_total", model="tags", end="stalled"),
        )

    fields = {"model": "tags", "method": method, "counts": [5, 8]}
    assert server.explain(LONG, **fields).usage.unspent_evaluations == 0
    unspent, stalled = counters()
    reply = server.explain(LONG, early_stopping={}, **fields)
    assert {each.stop_reason for each in reply.explanations} == {explain_pb2.STOP_REASON_STALLED}
    assert reply.usage.unspent_evaluations == 1000 - reply.usage.evaluations > 500
    assert reply.settings.early_stopping.patience == 50
    assert counters() == (unspent + reply.usage.unspent_evaluations, stalled + 1)


SMALLEST = {"goal": "GOAL_SMALLEST"}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (SMALLEST | {"counts": [1]}, "CONFLICTING_FIELDS"),
        (SMALLEST | {"fractions": [0.5]}, "CONFLICTING_FIELDS"),
        (SMALLEST | {"method": "METHOD_LIME"}, "METHOD_NOT_APPLICABLE"),
        (SMALLEST | {"tolerance": -0.1}, "VALUE_OUT_OF_RANGE"),
        (SMALLEST | {"tolerance": float("nan")}, "VALUE_OUT_OF_RANGE"),
        (SMALLEST | {"tolerance": 0.1, "metrics": [COMPREHENSIVENESS]}, "CONFLICTING_FIELDS"),
        (SMALLEST | {"model": "regression", "metrics": BOTH}, "METHOD_NOT_APPLICABLE"),
        ({"tolerance": 0.1}, "CONFLICTING_FIELDS"),
        ({"goal": 77}, "UNKNOWN_VALUE"),
        ({"early_stopping": {}, "method": "METHOD_LIME"}, "CONFLICTING_FIELDS"),
        ({"early_stopping": {"patience": 0}}, "VALUE_OUT_OF_RANGE"),
        ({"early_stopping": {"min_gain": -1}}, "VALUE_OUT_OF_RANGE"),
    ],
)
def test_options_that_do_not_fit_the_goal_are_refused(server, fields, reason):
    assert refusal(server.explain, LONG, **{"model": "bert"} | fields).reason == reason
