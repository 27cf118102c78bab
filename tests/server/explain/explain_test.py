"""Explain, ExplainStream and Score, through a real client."""

import itertools
import math

import pytest
import torch
from google.protobuf import json_format

from tests.support.api import common_pb2, explain_pb2
from tests.support.checkpoints import REPLACES, tokens_of

BOTH = ["METRIC_SUFFICIENCY", "METRIC_COMPREHENSIVENESS"]
REVIEW = "The plot is thin, but the two leads are so charming that I left the cinema smiling."


def words(explanation):
    return [span.text for span in explanation.spans]


def test_the_real_model_is_explained_by_the_word_that_matters(server):
    reply = server.explain("The film we saw on Friday was dreadful", model="sst2", counts=[1])
    assert reply.prediction.label == "NEGATIVE"
    assert words(reply.explanations[0]) == ["dreadful"]


def test_defaults_are_filled_in_and_reported(server):
    reply = server.explain(REVIEW, model="bert")
    assert json_format.MessageToDict(reply.settings) == {
        "model": "bert",
        "modelVersion": reply.settings.model_version,
        "head": "HEAD_SOFTMAX",
        "unit": "UNIT_WORD",
        "replace": "REPLACE_ATTENTION_MASK",
        "method": "METHOD_PARALLEL_LOCAL_SEARCH",
        "metrics": ["METRIC_SUFFICIENCY"],
        "fractions": [0.05, 0.1, 0.2, 0.5],
        "budgetPerMetric": 1000,
        "goal": "GOAL_LEVELS",
        "parallelLocalSearch": {"climbs": 10},
    }
    assert reply.usage.units == 19
    assert [len(explanation.spans) for explanation in reply.explanations] == [1, 2, 4, 10]
    assert [explanation.evaluations for explanation in reply.explanations] == [19, 171, 250, 250]
    assert [explanation.optimal for explanation in reply.explanations] == [True, True, False, False]
    assert reply.usage.evaluations == reply.usage.passes == 690
    assert reply.usage.computed_tokens + reply.usage.skipped_tokens == 691 * 21
    assert reply.usage.compute_time.ToNanoseconds() > 0
    assert reply.target.label == reply.prediction.label


@pytest.mark.parametrize("model", ["bert", "roberta"])
def test_the_search_equals_brute_force_in_transformers_when_the_space_fits(
    server, reference, model
):
    text = "Unputdownable and very funny , sadly short"
    tokenized = server.tokenize(text, model=model)
    units = set(range(len(tokenized.units)))
    reply = server.explain(text, model=model, metrics=BOTH)

    def probability(removed):
        logits = reference(model).logits(text, removed=tokens_of(tokenized, removed))
        return torch.tensor(logits).softmax(0)[reply.target.index].item()

    whole = probability([])
    for explanation in reply.explanations:
        sets = [set(chosen) for chosen in itertools.combinations(units, explanation.count)]
        if explanation.metric == explain_pb2.METRIC_SUFFICIENCY:
            best = min(whole - probability(units - chosen) for chosen in sets)
        else:
            best = max(whole - probability(chosen) for chosen in sets)
        assert explanation.optimal
        assert explanation.score == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("unit", ["UNIT_TOKEN", "UNIT_WORD", "UNIT_SENTENCE"])
@pytest.mark.parametrize("model", ["sst2", "roberta", "regression"])
def test_score_gives_the_number_that_explain_returned(server, model, unit):
    text = {"text": "Žába café 🦊 was unputdownable. Sadly short!", "text_pair": "I liked it."}
    found = server.explain(text, model=model, unit=unit, metrics=BOTH, budget_per_metric=24)
    candidates = [{"spans": explanation.spans} for explanation in found.explanations]
    scored = server.score(text, candidates, model=model, unit=unit)
    for explanation, score in zip(found.explanations, scored.scores, strict=True):
        name = explain_pb2.Metric.Name(explanation.metric).removeprefix("METRIC_").lower()
        assert score.unit_indexes == explanation.unit_indexes
        assert getattr(score, name) == pytest.approx(explanation.score, abs=1e-5)
        weight = getattr(score, f"{name}_weight_of_evidence")
        assert weight == pytest.approx(explanation.weight_of_evidence, abs=1e-4)


