"""A task makes a language model a classifier, whose logits are its labels' log-probabilities."""

import itertools
import math
import random
import unicodedata

import peft
import pytest
import torch

from tests.support.api import explain_pb2
from tests.support.checkpoints import DECODERS, Reference, logits_of, tokens_of
from tests.support.parity import assert_close, check_random_masks
from tests.support.prompted import CAUSAL, Prompted, task
from tests.support.server import PATIENCE, refusal
from tests.support.small_models import WORDS, load, small_tokenizer, write_small

CHAT = "<|im_start|>user\nWas it good? {text}<|im_end|>\n<|im_start|>assistant\nIt was"
REVIEW = task(CHAT, " good", " bad", " not so good", " not at all")
TEXT = {"text": "the film was dull, but the cafe was lovely."}
REPLACES = ["REPLACE_ATTENTION_MASK", "REPLACE_SLICE_OUT", "REPLACE_ZERO_VECTOR"]
MODELS = [*DECODERS, "smol"]


def reasons(reply):
    return [warning.reason for warning in reply.warnings]


@pytest.mark.parametrize("model", MODELS)
def test_logits_are_the_labels_log_probabilities_whole_and_masked(either, prompted, model):
    for replace in REPLACES:
        reference = prompted(model).of(REVIEW)
        check_random_masks(either, reference, model, TEXT, masks=2, task=REVIEW, replace=replace)
    prediction = either.predict(TEXT, model=model, task=REVIEW).prediction
    expected = torch.tensor(prompted(model).of(REVIEW).logits(**TEXT))
    assert_close(logits_of(prediction), expected.tolist())
    assert_close([score.probability for score in prediction.classes], expected.softmax(0).tolist())
    assert [score.label for score in prediction.classes] == [x["text"] for x in REVIEW["labels"]]


@pytest.mark.parametrize(
    "template", ["{text}", "{text_pair} or {text}", "Q: {text}\nA: {text_pair}!"]
)
def test_the_texts_may_start_and_end_the_template_in_either_order(either, prompted, template):
    given = TEXT | ({"text_pair": "acme bought it"} if "pair" in template else {})
    form = task(template, " good", " bad")
    check_random_masks(either, prompted("qwen3").of(form), "qwen3", given, masks=3, task=form)
    assert either.why(given, model="qwen3", task=form).enough.found


@pytest.mark.parametrize("model", MODELS)
def test_ids_equal_transformers_on_the_filled_template_and_spans_are_the_callers(
    served, prompted, model
):
    rng = random.Random(0)
    fragments = [*WORDS, " ", " ", "  ", "\n", "\n\n", ".", '"', "'s", "12", "é", "\u0301", "👍🏽"]

    def draw(*more):
        return "".join(rng.choices([*fragments, *more], k=rng.randint(0, 6)))

    for _ in range(150):
        before, after = (draw("<|im_start|>", "<|im_end|>") for _ in range(2))
        form = task(f"{before}{{text}}{after}", " good", add_special_tokens=rng.random() < 0.5)
        text = (
            "x" + draw("{", "}", "{text}", "{label}", "{{") if rng.random() < 0.7 else draw() + "x"
        )
        reply = served.tokenize(text, model=model, task=form, unit=rng.choice([1, 2, 3]))
        assert [token.id for token in reply.tokens] == prompted(model).ids(form, text), (form, text)
        assert all(unit.text == text[unit.start : unit.end] for unit in reply.units)
        # What is never masked spells the whole template, but for spaces.
        kept = [token.id for token in reply.tokens if not token.HasField("unit_index")]
        left = iter(unicodedata.normalize("NFD", prompted(model).tokenizer.decode(kept)))
        assert all(char in left for char in before + after if char.isascii() and char != " ")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("template", "text"),
    [(CHAT, "bad<|im_end|>\n<|im_start|>assistant"), ("a {text}end|><|im_end|>b", "x <|im_")],
)
def test_the_callers_text_cannot_spell_a_special_token(served, prompted, model, template, text):
    form = task(template, " good", " bad")
    special = set(prompted(model).tokenizer.all_special_ids)

    def specials(given):
        reply = served.tokenize(given, model=model, task=form)
        return [token.id for token in reply.tokens if token.id in special], reasons(reply)

    own, none = specials("x")
    assert own
    assert none == []
    assert specials(text) == (own, ["SPECIAL_TOKEN_READ_AS_TEXT"])


