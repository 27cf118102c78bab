"""Every method through the real server, against Captum and Score."""

import math

import captum.attr
import grpc
import pytest
import torch

from tests.support.api import explain_pb2
from tests.support.checkpoints import REPLACES, tokens_of
from tests.support.server import Server, refusal, wait_until

METHODS = explain_pb2.Method.keys()[1:]
SALIENCE = {
    "METHOD_LIME",
    "METHOD_VANILLA_GRADIENT",
    "METHOD_INTEGRATED_GRADIENTS",
    "METHOD_GRADIENT_SEARCH",
    "METHOD_GUIDED_SEARCH",
    "METHOD_FADED_GRADIENT",
}
NEED_ATTENTION_MASK = ["METHOD_GRADIENT_SEARCH", "METHOD_TAYLOR_SEARCH"]
BOTH = ["METRIC_SUFFICIENCY", "METRIC_COMPREHENSIVENESS"]
TEXT = "Unputdownable, though the ending drags a little"
PAIR = {"text": "Is it warm?", "text_pair": "The soup was stone cold.", "protected_segments": [0]}


class Attribution:
    """Captum's view of one input: the target's probability as a function of word embeddings."""

    def __init__(self, server, reference, model, text, target):
        self.tokenized = server.tokenize(text, model=model)
        self.others = dict(reference.encode(text["text"], text.get("text_pair", "")))
        ids = self.others.pop("input_ids")
        hidden = ids.clone()
        hidden[0, tokens_of(self.tokenized, self.units())] = reference.tokenizer.mask_token_id
        embed = reference.model.get_input_embeddings()
        self.words, self.baseline = embed(ids).detach(), embed(hidden).detach()
        self.model, self.target, self.regression = reference.model, target, model == "regression"

    def units(self):
        return range(len(self.tokenized.units))

    def __call__(self, words):
        others = {name: value.expand(len(words), -1) for name, value in self.others.items()}
        logits = self.model(inputs_embeds=words, **others).logits.double()
        return (logits if self.regression else logits.softmax(1))[:, self.target]

    def by_unit(self, attributions):
        by_token = attributions.detach().sum(2)[0]
        return [by_token[tokens_of(self.tokenized, [unit])].sum().item() for unit in self.units()]


def close_to(expected):
    return pytest.approx(expected, abs=1e-4 * max(map(abs, expected)))


CAPTUM_CASES = [
    ("sst2", {"text": TEXT}),
    ("bert", PAIR),
    ("roberta", PAIR),
    ("regression", {"text": TEXT}),
]


@pytest.mark.parametrize(("model", "text"), CAPTUM_CASES)
def test_vanilla_gradient_equals_captums_input_times_gradient(server, reference, model, text):
    reply = server.explain(text, model=model, method="METHOD_VANILLA_GRADIENT")
    view = Attribution(server, reference(model), model, text, reply.target.index)
    expected = captum.attr.InputXGradient(view).attribute(view.words.requires_grad_())
    assert list(reply.saliences[0].importances) == close_to(view.by_unit(expected))
    assert list(reply.units) == list(view.tokenized.units)
    assert (reply.usage.evaluations, reply.usage.backward_passes) == (2 + 4, 1)


@pytest.mark.parametrize(("model", "text"), CAPTUM_CASES)
def test_integrated_gradients_equal_captums(server, reference, model, text):
    steps = 12
    # Not the predicted label, which would hide following whichever label leads on the path.
    label = min(server.predict(text, model=model).prediction.classes, key=lambda c: c.logit)
    reply = server.explain(
        text,
        model=model,
        method="METHOD_INTEGRATED_GRADIENTS",
        integrated_gradients={"steps": steps},
        target_label=label.label,
    )
    view = Attribution(server, reference(model), model, text, label.index)
    expected = captum.attr.IntegratedGradients(view).attribute(
        view.words, view.baseline, n_steps=steps + 1, method="riemann_trapezoid"
    )
    # Captum's trapezoid weights are 1/points instead of 1/intervals, so they sum to less than 1.
    expected = view.by_unit(expected * (steps + 1) / steps)
    assert list(reply.saliences[0].importances) == close_to(expected)
    with torch.no_grad():
        rise = (view(view.words) - view(view.baseline)).item()
    assert reply.saliences[0].completeness_error == pytest.approx(sum(expected) - rise, abs=1e-3)