@pytest.mark.parametrize("replace", REPLACES)
def test_explain_searches_under_the_replace_function_asked_for(server, replace):
    found = server.explain(REVIEW, model="roberta", replace=replace, budget_per_metric=40)
    candidates = [{"spans": explanation.spans} for explanation in found.explanations]
    scores = server.score(REVIEW, candidates, model="roberta", replace=replace).scores
    expected = pytest.approx([score.sufficiency for score in scores], abs=1e-5)
    assert [explanation.score for explanation in found.explanations] == expected
    assert [warning.reason for warning in found.warnings] == ["NOT_COUNTERFACTUALLY_TRAINED"]


def test_scores_are_differences_in_the_targets_probability_and_log_odds(server):
    reply = server.score(
        REVIEW, [{"spans": [{"start": 4, "end": 16}]}], model="bert", target_label="LABEL_1"
    )
    score = reply.scores[0]
    whole, kept, removed = (
        prediction.classes[1].probability
        for prediction in (reply.prediction, score.kept, score.removed)
    )

    def log_odds(p):
        return math.log(p / (1 - p))

    assert score.sufficiency == pytest.approx(whole - kept)
    assert score.comprehensiveness == pytest.approx(whole - removed)
    assert score.sufficiency_weight_of_evidence == pytest.approx(log_odds(whole) - log_odds(kept))
    assert [reply.units[i].text for i in score.unit_indexes] == ["plot", "is", "thin"]


def test_importances_become_the_top_positive_units(server):
    importances = [0.5, -9, 0, 2, 0.5]
    sizes = [{"count": 2}, {"fraction": 1.0}, {"fraction": 0.2}]
    candidates = [{"importances": importances, **size} for size in sizes]
    candidates.append({"importances": [-1] * 5, "count": 3})
    reply = server.score("one two three four five", candidates, model="bert")
    assert [list(score.unit_indexes) for score in reply.scores] == [[0, 3], [0, 3, 4], [3], []]
    assert reply.scores[3].comprehensiveness == 0


def test_score_runs_only_the_metric_asked_for_and_each_mask_once(server):
    candidates = [{"spans": [{"start": 0, "end": 3}]}] * 5
    reply = server.score(REVIEW, candidates, model="bert", metrics=["METRIC_SUFFICIENCY"])
    assert (reply.usage.evaluations, reply.usage.passes) == (5, 1)
    assert not reply.scores[0].HasField("comprehensiveness")


def test_one_word_is_answered_at_once(server):
    reply = server.explain("Great", model="sst2", metrics=BOTH)
    assert all(words(each) == ["Great"] and each.optimal for each in reply.explanations)
    assert [each.score for each in reply.explanations[:4]] == [0] * 4
    assert all(math.isfinite(each.weight_of_evidence) for each in reply.explanations)
    assert reply.usage.passes == 1


def test_two_words_and_a_large_budget_run_each_mask_once(server):
    reply = server.explain("Truly awful", model="sst2", metrics=BOTH, budget_per_metric=5000)
    assert (reply.usage.evaluations, reply.usage.passes) == (16, 2)
    for explanation in reply.explanations:
        assert explanation.optimal
        assert explanation.stop_reason == explain_pb2.STOP_REASON_EXHAUSTED


def test_a_time_limit_returns_the_best_so_far_and_says_so(server):
    before = server.metric("pith_searches_total", end="deadline")
    reply = server.explain(
        REVIEW * 4, model="bert", metrics=BOTH, budget_per_metric=100_000, time_limit={"nanos": 1}
    )
    # For each metric, the faded gradient and its top words at each level.
    assert (reply.usage.evaluations, len(reply.explanations)) == (2 * (2 + 4), 8)
    assert "SEARCH_CUT_SHORT" in [warning.reason for warning in reply.warnings]
    for explanation in reply.explanations:
        assert explanation.stop_reason == explain_pb2.STOP_REASON_DEADLINE
        assert len(explanation.spans) == explanation.count > 0
    assert server.metric("pith_searches_total", end="deadline") == before + 1


