"""How the caller's text becomes units and spans, and how bad requests are refused."""

import itertools
import math

import grpc
import pytest

from tests.support.server import refusal

INVALID = grpc.StatusCode.INVALID_ARGUMENT
UNITS = ["UNIT_TOKEN", "UNIT_WORD", "UNIT_SENTENCE"]


def all_spans(server, text, **fields):
    return server.explain(text, fractions=[1], **fields).explanations[0].spans


def test_spans_keep_case_accent_and_emoji_and_a_words_pieces_go_together(server):
    spans = all_spans(server, "Unputdownable 🦊 Café story", model="bert")
    assert [span.text for span in spans] == ["Unputdownable", "🦊", "Café", "story"]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("model", ["bert", "roberta"])
def test_spans_slice_the_callers_text_and_never_overlap(server, model, unit):
    segments = ["žába 👍🏽 很好吃", " Cafe\u0301  🦊\n\x00ok "]
    text = {"text": segments[0], "text_pair": segments[1]}
    spans = all_spans(server, text, model=model, unit=unit)
    assert {span.segment for span in spans} == {0, 1}
    for span in spans:
        segment = segments[span.segment]
        assert span.text.strip() == span.text != ""
        assert segment[span.start : span.end] == span.text
        assert segment.encode()[span.byte_start : span.byte_end].decode() == span.text
    for before, after in itertools.pairwise(spans):
        assert (before.segment, before.end) <= (after.segment, after.start)


def test_unspaced_chinese_is_explained_in_parts(server):
    texts = [span.text for span in all_spans(server, "žába 👍🏽 很好吃", model="roberta")]
    assert texts == ["žába", "👍🏽", "很", "好", "吃"]


@pytest.mark.parametrize(
    ("model", "text"),
    [("bert", "I typed [SEP] and [MASK] here"), ("roberta", "a </s> b <pad> c")],
)
def test_typed_special_tokens_are_plain_maskable_text(server, reference, model, text):
    inner = server.tokenize(text, model=model).tokens[1:-1]
    assert not {token.id for token in inner} & set(reference(model).tokenizer.all_special_ids)
    assert all(token.HasField("unit_index") and token.type_id == 0 for token in inner)


@pytest.mark.parametrize("text", ["", "   ", "\u200b"])
@pytest.mark.parametrize("model", ["bert", "roberta"])
def test_blank_text_has_nothing_to_explain_but_can_be_classified(server, model, text):
    for failed in (
        refusal(server.explain, text, model=model),
        refusal(server.score, text, [{}], model=model),
        refusal(list, server.stream(text, model=model)),
    ):
        assert (failed.code, failed.reason) == (INVALID, "NOTHING_TO_MASK")
    assert math.isfinite(server.predict(text, model=model).prediction.probability)


@pytest.mark.parametrize("tokens", [513, 600])
def test_an_input_beyond_the_limit_is_refused_or_cut_on_request(server, tokens):
    text = " ".join(["good"] * (tokens - 2))
    failed = refusal(server.explain, text, model="roberta")
    assert (failed.code, failed.reason) == (INVALID, "INPUT_TOO_LONG")
    assert failed.values == {"tokens": str(tokens), "max_tokens": "512"}
    assert all(part in failed.message for part in (str(tokens), "512", "truncate"))

    cut = {"text": text, "overflow": "OVERFLOW_TRUNCATE"}
    truncation = server.explain(cut, model="roberta", budget_per_metric=4).truncation
    assert (truncation.original_tokens, truncation.kept_tokens) == (tokens, 512)
    (dropped,) = truncation.dropped
    assert text[dropped.start : dropped.end].split() == ["good"] * (tokens - 512)


def test_an_input_at_the_limit_is_not_cut(server):
    reply = server.explain(" ".join(["good"] * 510), model="roberta", budget_per_metric=4)
    assert reply.usage.input_tokens == 512
    assert not reply.HasField("truncation")


def test_protected_text_is_never_masked(server, reference):
    text = {"text": "is it good", "text_pair": "very good indeed"}
    protected = {"protected_segments": [0], "protected_spans": [{"segment": 1, "end": 2}]}
    spans = all_spans(server, text | protected, model="bert")
    assert [(span.segment, span.text) for span in spans] == [(1, "good"), (1, "indeed")]
    kept = server.score(text | protected, [{}], model="bert").scores[0].kept
    expected = reference("bert").logits(**text, removed=[6, 7])
    assert [score.logit for score in kept.classes] == pytest.approx(expected, abs=1e-4)


def test_a_span_may_be_given_in_bytes(server):
    reply = server.score("žába ok", [{"spans": [{"byte_start": 7, "byte_end": 9}]}], model="bert")
    assert list(reply.scores[0].unit_indexes) == [1]


