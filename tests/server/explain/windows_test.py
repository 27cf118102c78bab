"""Inputs longer than the model's limit, read in windows."""

import pytest

from tests.support.api import explain_pb2
from tests.support.checkpoints import logits_of
from tests.support.parity import assert_close
from tests.support.server import refusal

FILLER = "The café 🦊 opens at nine and the buses stop near the bank. "
VERDICT = "A wonderful, brilliant, delightful triumph!"
LONG = FILLER * 6 + VERDICT + " " + FILLER * 3


def in_windows(text=LONG, max_tokens=32, **fields):
    return {"text": text, "overflow": "OVERFLOW_WINDOWS", "max_tokens": max_tokens} | fields


def texts_of(reply, text=LONG):
    return [text[window.span.start : window.span.end] for window in reply.windows.windows]


def test_the_words_that_truncation_cuts_off_are_found_at_their_place_in_the_whole_text(server):
    fields = {"model": "sst2", "target_label": "POSITIVE", "counts": [1]}
    start = LONG.index(VERDICT)
    cut = server.explain(in_windows(overflow="OVERFLOW_TRUNCATE"), **fields)
    assert cut.explanations[0].spans[0].end < start

    [span] = server.explain(in_windows(), **fields).explanations[0].spans
    assert start <= span.start < start + len(VERDICT)
    assert LONG[span.start : span.end] == span.text
    assert LONG.encode()[span.byte_start : span.byte_end].decode() == span.text


@pytest.mark.parametrize("label", [0, 1, 2])
def test_each_window_scores_as_transformers_and_the_best_for_the_target_is_explained(
    server, reference, label
):
    reply = server.explain(
        in_windows(), model="bert", target_label=f"LABEL_{label}", budget_per_metric=20
    )
    logits = [reference("bert").run(text).detach() for text in texts_of(reply)]
    expected = [each.softmax(0)[label].item() for each in logits]
    assert_close([window.probability for window in reply.windows.windows], expected)
    assert expected[reply.windows.chosen] == pytest.approx(max(expected), abs=1e-4)
    assert_close(logits_of(reply.prediction), logits[reply.windows.chosen].tolist())
    assert reply.usage.evaluations == 20


def test_without_a_target_the_most_confident_window_answers(server, reference):
    reply = server.predict(in_windows(), model="bert")
    highest = max(reference("bert").run(text).softmax(0).max().item() for text in texts_of(reply))
    assert reply.prediction.probability == pytest.approx(highest, abs=1e-4)


@pytest.mark.parametrize("long_field", ["text", "text_pair"])
def test_every_window_of_a_pair_has_the_shorter_segment_whole(server, reference, long_field):
    pair = {"text": "Is it good?", "text_pair": "Is it good?", long_field: LONG}
    reply = server.predict(in_windows(**pair), model="bert")
    part = pair | {long_field: texts_of(reply)[reply.windows.chosen]}
    assert_close(logits_of(reply.prediction), reference("bert").logits(**part))


def test_score_and_tokenize_can_be_asked_about_the_explained_window(server):
    reply = server.explain(in_windows(), model="bert", budget_per_metric=40)
    same = in_windows(windows={"index": reply.windows.chosen})
    assert list(server.tokenize(same, model="bert").units) == list(reply.units)
    sets = [{"spans": each.spans} for each in reply.explanations]
    for asked in (same, in_windows()):
        scores = server.score(asked, sets, model="bert").scores
        assert_close([s.sufficiency for s in scores], [each.score for each in reply.explanations])


def test_a_stream_ends_with_the_same_answer(server):
    fields = {"model": "bert", "reproducible": True, "budget_per_metric": 100}
    *_, last = server.stream(in_windows(), **fields)
    assert last.response.explanations == server.explain(in_windows(), **fields).explanations


def test_the_models_own_limit_makes_windows_and_a_short_input_has_none(server):
    reply = server.predict(in_windows(FILLER * 100, max_tokens=0), model="bert")
    assert len(reply.windows.windows) >= 5
    assert 500 < reply.truncation.kept_tokens <= 512
    assert not server.predict(in_windows(VERDICT), model="bert").HasField("windows")


def test_a_window_with_nothing_to_mask_is_passed_over(server):
    protected = [{"start": 0, "end": len(LONG) - len("bank. ")}]
    reply = server.explain(in_windows(protected_spans=protected), model="bert", counts=[1])
    assert [unit.text for unit in reply.units] == ["bank", "."]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (in_windows(windows={"overlap": 0.95}), "VALUE_OUT_OF_RANGE"),
        (in_windows(windows={"overlap": float("nan")}), "VALUE_OUT_OF_RANGE"),
        (in_windows(windows={"index": 99}), "VALUE_OUT_OF_RANGE"),
        (in_windows(windows={"index": -1}), "VALUE_OUT_OF_RANGE"),
        (in_windows(windows={}, overflow="OVERFLOW_TRUNCATE"), "CONFLICTING_FIELDS"),
        (in_windows(text_pair=LONG), "INPUT_TOO_LONG"),
        (in_windows("word " * 20_000), "INPUT_TOO_LONG"),
        (in_windows(protected_segments=[0]), "NOTHING_TO_MASK"),
    ],
)
def test_what_cannot_be_read_in_windows_is_refused(server, text, reason):
    assert refusal(server.explain, text, model="bert").reason == reason


def test_a_time_limit_that_passes_while_the_windows_run_still_gives_an_answer(server):
    reply = server.explain(in_windows(), model="bert", time_limit={"nanos": 1})
    assert reply.explanations[-1].stop_reason == explain_pb2.STOP_REASON_DEADLINE
    classified = [window.HasField("probability") for window in reply.windows.windows]
    assert classified[:2] == [True, False]
