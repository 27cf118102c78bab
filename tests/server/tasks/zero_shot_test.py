"""Zero-shot gives the scores of transformers' pipeline, and explains that choice."""

import pytest
import torch
import transformers

from tests.support.api import explain_pb2
from tests.support.checkpoints import REPLACES, Reference, logits_of, tokens_of
from tests.support.parity import assert_close, check_random_masks
from tests.support.prompted import task
from tests.support.server import refusal

TEXT = "the film was dull, but the cafe was lovely"
LABELS = ["film", "the cafe that acme bought", "globex"]
HYPOTHESIS = "It was {label}."
MODELS = ["nli", "nli-bert", "nli-decoder"]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("labels", "template", "multi_label"),
    [(LABELS, HYPOTHESIS, False), (LABELS, "", True), (LABELS[:1], HYPOTHESIS, False)],
)
def test_scores_equal_the_pipelines(served, root, model, labels, template, multi_label):
    classify = transformers.pipeline("zero-shot-classification", str(root / model), device="cpu")
    options = {"hypothesis_template": template.format(label="{}")} if template else {}
    result = classify(TEXT, labels, multi_label=multi_label, **options)
    form = task(template, *labels, multi_label=multi_label)
    prediction = served.predict(TEXT, model=model, task=form).prediction
    scores = {score.label: score.probability for score in prediction.classes}
    assert scores == pytest.approx(
        dict(zip(result["labels"], result["scores"], strict=True)), abs=1e-5
    )
    assert prediction.label == result["labels"][0]


class Entailments:
    def __init__(self, folder):
        self.reference = Reference(folder)
        names = self.reference.model.config.id2label
        (self.index,) = (i for i, name in names.items() if name.lower() == "entailment")

    def logits(self, text, **masking):
        pairs = (HYPOTHESIS.format(label=label) for label in LABELS)
        return [self.reference.logits(text, pair, **masking)[self.index] for pair in pairs]


@pytest.mark.parametrize("model", MODELS)
def test_a_mask_acts_on_the_text_under_every_hypothesis(either, root, model):
    form = task(HYPOTHESIS, *LABELS)
    for replace in REPLACES if model != "nli-decoder" else REPLACES[:1]:
        reference = Entailments(root / model)
        check_random_masks(
            either, reference, model, {"text": TEXT}, masks=2, task=form, replace=replace
        )


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_gradient_is_that_of_the_choice_among_the_labels(either, root, multi_label):
    form = task(HYPOTHESIS, *LABELS, multi_label=multi_label)
    fields = {"model": "nli-bert", "task": form}
    reply = either.explain(TEXT, method="METHOD_VANILLA_GRADIENT", target_label="globex", **fields)
    tokenized = either.tokenize(TEXT, **fields)
    reference = Reference(root / "nli-bert")
    scales = torch.ones(len(tokenized.tokens), requires_grad=True)
    rows = []
    for label in LABELS:
        inputs = dict(reference.encode(TEXT, HYPOTHESIS.format(label=label)))
        words = reference.model.get_input_embeddings()(inputs.pop("input_ids"))
        rows.append(reference.model(inputs_embeds=words * scales[: words.size(1), None], **inputs))
    logits = torch.cat([row.logits for row in rows]).double()
    chance = (logits[:, 0] - logits[:, 2]).sigmoid() if multi_label else logits[:, 0].softmax(0)
    (gradient,) = torch.autograd.grad(chance[2], scales)
    expected = [gradient[tokens_of(tokenized, [i])].sum().item() for i in range(len(reply.units))]
    assert list(reply.saliences[0].importances) == pytest.approx(
        expected, abs=1e-3 * max(map(abs, expected))
    )
    assert reply.usage.backward_passes == 1


def test_every_method_and_why_give_the_scores_that_score_gives(served):
    fields = {"model": "nli", "task": task(HYPOTHESIS, *LABELS)}
    for method in explain_pb2.Method.keys()[1:]:
        reply = served.explain(TEXT, method=method, counts=[1, 2], budget_per_metric=200, **fields)
        scores = served.score(TEXT, [{"spans": x.spans} for x in reply.explanations], **fields)
        assert [each.score for each in reply.explanations] == pytest.approx(
            [each.sufficiency for each in scores.scores], abs=1e-5
        ), method
        assert reply.usage.passes <= reply.usage.evaluations
    why = served.why(TEXT, **fields)
    (enough,) = served.score(TEXT, [{"spans": why.enough.spans}], **fields).scores
    assert_close(logits_of(why.enough.prediction), logits_of(enough.kept))


def test_a_time_limit_leaves_no_mask_with_only_some_of_its_labels(served):
    many = task(HYPOTHESIS, *(f"film {number}" for number in range(100)))
    reply = served.explain(TEXT, model="nli", task=many, time_limit={"nanos": 30_000_000})
    assert {each.stop_reason for each in reply.explanations} <= {2, 3}  # Late, or all tried.
    sets = [{"spans": each.spans} for each in reply.explanations]
    scores = served.score(TEXT, sets, model="nli", task=many).scores
    assert [each.score for each in reply.explanations] == pytest.approx(
        [each.sufficiency for each in scores], abs=1e-5
    )


def test_a_long_text_is_cut_or_read_in_windows_with_whole_hypotheses(served, root):
    fields = {"model": "nli-bert", "task": task(HYPOTHESIS, *LABELS)}
    limit = len(served.tokenize("the film was", **fields).tokens)
    text = "the film was good fine dull bad acme globex"
    cut = served.predict({"text": text, "max_tokens": limit, "overflow": 2}, **fields)
    assert_close(logits_of(cut.prediction), Entailments(root / "nli-bert").logits("the film was"))

    limit += 12  # A window leaves the text at least a quarter.
    text = " ".join([text] * 4)
    reply = served.predict({"text": text, "max_tokens": limit, "overflow": 3}, **fields)
    windows = reply.windows.windows
    span = windows[reply.windows.chosen].span
    expected = Entailments(root / "nli-bert").logits(text[span.start : span.end])
    assert_close(logits_of(reply.prediction), expected)
    assert reply.prediction.probability == pytest.approx(max(each.probability for each in windows))


def test_a_model_without_an_entailment_label_needs_one_named(served, root):
    form = task(HYPOTHESIS, *LABELS)
    assert refusal(served.predict, TEXT, model="reviews", task=form).reason == "NOT_AN_NLI_MODEL"
    reply = served.predict(TEXT, model="reviews", task=form | {"entailment_label": "good"})
    expected = Reference(root / "reviews").logits(TEXT, "It was film.")[1]
    assert_close(logits_of(reply.prediction)[:1], [expected])