def test_a_search_with_no_time_returns_the_ranked_words_and_not_random_ones(server):
    fields = {"model": "sst2", "counts": [1], "time_limit": {"nanos": 1}}
    for seed in range(3):
        assert words(server.explain(REVIEW, seed=seed, **fields).explanations[0]) == ["charming"]


def test_a_named_method_with_no_time_stays_as_published_and_warns(server):
    reply = server.explain(
        REVIEW, model="bert", method="METHOD_PARALLEL_LOCAL_SEARCH", time_limit={"nanos": 1}
    )
    assert (reply.usage.evaluations, reply.usage.backward_passes) == (4, 0)
    assert "SEARCH_CUT_SHORT" in [warning.reason for warning in reply.warnings]


def test_a_time_limit_that_leaves_time_to_spare_changes_nothing(server):
    fields = {"model": "bert", "budget_per_metric": 100}
    limited = server.explain(REVIEW, time_limit={"seconds": 1_000_000}, **fields)
    unlimited = server.explain(REVIEW, **fields)
    assert limited.warnings == unlimited.warnings
    # The first pass is timed in a batch of its own, which changes how the scores are rounded.
    for one, other in zip(limited.explanations, unlimited.explanations, strict=True):
        assert (one.unit_indexes, one.evaluations) == (other.unit_indexes, other.evaluations)
        assert one.score == pytest.approx(other.score, abs=1e-6)


def test_a_reproducible_call_never_chooses_by_the_clock(server):
    reply = server.explain(REVIEW, model="bert", reproducible=True, time_limit={"nanos": 1})
    assert reply.usage.backward_passes == 0


def test_a_time_limit_of_centuries_is_no_limit(server):
    reply = server.explain("a b c", model="bert", time_limit={"seconds": 300_000_000_000})
    assert all(explanation.optimal for explanation in reply.explanations)


def test_a_stream_improves_and_ends_with_what_explain_returns(server):
    fields = {"model": "bert", "fractions": [0.3], "reproducible": True}
    messages = list(server.stream(REVIEW * 2, **fields))
    assert len(messages) > 1
    assert [message.done for message in messages] == [False] * (len(messages) - 1) + [True]
    scores = [message.response.explanations[0].score for message in messages]
    assert scores == sorted(scores, reverse=True)
    assert messages[-1].response.explanations == server.explain(REVIEW * 2, **fields).explanations


def test_a_multi_label_head_gives_sigmoids_and_any_label_can_be_the_target(server):
    reply = server.explain("Cold soup", model="tags", target_label="price")
    classes = reply.prediction.classes
    assert [each.probability for each in classes] == pytest.approx([0.953, 0.953, 0.018], abs=1e-3)
    assert [each.selected for each in classes] == [True, True, False]
    assert (reply.prediction.label, reply.target.label) == ("food", "price")
    assert reply.explanations[0].masked_probability == pytest.approx(0.018, abs=1e-3)
    strict = server.predict("Cold soup", model="tags", threshold=0.99)
    assert not any(each.selected for each in strict.prediction.classes)


def test_one_logit_is_a_sigmoid_and_a_regression_output_is_raw(server, reference):
    reranked = server.predict("Cold soup", model="reranker")
    assert reranked.prediction.probability == pytest.approx(0.119, abs=1e-3)
    reply = server.explain("Cold soup", model="regression")
    (raw,) = reference("regression").logits("Cold soup")
    assert reply.prediction.probability == pytest.approx(raw, abs=1e-4)
    assert reply.explanations[0].score == reply.explanations[0].weight_of_evidence


def test_the_documented_json_is_a_valid_request(server):
    request = json_format.ParseDict(
        {
            "model": "bert",
            "input": {"text": "It charms.", "textPair": "Truly."},
            "method": "METHOD_PARALLEL_LOCAL_SEARCH",
            "metrics": BOTH,
            "fractions": [0.05, 0.1, 0.2, 0.5],
            "budgetPerMetric": 1000,
            "seed": 0,
            "unit": "UNIT_TOKEN",
            "replace": "REPLACE_ATTENTION_MASK",
        },
        explain_pb2.ExplainRequest(),
    )
    reply = server.stub.Explain(request)
    assert len(reply.explanations) == 8
    assert reply.settings.unit == common_pb2.UNIT_TOKEN