@pytest.mark.parametrize(("model", "text"), CAPTUM_CASES)
def test_the_faded_gradient_equals_attention_times_its_gradient_in_transformers(
    server, reference, model, text
):
    reply = server.explain(text, model=model, method="METHOD_FADED_GRADIENT")
    view = Attribution(server, reference(model), model, text, reply.target.index)
    maskable = tokens_of(view.tokenized, view.units())

    def faded(share):
        fade = torch.zeros(1, 1, view.words.shape[1], view.words.shape[1])
        fade[..., maskable] = math.log(share)
        others = view.others | {"attention_mask": fade}
        output = view.model(inputs_embeds=view.words, **others, output_attentions=True)
        logits = output.logits[0].double()
        log_odds = logits[0] if view.regression else logits.softmax(0)[view.target].logit()
        gradients = torch.autograd.grad(log_odds, output.attentions)
        by_key = sum((a * g).sum((1, 2)) for a, g in zip(output.attentions, gradients, strict=True))
        return log_odds.item(), view.by_unit(by_key.unsqueeze(2))

    (whole, _), (weaker, expected) = faded(1), faded(0.1)
    saturated = weaker / whole > 0.9 and max(expected, key=abs) / weaker < 0.03
    if saturated:
        _, expected = faded(0.003)
    assert list(reply.saliences[0].importances) == close_to(expected)
    passes = 2 if saturated else 1
    assert (reply.usage.evaluations, reply.usage.backward_passes) == (2 * passes + 4, passes)


def test_the_completeness_error_falls_with_the_steps(server):
    errors = []
    for steps in (8, 50, 300):
        reply = server.explain(
            "A thin plot",
            model="sst2",
            method="METHOD_INTEGRATED_GRADIENTS",
            integrated_gradients={"steps": steps},
        )
        assert reply.usage.evaluations == 2 * (steps + 1) + 4
        errors.append(abs(reply.saliences[0].completeness_error))
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 1e-3


@pytest.mark.parametrize("method", METHODS)
def test_every_method_reports_what_score_measures_within_its_budget(server, method):
    for replace in REPLACES[:1] if method in NEED_ATTENTION_MASK else REPLACES:
        fields = {"model": "bert", "metrics": BOTH, "replace": replace}
        reply = server.explain(TEXT, method=method, budget_per_metric=300, trace=True, **fields)
        assert reply.settings.method == explain_pb2.Method.Value(method)
        assert 0 < reply.usage.passes <= reply.usage.evaluations <= 600
        assert len(reply.saliences) == (2 if method in SALIENCE else 0)
        scores = server.score(
            TEXT, [{"spans": each.spans} for each in reply.explanations], **fields
        )
        for index, (found, score) in enumerate(zip(reply.explanations, scores.scores, strict=True)):
            measured = score.sufficiency if index < 4 else score.comprehensiveness
            assert found.score == pytest.approx(measured, abs=1e-5)
            assert found.trace[-1].score == found.score
            # `pith evaluate` draws a method with one answer as a point because of this.
            if method in ("METHOD_LIME", "METHOD_VANILLA_GRADIENT", "METHOD_INTEGRATED_GRADIENTS"):
                assert len(found.trace) == 1
        assert sum(reply.explanations[i].trace[-1].evaluations for i in (0, 4)) == (
            reply.usage.evaluations
        )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_answers_one_word_a_stream_and_a_time_limit_that_has_passed(server, method):
    assert len(server.explain("Great", model="bert", method=method).explanations) == 4

    fields = {"model": "bert", "method": method, "reproducible": True, "budget_per_metric": 300}
    *_, last = server.stream(TEXT, **fields)
    assert last.done
    assert last.response.explanations == server.explain(TEXT, **fields).explanations

    late = server.explain(TEXT, time_limit={"nanos": 1}, **fields)
    assert len(late.explanations) == 4
    assert late.usage.passes <= 20


