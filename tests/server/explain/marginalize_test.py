"""REPLACE_MARGINALIZE through the real server, against transformers' language models."""

import itertools

import grpc
import pytest
import torch
import transformers

from tests.support.checkpoints import (
    MASKED_LM,
    SST2,
    Reference,
    logits_of,
    tokens_of,
    write_checkpoint,
)
from tests.support.server import Server, failed_start, refusal, wait_until

TEXT = "The soup was really cold"
MARGINALIZE = {"replace": "REPLACE_MARGINALIZE"}


def write_certain_model(folder, family, **settings):
    """A language model that is all but sure of each token, and would rather write special ones."""
    write_checkpoint(folder, family, transformers.AutoModelForMaskedLM, **settings)
    model = transformers.AutoModelForMaskedLM.from_pretrained(folder).eval()
    special = transformers.AutoTokenizer.from_pretrained(folder).all_special_ids
    encoder = set(model.base_model.modules())
    [norm] = [m for m in model.modules() if isinstance(m, torch.nn.LayerNorm) and m not in encoder]
    with torch.no_grad():
        norm.weight *= 1000
        if getattr(model.config, "legacy", True):
            model.get_output_embeddings().bias[special] = 1e5
        else:
            model.lm_predictions.lm_head.bias[special] = 1e5
        if not model.config.tie_word_embeddings:  # Then this second bias is stored, but unused.
            model.cls.predictions.bias[special] = -1e5
    model.save_pretrained(folder)
    return model


@torch.no_grad()
def language_logits(model, tokenizer, inputs, position):
    accepted = {"input_ids"} if model.config.model_type == "distilbert" else set(inputs)
    logits = model(**{name: inputs[name] for name in accepted}).logits[0, position]
    logits[tokenizer.all_special_ids] = -torch.inf
    return logits


@torch.no_grad()
def greedy_completion(language_model, classifier, text, order):
    inputs = classifier.encode(**text)
    inputs["input_ids"][0, order] = classifier.tokenizer.mask_token_id
    for position in order:
        logits = language_logits(language_model, classifier.tokenizer, inputs, position)
        inputs["input_ids"][0, position] = logits.argmax()
    return classifier.model(**inputs).logits[0].tolist()


@pytest.mark.parametrize(
    ("family", "classifier", "settings"),
    [
        ("bert", "bert", {}),
        ("bert", "bert", {"tie_word_embeddings": False}),
        ("distilbert", "bert", {}),
        ("roberta", "roberta", {}),
        ("electra", "bert", {}),
        ("camembert", None, {}),
        ("deberta-v2", None, {"conv_kernel_size": 3}),
        ("deberta-v2", None, {"legacy": False}),
        ("modernbert", None, {"classifier_pooling": "mean", "local_attention": 4}),
    ],
)
def test_a_completion_is_what_transformers_writes_in_some_order(
    tmp_path, sources, reference, family, classifier, settings
):
    language_model = write_certain_model(tmp_path, family, **settings)
    source = sources[classifier] if classifier else write_checkpoint(tmp_path / "own", family)
    oracle = reference(classifier) if classifier else Reference(source)
    text = {"text": TEXT, "text_pair": "It was not"}
    with Server({"model": source}, "--language_model", tmp_path) as server:
        tokenized = server.tokenize(text)
        removed = [1, 6] if classifier else [2, 6]  # Words of one token.
        orders = list(itertools.permutations(tokens_of(tokenized, removed)))
        expected = [
            greedy_completion(language_model, oracle, text, list(order)) for order in orders
        ]
        seen = set()
        for seed in range(8):
            reply = server.score(
                text,
                [{"spans": [tokenized.units[unit] for unit in removed]}],
                metrics=["METRIC_COMPREHENSIVENESS"],
                marginalize={"completions": 1},
                seed=seed,
                **MARGINALIZE,
            )
            actual = pytest.approx(logits_of(reply.scores[0].removed), abs=1e-4)
            assert actual in expected
            seen.add(expected.index(actual))
        assert seen == {expected.index(each) for each in expected}


def test_the_real_models_mean_is_near_the_exact_expectation(reference):
    classifier = reference("sst2")
    inputs = classifier.encode("The film is really good.")
    inputs["input_ids"][0, 5] = classifier.tokenizer.mask_token_id
    language_model = transformers.AutoModelForMaskedLM.from_pretrained(MASKED_LM).eval()
    shares = language_logits(language_model, classifier.tokenizer, inputs, 5).softmax(0)
    # Evenly spaced quantiles of the distribution stand for its 30,000 tokens.
    tokens = torch.searchsorted(shares.cumsum(0), (torch.arange(200) + 0.5) / 200)
    rows = inputs["input_ids"].repeat(200, 1)
    rows[:, 5] = tokens
    with torch.no_grad():
        positive = classifier.model(input_ids=rows).logits.softmax(1)[:, 1]

    with Server({"model": SST2}, "--language_model", MASKED_LM) as server:
        reply = server.score(
            "The film is really good.",
            [{"spans": [{"start": 19, "end": 23}]}],
            metrics=["METRIC_COMPREHENSIVENESS"],
            marginalize={"completions": 100, "weights": "COMPLETION_WEIGHTS_UNIFORM"},
            **MARGINALIZE,
        )
    mean = reply.scores[0].removed.classes[1].probability
    assert mean == pytest.approx(positive.mean().item(), abs=3 * positive.std().item() / 100**0.5)
    assert reply.settings.language_model == MASKED_LM
    usage = reply.usage
    assert (usage.evaluations, usage.passes, usage.language_model_passes) == (100, 100, 100)