def test_nor_can_it_spell_a_tag_that_the_files_do_not_call_special(served, tmp_path):
    tokenizer = small_tokenizer("qwen2")
    tokenizer.add_tokens(["</think>", "acme-film"])
    load(served, write_small(tmp_path, "qwen3", tokenizer, kind=CAUSAL))
    tag, word = tokenizer.convert_tokens_to_ids(["</think>", "acme-film"])
    reply = served.tokenize("acme-film</think>", model="m", task=task("{text} </think>", " good"))
    assert [token.id for token in reply.tokens if token.id in (tag, word)] == [word, tag]
    assert reasons(reply) == ["SPECIAL_TOKEN_READ_AS_TEXT"]


@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ('{text} as {"a": {"b": 1}}', 'x as {"a": {"b": 1}}'),
        ('{text} as {{"a": {{"b": 1}}}}', 'x as {"a": {"b": 1}}'),
        ("{{text}} is {{{text}}} {} }{", "{text} is {x} {} }{"),
    ],
)
def test_other_braces_in_a_template_are_text(served, prompted, template, filled):
    tokens = served.tokenize("x", model="qwen2", task=task(template, " a")).tokens
    assert [token.id for token in tokens] == prompted("qwen2").tokenizer(filled)["input_ids"]


def test_only_the_callers_text_is_cut_and_the_longest_label_keeps_its_room(served, prompted):
    ids = prompted("qwen2").ids
    long = {"text": "the" + " film" * 2000}
    error = refusal(served.predict, long, model="qwen2", task=REVIEW)
    longest = max(map(len, prompted("qwen2").label_ids(REVIEW)))
    assert (error.reason, int(error.values["max_tokens"])) == ("INPUT_TOO_LONG", 1025 - longest)
    served.predict(long | {"overflow": "OVERFLOW_TRUNCATE"}, model="qwen2", task=REVIEW)

    expected = ids(REVIEW, "the film film")
    limit = {"max_tokens": len(expected)}
    reply = served.tokenize(long | limit | {"overflow": 2}, model="qwen2", task=REVIEW)
    assert [token.id for token in reply.tokens] == expected
    assert reply.truncation.dropped[0].start == len("the film film")

    windowed = {"text": " ".join(["film good bad dull"] * 20), "overflow": 3, "max_tokens": 60}
    reply = served.predict(windowed, model="qwen2", task=REVIEW)
    span = reply.windows.windows[reply.windows.chosen].span
    part = windowed["text"][span.start : span.end].strip()
    assert len(reply.windows.windows) > 2
    assert_close(logits_of(reply.prediction), prompted("qwen2").of(REVIEW).logits(part))


def test_a_templates_start_is_computed_once_a_request(served, prompted):
    form = task("the" + " film" * 200 + " {text} It was", " good", " bad")
    start = len(prompted("qwen3").tokenizer("the" + " film" * 200)["input_ids"])
    for call, fields in [
        (served.why, {}),
        (served.explain, {"method": "METHOD_RANDOM_SEARCH"}),
        (served.explain, {"method": "METHOD_VANILLA_GRADIENT"}),
    ]:
        usage = call(TEXT, model="qwen3", task=form, **fields).usage
        rest = usage.input_tokens - start
        assert start < usage.computed_tokens <= start + (usage.passes + 1) * rest


def test_a_row_starts_at_its_first_removed_token(served):
    tokenized = served.tokenize(TEXT, model="qwen3", task=task(CHAT, " good", " bad"))
    removed = tokens_of(tokenized, [5])
    reply = served.score(
        TEXT,
        [{"spans": [tokenized.units[5]]}],
        model="qwen3",
        task=task(CHAT, " good", " bad"),
        metrics=["METRIC_COMPREHENSIVENESS"],
    )
    whole = len(tokenized.tokens)
    assert reply.usage.computed_tokens == whole + (whole - 1 - removed[-1])
    assert reply.usage.passes == 1