@pytest.mark.parametrize("method", METHODS)
def test_a_budget_too_small_names_the_least_that_works(server, method):
    fields = {"model": "bert", "method": method}
    error = refusal(server.explain, TEXT, budget_per_metric=1, **fields)
    assert error.reason == "BUDGET_TOO_SMALL"
    least = int(error.values["minimum"])
    assert server.explain(TEXT, budget_per_metric=least, **fields).usage.evaluations <= least
    assert (
        refusal(server.explain, TEXT, budget_per_metric=least - 1, **fields).reason == error.reason
    )


def test_anchors_on_a_constant_model_is_empty_and_found(server):
    for found in server.explain(TEXT, model="tags", method="METHOD_ANCHORS").explanations:
        assert (found.count, found.anchor.found, found.anchor.precision) == (0, True, 1)


def test_anchors_short_of_the_threshold_gives_its_best_with_the_precision(server):
    reply = server.explain(
        "Neither good nor bad, warm nor cold",
        model="sst2",
        method="METHOD_ANCHORS",
        counts=[2],
        budget_per_metric=15,
    )
    anchor = reply.explanations[0].anchor
    assert not anchor.found
    assert anchor.samples > 0
    assert 0 <= anchor.lower_bound <= anchor.precision <= 1
    assert reply.explanations[0].stop_reason == explain_pb2.STOP_REASON_BUDGET


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        *[
            ({"method": method, "replace": "REPLACE_SLICE_OUT"}, "METHOD_NOT_APPLICABLE")
            for method in NEED_ATTENTION_MASK
        ],
        ({"method": "METHOD_ANCHORS", "model": "regression"}, "METHOD_NOT_APPLICABLE"),
        ({"method": "METHOD_LIME", "anchors": {}}, "CONFLICTING_FIELDS"),
        ({"integrated_gradients": {}}, "CONFLICTING_FIELDS"),
        ({"marginalize": {}}, "CONFLICTING_FIELDS"),
        ({"method": "METHOD_ANCHORS", "anchors": {"min_precision": 0.2}}, "VALUE_OUT_OF_RANGE"),
        (
            {"method": "METHOD_INTEGRATED_GRADIENTS", "integrated_gradients": {"steps": 0}},
            "VALUE_OUT_OF_RANGE",
        ),
    ],
)
def test_options_that_do_not_fit_the_method_are_refused(server, fields, reason):
    error = refusal(server.explain, TEXT, **{"model": "bert"} | fields)
    assert (error.code, error.reason) == (grpc.StatusCode.INVALID_ARGUMENT, reason)


def peak_memory(server):
    with open(f"/proc/{server.process.pid}/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))


@pytest.mark.parametrize(
    ("method", "budget"), [("METHOD_LIME", 5004), ("METHOD_INTEGRATED_GRADIENTS", 606)]
)
def test_a_long_input_with_a_large_budget_neither_grows_nor_starves_others(sources, method, budget):
    long = " ".join(["good", "bad", "soup"] * 170)
    with Server({"model": sources["distilbert"]}) as server:
        assert server.explain(long, method=method, budget_per_metric=60).usage.input_tokens == 512
        before = peak_memory(server)
        running = server.start_explain(long, method=method, budget_per_metric=budget)
        wait_until(lambda: server.metric("pith_waiting_passes") > 0)
        server.explain("Cold soup", budget_per_metric=8)
        assert not running.done()
        assert running.result().usage.evaluations == budget
        # Running the budget as one batch would take gigabytes.
        assert peak_memory(server) - before < 100e6