BAD_EXPLAINS = [
    ({"model": ""}, "MODEL_REQUIRED", '"bert"'),
    ({"model": "nope"}, "MODEL_NOT_FOUND", '"bert"'),
    ({"model": "é\x1b" * 20_000}, "MODEL_NOT_FOUND", "\\u001b"),
    ({"model_version": "old"}, "MODEL_VERSION_NOT_FOUND", "model_version"),
    ({"fractions": [20]}, "INVALID_LEVEL", "0.2"),
    ({"fractions": [math.nan]}, "INVALID_LEVEL", "nan"),
    ({"counts": [0]}, "INVALID_LEVEL", "at least 1"),
    ({"counts": [1], "fractions": [0.1]}, "CONFLICTING_FIELDS", "only one"),
    ({"counts": [1] * 101}, "TOO_MANY_ITEMS", "100"),
    ({"budget_per_metric": 0}, "VALUE_OUT_OF_RANGE", "budget_per_metric"),
    ({"budget_per_metric": 3}, "BUDGET_TOO_SMALL", "at least 4"),
    ({"budget_per_metric": 2**31 - 1}, "VALUE_OUT_OF_RANGE", "100000"),
    ({"metrics": [1, 1]}, "INVALID_METRICS", "twice"),
    ({"metrics": [0]}, "INVALID_METRICS", "METRIC_SUFFICIENCY"),
    ({"metrics": [77]}, "UNKNOWN_VALUE", "METRIC_SUFFICIENCY"),
    ({"method": 77}, "UNKNOWN_VALUE", "METHOD_PARALLEL_LOCAL_SEARCH"),
    ({"unit": 77}, "UNKNOWN_VALUE", "UNIT_WORD"),
    ({"replace": 77}, "UNKNOWN_VALUE", "REPLACE_ATTENTION_MASK"),
    ({"target_label": "great"}, "UNKNOWN_LABEL", '"LABEL_2"'),
    ({"threshold": 50}, "VALUE_OUT_OF_RANGE", "threshold"),
    ({"time_limit": {"seconds": -1}}, "VALUE_OUT_OF_RANGE", "time_limit"),
    ({"parallel_local_search": {"climbs": 0}}, "VALUE_OUT_OF_RANGE", "climbs"),
    ({"text": {"text": "a" * (2**20 + 1)}}, "TEXT_TOO_LARGE", "1048576"),
    ({"text": "a" * 10**6, "counts": [1] * 100}, "REPLY_TOO_LARGE", "fewer levels"),
    ({"text": "a" * 6 * 2**20}, "REQUEST_TOO_LARGE", "Send less"),
    ({"text": {"text": "a", "overflow": 77}}, "UNKNOWN_VALUE", "OVERFLOW_TRUNCATE"),
    ({"text": {"text": "a", "protected_segments": [1]}}, "INVALID_SPAN", "segment 1"),
    ({"text": {"text": "a", "protected_segments": [0]}}, "NOTHING_TO_MASK", "protected"),
    (
        {"text": {"text": "a", "protected_spans": [{"end": 5}]}},
        "INVALID_SPAN",
        "protected_spans[0]",
    ),
]


@pytest.mark.parametrize(("fields", "reason", "hint"), BAD_EXPLAINS, ids=range(len(BAD_EXPLAINS)))
def test_a_bad_explain_is_refused_with_its_cause_and_remedy(server, fields, reason, hint):
    failed = refusal(server.explain, **({"text": "secret words", "model": "bert"} | fields))
    assert failed.code == (grpc.StatusCode.NOT_FOUND if "NOT_FOUND" in reason else INVALID)
    assert failed.reason == reason
    assert hint in failed.message
    assert "secret" not in failed.message + server.log()
    assert server.predict("fine", model="bert").prediction.label


@pytest.mark.parametrize(
    ("explanations", "hint"),
    [
        ([], "at least one"),
        ([{}] * 1001, "1000"),
        ([{}, {"spans": [{"start": 2, "end": 99}]}], "explanations[1].spans[0]"),
        ([{"spans": [{"start": 3, "end": 1}]}], "start below the end"),
        ([{"spans": [{"start": -1, "end": 1}]}], "within the segment"),
        ([{"spans": [{"byte_start": 1, "byte_end": 4}]}], "between characters"),
        ([{"spans": [{"segment": 1, "end": 1}]}], "segment 1"),
        ([{"spans": [{"start": 4, "end": 5}]}], "touches no maskable unit"),
        ([{"importances": [1], "count": 1}], "has 2 maskable units"),
        ([{"importances": [1, math.inf], "count": 1}], "finite"),
        ([{"importances": [1, 2]}], "a fraction or a count"),
        ([{"importances": [1, 2], "count": 1, "spans": [{"end": 1}]}], "either"),
        ([{"importances": [1, 2], "fraction": 0}], "0.0001"),
    ],
)
def test_a_bad_explanation_is_refused_with_its_cause_and_remedy(server, explanations, hint):
    failed = refusal(server.score, "žába ok", explanations, model="bert")
    assert failed.code == INVALID
    assert hint in failed.message


def test_text_that_is_not_utf8_is_refused_as_such(server):
    predict = server.channel.unary_unary("/pith.v1.ExplainService/Predict")
    failed = refusal(predict, b"\x1a\x06\x0a\x04caf\xe9")
    assert (failed.code, failed.reason) == (INVALID, "MALFORMED_REQUEST")
    assert "UTF-8" in failed.message


def test_an_inputs_own_token_limit_cuts_as_the_models_does(server):
    text = {"text": "one two three four five six", "max_tokens": 6}
    error = refusal(server.predict, text, model="bert")
    assert (error.reason, error.values["max_tokens"]) == ("INPUT_TOO_LONG", "6")
    assert "input.max_tokens" in error.message

    cut = server.predict(text | {"overflow": "OVERFLOW_TRUNCATE"}, model="bert", reproducible=True)
    short = server.predict("one two three four", model="bert", reproducible=True)
    assert (cut.prediction, cut.truncation.kept_tokens) == (short.prediction, 6)

    assert server.predict(text | {"max_tokens": 9999}, model="bert").usage.input_tokens == 8
    for limit in (-1, 5):
        error = refusal(server.predict, text | {"max_tokens": limit}, model="bert")
        assert error.reason == "VALUE_OUT_OF_RANGE"