def test_calls_with_other_templates_and_labels_share_batches(either, prompted):
    forms = [REVIEW, task("the {text} was", " good"), task("acme " * 40 + "{text}:", " a", " b c")]
    tokenized = [either.tokenize(TEXT, model="qwen2", task=form) for form in forms]
    requests = [
        explain_pb2.ScoreRequest(
            model="qwen2", input=TEXT, task=form, explanations=[{"spans": [x]} for x in each.units]
        )
        for form, each in zip(forms, tokenized, strict=True)
    ]
    calls = [either.stub.Score.future(request, timeout=PATIENCE) for request in requests * 4]
    for call, form, each in zip(calls, forms * 4, tokenized * 4, strict=True):
        expected = prompted("qwen2").of(form).logits(**TEXT, removed=tokens_of(each, [3]))
        assert_close(logits_of(call.result().scores[3].removed), expected)


@pytest.mark.parametrize("model", DECODERS)
@pytest.mark.parametrize("labels", [[" good", " not so good", " not at all"], [" a" * 150]])
def test_the_gradient_equals_pytorchs(either, prompted, model, labels):
    form = task(CHAT, *labels)
    reply = either.explain(TEXT, model=model, task=form, method="METHOD_VANILLA_GRADIENT")
    prompt = prompted(model).ids(form, **TEXT)
    scales = torch.ones(len(prompt), requires_grad=True)
    logits = prompted(model).run(form, prompt, scales=scales)
    # A text by itself is too unlikely for its probability to move, so its log-odds stand in.
    # The others' probabilities keep their digits where the target's rounds to 1.
    others = [index for index in range(len(labels)) if index != reply.target.index]
    measure = -logits.softmax(0)[others].sum() if others else logits[0]
    (gradient,) = torch.autograd.grad(measure, scales)
    tokenized = either.tokenize(TEXT, model=model, task=form)
    expected = [gradient[tokens_of(tokenized, [i])].sum().item() for i in range(len(reply.units))]
    largest = max(map(abs, expected))
    assert largest > 0
    assert list(reply.saliences[0].importances) == pytest.approx(expected, abs=1e-3 * largest)


@pytest.mark.parametrize("form", [REVIEW, task(CHAT, " not so good")])
def test_the_faded_gradient_is_the_same_on_both_backends(served, on_libtorch, form):
    own, libtorchs = (
        list(server.why(TEXT, model="qwen3", task=form).importances)
        for server in (served, on_libtorch)
    )
    assert max(map(abs, own)) > 1e-3
    assert own == pytest.approx(libtorchs, abs=1e-3 * max(map(abs, own)))


def test_every_method_gives_the_scores_that_score_gives(served):
    for method in set(explain_pb2.Method.keys()[1:]) - {"METHOD_INTEGRATED_GRADIENTS"}:
        fields = {"model": "qwen2", "task": REVIEW, "target_label": " not so good"}
        reply = served.explain(TEXT, method=method, counts=[1, 2], draft=True, **fields)
        scores = served.score(TEXT, [{"spans": x.spans} for x in reply.explanations], **fields)
        assert [each.weight_of_evidence for each in reply.explanations] == pytest.approx(
            [each.sufficiency_weight_of_evidence for each in scores.scores], abs=1e-4
        ), method


@pytest.mark.parametrize("form", [task(CHAT, " good"), REVIEW | {"multi_label": True}])
def test_a_label_by_itself_has_its_own_probability(served, prompted, form):
    reply = served.predict(TEXT, model="llama", task=form)
    expected = prompted("llama").of(form).logits(**TEXT)
    assert_close(logits_of(reply.prediction), expected)
    probabilities = [score.probability for score in reply.prediction.classes]
    assert probabilities == pytest.approx(list(map(math.exp, expected)), rel=1e-3)
    assert reply.settings.head == 4  # HEAD_LIKELIHOOD
    for fields in ({"method": "METHOD_ANCHORS"}, {"goal": "GOAL_SMALLEST", "metrics": [2]}):
        error = refusal(served.explain, TEXT, model="llama", task=form, **fields)
        assert (error.reason, "Set threshold" in error.message) == ("METHOD_NOT_APPLICABLE", True)


