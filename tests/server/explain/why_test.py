"""Why, through the real server, against transformers."""

import itertools

import grpc
import pytest
import torch
import transformers

from tests.support.checkpoints import REPLACES, Reference, logits_of, tokens_of, write_checkpoint
from tests.support.parity import assert_close
from tests.support.server import Server, refusal

REVIEW = "The plot is thin, but the two leads are charming."
SHORT = {"text": "Cold soup, but very good bread"}
PAIR = {"text": "Is it warm?", "text_pair": "The soup was stone cold.", "protected_segments": [0]}
SENTENCES = {"text": "The soup was cold. We left early! Nobody minded. The bread was good."}


def words(evidence):
    return [span.text for span in evidence.spans]


def reasons(reply):
    return {warning.reason for warning in reply.warnings} - {"NOT_COUNTERFACTUALLY_TRAINED"}


class Judge:
    """Checks a reply about a softmax head against transformers."""

    def __init__(self, server, reference, text, model, unit="UNIT_WORD", replace=REPLACES[0]):
        self.tokenized = server.tokenize(text, model=model, unit=unit)
        self.units = set(range(len(self.tokenized.units)))
        self.run = lambda removed: reference(model).logits(
            text["text"], text.get("text_pair", ""), tokens_of(self.tokenized, removed), replace
        )
        self.label, self.whole = self.best([])

    def best(self, removed):
        probability, label = torch.tensor(self.run(removed)).softmax(0).max(0)
        return label.item(), probability.item()

    def is_enough(self, kept):
        label, probability = self.best(self.units - kept)
        return label == self.label and self.whole - probability <= 0.05

    def check(self, reply, target=None):
        def flips(removed):
            label, _ = self.best(removed)
            return label != self.label if target is None else label == target

        assert list(reply.units) == list(self.tokenized.units)
        assert len(reply.importances) == len(self.units)
        assert_close(logits_of(reply.prediction), self.run([]))
        assert_close(logits_of(reply.baseline), self.run(self.units))
        same = self.best(self.units)[0] == self.label
        assert reasons(reply) == ({"SAME_DECISION_WHEN_EMPTY"} if same else set())
        assert reply.enough.found
        for evidence, job in ((reply.enough, self.is_enough), (reply.flip, flips)):
            if not evidence.found:
                continue
            chosen = set(evidence.unit_indexes)
            removed = chosen if job is flips else self.units - chosen
            assert list(evidence.spans) == [reply.units[unit] for unit in evidence.unit_indexes]
            assert_close(logits_of(evidence.prediction), self.run(removed))
            assert job(chosen)
            assert evidence.minimal
            assert not any(job(chosen - {unit}) for unit in chosen)
            for size in range(len(chosen) if evidence.proven else 0):
                assert not any(job(set(s)) for s in itertools.combinations(self.units, size))


def test_the_real_model_is_explained_by_the_word_that_decides(server, reference):
    reply = server.why(REVIEW, model="sst2")
    Judge(server, reference, {"text": REVIEW}, "sst2").check(reply)
    assert words(reply.enough) == words(reply.flip) == ["charming"]
    assert (reply.prediction.label, reply.flip.prediction.label) == ("POSITIVE", "NEGATIVE")
    assert reply.units[reply.strongest[0]].text == "charming"
    assert reply.usage.rounds <= 4
    assert reply.usage.backward_passes == 1
    assert reply.usage.evaluations == reply.usage.passes < 30
    assert (reply.settings.budget, reply.settings.tolerance) == (400, 0.05)


@pytest.mark.parametrize(
    ("text", "telling"),
    [
        (
            "A gorgeous, witty, wonderful, superb film.",
            {"gorgeous", "witty", "wonderful", "superb"},
        ),
        ("An excellent, moving and beautiful film.", {"excellent", "moving", "beautiful"}),
        ("a good film", {"good"}),
        ("a bad film", {"bad"}),
    ],
)
def test_ample_evidence_is_still_ranked_first(server, text, telling):
    reply = server.why(text, model="sst2")
    assert reply.usage.backward_passes == 2
    assert set() < {reply.units[unit].text for unit in reply.strongest} <= telling
    assert len(set(words(reply.enough)) & telling) == 1
    faded = server.explain(text, model="sst2", method="METHOD_FADED_GRADIENT").saliences[0]
    assert_close(reply.importances, list(faded.importances))


@pytest.mark.parametrize("replace", REPLACES)
@pytest.mark.parametrize(
    ("model", "text", "unit"),
    [
        ("bert", SHORT, "UNIT_WORD"),
        ("roberta", PAIR, "UNIT_TOKEN"),
        ("distilbert", SENTENCES, "UNIT_SENTENCE"),
    ],
)
def test_every_number_and_claim_is_transformers(server, reference, model, text, unit, replace):
    reply = server.why(text, model=model, unit=unit, replace=replace)
    Judge(server, reference, text, model, unit, replace).check(reply)


def test_why_not_finds_what_stands_in_the_way_of_each_other_label(tmp_path):
    text = {"text": "The soup was cold and the wine was warm"}
    reference = Reference(write_checkpoint(tmp_path, "bert", num_labels=3))
    # A bias that leaves the labels close, so that removing a word can make each win.
    lead = torch.tensor([0.3, 0.25, 0.1]) - torch.tensor(reference.logits(**text))
    reference.model.classifier.bias.data += lead
    reference.model.save_pretrained(tmp_path)
    with Server({"bert": tmp_path}) as server:
        judge = Judge(server, lambda _: reference, text, "bert")
        for label in (1, 2):
            assert any(judge.best({unit})[0] == label for unit in judge.units)
            reply = server.why(text, target_label=f"LABEL_{label}")
            judge.check(reply, target=label)
            assert (reply.target.index, reply.target.selected) == (label, False)
            assert reply.flip.found