@pytest.fixture(scope="module")
def small(sources, tmp_path_factory):
    folder = tmp_path_factory.mktemp("language_model")
    write_checkpoint(folder, "bert", transformers.AutoModelForMaskedLM, max_position_embeddings=32)
    models = {name: sources[name] for name in ("bert", "roberta")}
    flags = ["--language_model", folder, "--max_language_model_passes", "1000000"]
    with Server(models, *flags, "--caller_share", "1", "--state_dir", folder / "state") as server:
        yield server


@pytest.mark.parametrize(
    "method", ["METHOD_PARALLEL_LOCAL_SEARCH", "METHOD_LIME", "METHOD_INTEGRATED_GRADIENTS"]
)
def test_explain_charges_each_completion_and_agrees_with_score(small, method):
    fields = {"model": "bert", "marginalize": {"completions": 3}, "seed": 5, **MARGINALIZE}
    before = small.metric("pith_language_model_passes_total")
    reply = small.explain(TEXT, method=method, counts=[2], budget_per_metric=21, **fields)
    assert reply.usage.evaluations == 21
    assert not reply.warnings
    drawn = small.metric("pith_language_model_passes_total") - before
    assert reply.usage.language_model_passes == drawn > 0
    score = small.score(TEXT, [{"spans": reply.explanations[0].spans}], **fields).scores[0]
    assert score.sufficiency == pytest.approx(reply.explanations[0].score, abs=1e-5)


def test_language_model_passes_are_capped_for_one_call_and_for_all_together(small):
    text = " ".join(["soup"] * 20)
    fields = {"model": "bert", **MARGINALIZE}
    error = refusal(small.explain, text, budget_per_metric=50_010, **fields)
    assert error.reason == "TOO_MANY_LANGUAGE_MODEL_PASSES"

    holder = small.start_explain(text, budget_per_metric=50_000, **fields)
    wait_until(lambda: small.metric("pith_reserved_language_model_passes") == 1_000_000)
    error = refusal(small.explain, "Cold soup", budget_per_metric=40, **fields)
    assert (error.code, error.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "SERVER_BUSY")
    assert small.explain("Cold soup", model="bert").explanations

    holder.cancel()
    wait_until(lambda: small.metric("pith_open_calls") == 0)
    assert small.explain("Cold soup", budget_per_metric=40, **fields).explanations


def test_what_the_language_model_cannot_do_is_refused_with_the_remedy(small, server):
    for error in (
        refusal(small.explain, TEXT, model="roberta", **MARGINALIZE),
        refusal(server.explain, TEXT, model="bert", **MARGINALIZE),
    ):
        assert error.reason == "NO_LANGUAGE_MODEL"
        assert "--language_model" in error.message
    fields = {"model": "bert", **MARGINALIZE}
    assert refusal(small.explain, "soup " * 40, **fields).reason == "INPUT_TOO_LONG"
    assert refusal(small.explain, TEXT, budget_per_metric=39, **fields).values["minimum"] == "40"
    error = refusal(small.explain, TEXT, marginalize={"completions": 0}, **fields)
    assert error.reason == "VALUE_OUT_OF_RANGE"

    examples = [{"input": {"text": word}, "label": word} for word in ("hot", "cold")] * 10
    error = refusal(
        small.submit, base_model="bert", output_model="new", train_examples=examples, **MARGINALIZE
    )
    assert error.reason == "REPLACE_NOT_TRAINABLE"


def test_debertas_pretraining_head_is_refused_as_transformers_leaves_it_unread(sources, tmp_path):
    write_checkpoint(tmp_path, "deberta-v2", transformers.AutoModelForMaskedLM, legacy=False)
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"legacy": false', '"legacy": true'))
    result = failed_start({"model": sources["bert"]}, "--language_model", tmp_path)
    assert "of DeBERTa, one trained as an AutoModelForMaskedLM" in result.stderr


def test_a_classifier_is_refused_as_a_language_model(sources):
    result = failed_start({"model": sources["bert"]}, "--language_model", sources["bert"])
    assert "no head for predicting masked tokens" in result.stderr