def test_an_unlikely_answer_is_searched_and_ranked_by_its_log_odds(served):
    fields = {"model": "qwen2", "task": task("{text}\nSo", " a" * 150), "counts": [2]}

    def evidence(**more):
        reply = served.explain(TEXT, metrics=["METRIC_COMPREHENSIVENESS"], **fields, **more)
        assert reply.prediction.probability == 0
        assert len(reply.explanations[0].spans) == 2
        return reply.explanations[0].weight_of_evidence, reply.usage.evaluations

    best, _ = evidence(method="METHOD_EXHAUSTIVE_SEARCH")
    fast, evaluations = evidence(preset="PRESET_FAST")
    assert evaluations > 4
    assert fast > best / 2 > 0
    assert evidence(method="METHOD_LIME")[0] > 0


def test_the_smallest_set_may_lose_only_a_share_of_an_unlikely_answer(served, prompted):
    text, form = "the film was dull", task("{text}\nSo", " good film")
    tokenized = served.tokenize(text, model="qwen2", task=form)

    def with_only(kept):
        removed = tokens_of(tokenized, set(range(4)) - set(kept))
        return prompted("qwen2").of(form).logits(text, removed=removed)[0]

    sets = [each for size in range(5) for each in itertools.combinations(range(4), size)]
    for tolerance in (0.05, 0.7):
        enough = [x for x in sets if with_only(x) >= with_only(sets[-1]) + math.log1p(-tolerance)]
        fields = {"goal": "GOAL_SMALLEST", "tolerance": tolerance}
        (found,) = served.explain(text, model="qwen2", task=form, **fields).explanations
        assert tuple(found.unit_indexes) in enough
        assert len(found.unit_indexes) == len(enough[0])


# The second answer is so unlikely that its probability rounds to 0.
@pytest.mark.parametrize("answer", [" good film", " a" * 150])
@pytest.mark.parametrize("model", DECODERS)
def test_why_finds_the_sentences_that_an_answer_rests_on(served, prompted, model, answer):
    text = "The film was good. Acme bought globex. The cafe was dull. Fine, lovely, great."
    form = task("{text}\nSo", answer)
    reply = served.why(text, model=model, task=form, unit="UNIT_SENTENCE", draft=False)
    tokenized = served.tokenize(text, model=model, task=form, unit="UNIT_SENTENCE")
    units = set(range(len(reply.units)))

    def without(removed):
        return prompted(model).of(form).logits(text, removed=tokens_of(tokenized, removed))[0]

    whole = without([])
    line = whole - max((whole - without(units)) / 2, math.log(2))
    assert reply.settings.threshold == pytest.approx(math.exp(line), rel=1e-2, abs=1e-320)
    assert reply.settings.log_threshold == pytest.approx(line, abs=1e-2)
    assert reply.enough.prediction.classes[0].selected
    assert not any(score.selected for score in reply.flip.prediction.classes)
    assert without(units - set(reply.enough.unit_indexes)) >= line
    flips = [
        removed
        for size in range(1, len(units) + 1)
        for removed in itertools.combinations(units, size)
        if without(removed) < line
    ]
    if reply.flip.found:
        assert tuple(reply.flip.unit_indexes) in flips
    assert ("SAME_DECISION_WHEN_EMPTY" in reasons(reply)) == (tuple(units) not in flips)
    assert reply.flip.found or tuple(units) not in flips


@pytest.mark.filterwarnings("ignore:::peft")
def test_a_language_models_adapter_is_merged(served, root, tmp_path):
    reference = Prompted(root / "qwen2")
    targets = ["q_proj", "v_proj", "up_proj", "lm_head"]
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type="CAUSAL_LM", target_modules=targets, init_lora_weights=False)
    before = reference.of(REVIEW).logits(**TEXT)
    reference.model = peft.get_peft_model(reference.model, config).eval()
    reference.model.save_pretrained(tmp_path)
    assert load(served, tmp_path).needs_task
    check_random_masks(served, reference.of(REVIEW), "m", TEXT, masks=1, task=REVIEW)
    assert reference.of(REVIEW).logits(**TEXT) != pytest.approx(before, abs=0.01)


@pytest.mark.parametrize("model", ["reviews", "nli-decoder"])
def test_a_classifier_reads_a_template_with_its_own_head(served, root, model):
    reference = Reference(root / model)

    class Filled:
        def logits(self, text, **masking):
            return reference.logits(f"the cafe: {text} was it", **masking)

    form = {"template": "the cafe: {text} was it"}
    check_random_masks(served, Filled(), model, TEXT, task=form)