def test_why_not_on_the_real_model_blames_the_complaint(server):
    text = "The food was great but the waiter was rude."
    reply = server.why(text, model="sst2", target_label="POSITIVE")
    assert (words(reply.flip), reply.flip.prediction.label) == (["rude"], "POSITIVE")
    assert reply.units[reply.strongest[0]].text == "rude"


@pytest.mark.parametrize(("shift", "selected"), [(-0.05, True), (0.05, False)])
def test_one_output_is_explained_on_the_side_of_the_threshold_that_it_fell(
    server, reference, shift, selected
):
    threshold = reference("regression").logits(**SHORT)[0] + shift
    reply = server.why(SHORT, model="regression", threshold=threshold)
    assert reply.target.selected == reply.enough.prediction.classes[0].selected == selected
    assert reply.flip.prediction.classes[0].selected != selected
    assert reply.flip.spans
    faded = server.explain(SHORT, model="regression", method="METHOD_FADED_GRADIENT").saliences[0]
    assert_close(reply.importances, [each if selected else -each for each in faded.importances])


def test_a_regression_head_without_a_threshold_says_that_nothing_can_flip(server):
    reply = server.why(SHORT, model="regression")
    assert (reply.enough.found, reply.flip.found) == (True, False)
    assert reasons(reply) == {"NO_THRESHOLD"}


@pytest.mark.parametrize(
    "fields", [{"model": "reranker"}, {"model": "tags", "target_label": "price"}]
)
def test_a_model_that_ignores_its_input_needs_no_word_and_says_so(server, fields):
    reply = server.why(SHORT, **fields)
    assert (reply.enough.found, words(reply.enough), reply.flip.found) == (True, [], False)
    assert reasons(reply) == {"SAME_DECISION_WHEN_EMPTY"}
    assert not reply.strongest


def test_the_answer_depends_on_no_seed_and_the_importances_on_no_draft(server):
    text = "It drags, and the jokes are stale, yet the ending is lovely and the music is fine."
    first, second, exact = (
        server.why(text, model="sst2", reproducible=True, **fields)
        for fields in ({}, {"seed": 9}, {"draft": False})
    )
    assert (first.enough, first.flip) == (second.enough, second.flip)
    assert first.importances == second.importances == exact.importances
    assert (exact.settings.draft, exact.usage.draft_passes) == (False, 0)


def test_a_long_text_is_explained_in_its_deciding_window_at_its_own_offsets(server):
    filler = "The café 🦊 opens at nine and the buses stop near the bank. "
    text = filler * 12 + "What a dreadful film! " + filler * 5
    given = {"text": text, "overflow": "OVERFLOW_WINDOWS", "max_tokens": 96}
    reply = server.why(given, model="sst2", target_label="NEGATIVE")
    assert len(reply.windows.windows) > 2
    assert "dreadful" in words(reply.enough)
    assert all(text[span.start : span.end] == span.text for span in reply.enough.spans)


@pytest.mark.parametrize("fields", [{"time_limit": {"nanos": 1}}, {"budget": 9}])
def test_a_search_that_is_cut_short_still_gives_true_sets_and_warns(server, reference, fields):
    text = {"text": REVIEW * 3}
    reply = server.why(text, model="bert", **fields)
    assert "SEARCH_CUT_SHORT" in reasons(reply)
    assert Judge(server, reference, text, "bert").is_enough(set(reply.enough.unit_indexes))
    assert reply.usage.evaluations <= fields.get("budget", 20)


def test_marginalize_gives_the_numbers_that_score_does(sources, tmp_path):
    language = write_checkpoint(tmp_path, "bert", transformers.AutoModelForMaskedLM)
    fields = {"replace": "REPLACE_MARGINALIZE", "marginalize": {"completions": 2}, "seed": 3}
    with Server({"bert": sources["bert"]}, "--language_model", language) as server:
        reply = server.why("Cold soup, good bread", **fields)
        [score] = server.score(
            "Cold soup, good bread", [{"spans": reply.enough.spans}], **fields
        ).scores
    assert_close(logits_of(reply.enough.prediction), logits_of(score.kept))
    assert reply.usage.language_model_passes > 0
    assert not reply.settings.draft


def test_a_call_is_counted_in_the_metrics(server):
    before = server.metric("pith_searches_total", model="distilbert", end="complete")
    server.why(SHORT, model="distilbert")
    assert server.metric("pith_searches_total", model="distilbert", end="complete") == before + 1


@pytest.mark.parametrize(
    ("text", "fields", "reason"),
    [
        ("", {}, "NOTHING_TO_MASK"),
        (SHORT, {"budget": 8}, "BUDGET_TOO_SMALL"),
        (SHORT, {"budget": 100_001}, "VALUE_OUT_OF_RANGE"),
        (SHORT, {"tolerance": float("nan")}, "VALUE_OUT_OF_RANGE"),
        (SHORT, {"threshold": 2}, "VALUE_OUT_OF_RANGE"),
        (SHORT, {"time_limit": {"seconds": -1}}, "VALUE_OUT_OF_RANGE"),
        (SHORT, {"target_label": "maybe"}, "UNKNOWN_LABEL"),
        (SHORT, {"unit": 77}, "UNKNOWN_VALUE"),
        ("word " * 600, {}, "INPUT_TOO_LONG"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(server, text, fields, reason):
    error = refusal(server.why, text, model="bert", **fields)
    assert (error.code, error.reason) == (grpc.StatusCode.INVALID_ARGUMENT, reason)
