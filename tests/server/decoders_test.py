"""The decoders as sequence classifiers, and each of their settings."""

import functools
import random

import grpc
import pytest
import torch

from tests.support import training
from tests.support.api import explain_pb2
from tests.support.checkpoints import DECODERS, Reference, logits_of, tokens_of, write_checkpoint
from tests.support.parity import PAIR, SINGLE, assert_close, check_random_masks
from tests.support.prompted import CAUSAL
from tests.support.server import Server, failed_start, refusal
from tests.support.small_models import edit_json, load, small_tokenizer, write_small

WITHOUT_MASK_TOKEN = ["REPLACE_ATTENTION_MASK", "REPLACE_SLICE_OUT", "REPLACE_ZERO_VECTOR"]
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 256}
VARIANTS = {
    "llama": {"family": "llama"},
    "llama-biased": {
        "family": "llama",
        "attention_bias": True,
        "mlp_bias": True,
        "num_key_value_heads": 4,
        "head_dim": 6,
        "hidden_act": "gelu",
        "dtype": torch.bfloat16,
    },
    "qwen2": {"family": "qwen2", "num_key_value_heads": 1},
    "qwen3": {"family": "qwen3"},
    "qwen3-one-layer": {"family": "qwen3", "num_hidden_layers": 1, "attention_bias": True},
}


def words(count):
    return " ".join(random.Random(0).choices([*training.GOOD, *training.BAD, "the"], k=count))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoders")
    for name, settings in VARIANTS.items():
        write_checkpoint(folder / name, num_labels=3, **settings)
    return folder


@pytest.fixture(scope="module")
def oracle(root):
    return functools.cache(lambda name: Reference(root / name))


def serve(root, *flags):
    models = {name: root / name for name in VARIANTS}
    return Server(models, "--model_root", root.parent, "--threads", "1", *flags)


@pytest.fixture(scope="module")
def served(root):
    with serve(root) as running:
        assert "kernels are off" not in running.log()
        assert "gradients run on LibTorch" not in running.log()
        yield running


@pytest.fixture(scope="module")
def on_libtorch(root):
    with serve(root, "--cpu_kernels", "false") as running:
        yield running


@pytest.fixture(params=["served", "on_libtorch"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("model", VARIANTS)
def test_logits_equal_transformers_whole_and_masked(either, oracle, model):
    check_random_masks(either, oracle(model), model, SINGLE, "UNIT_WORD", masks=3)
    for replace in WITHOUT_MASK_TOKEN:
        check_random_masks(either, oracle(model), model, PAIR, masks=3, replace=replace)
    prediction = either.predict(SINGLE, model=model).prediction
    assert_close(logits_of(prediction), oracle(model).logits(**SINGLE))


def test_a_long_input_matches_across_blocks_of_queries(either, oracle):
    check_random_masks(either, oracle("qwen3"), "qwen3", {"text": words(700)}, masks=1)


@pytest.mark.parametrize(
    "changes",
    [
        {"rope_parameters": LLAMA3 | {"rope_theta": 500.0}},
        {"rope_parameters": None, "rope_scaling": LLAMA3, "rope_theta": 500.0},
        {"rope_parameters": None, "rope_scaling": {"type": "linear", "factor": 3.0}},
        {"rope_scaling": YARN, "rope_theta": 70.0},
        {"rope_parameters": YARN | {"beta_fast": 8, "beta_slow": 2, "truncate": False}},
        {"rope_parameters": YARN | {"mscale": 0.7, "mscale_all_dim": 1.4}},
        {"rope_parameters": YARN | {"attention_factor": 0.8}},
        {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 90.0}},
    ],
)
def test_rotary_scaling_is_followed_as_either_version_writes_it(either, tmp_path, changes):
    plain = Reference(write_small(tmp_path, "llama", num_labels=3, head_dim=16))
    edit_json(tmp_path / "config.json", **changes)
    load(either, tmp_path)
    text = {"text": words(60)}
    check_random_masks(either, Reference(tmp_path), "m", text, masks=1)
    assert Reference(tmp_path).logits(**text) != pytest.approx(plain.logits(**text), abs=1e-3)


@pytest.mark.parametrize(
    ("family", "key", "changes"),
    [
        ("llama", "rope_parameters", {"rope_type": "longrope", "factor": 2.0}),
        ("llama", "rope_parameters", {"rope_type": "linear"}),
        ("llama", "rope_parameters", LLAMA3 | {"high_freq_factor": 1.0}),
        ("llama", "rope_parameters", {"partial_rotary_factor": 0.5}),
        ("llama", "rope_scaling", "yarn"),
        ("llama", "num_key_value_heads", 3),
        ("llama", "head_dim", 7),
        ("llama", "is_causal", False),
        ("qwen2", "layer_types", ["sliding_attention"] * 3),
        ("qwen3", "quantization_config", {"quant_method": "awq"}),
    ],
)
def test_a_setting_that_pith_cannot_compute_is_refused_by_name(
    served, tmp_path, family, key, changes
):
    edit_json(write_small(tmp_path, family) / "config.json", **{key: changes})
    error = refusal(load, served, tmp_path)
    assert error.reason in ("MODEL_UNSUPPORTED", "FILE_MALFORMED")
    assert key in error.message


def test_a_model_too_large_for_the_memory_is_refused_from_its_config(served, tmp_path):
    sizes = {"hidden_size": 2**16, "intermediate_size": 2**18, "num_hidden_layers": 500}
    edit_json(write_small(tmp_path, "llama") / "config.json", **sizes)
    error = refusal(load, served, tmp_path)
    assert (error.code, error.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "OUT_OF_MEMORY")
    assert "smaller model" in error.message
    assert "OUT_OF_MEMORY" in failed_start({}, "--check", tmp_path).stderr


def test_an_input_has_a_limit_however_many_positions_the_model_has(served, tmp_path):
    assert (
        load(served, write_small(tmp_path, "qwen2", max_position_embeddings=131072)).max_tokens
        == 8192
    )
    error = refusal(served.predict, "the" + " good" * 8192, model="m")
    assert (error.reason, error.values["max_tokens"]) == ("INPUT_TOO_LONG", "8192")


@pytest.mark.parametrize("unit", ["UNIT_TOKEN", "UNIT_WORD", "UNIT_SENTENCE"])
@pytest.mark.parametrize("text", ["Good. It was unputdownable", "Good. So dull.", "Good film \n"])
def test_the_last_token_is_in_no_unit(served, oracle, text, unit):
    tokens = served.tokenize(text, model="qwen2", unit=unit).tokens
    assert [token.id for token in tokens] == oracle("qwen2").encode(text)["input_ids"][0].tolist()
    assert tokens[0].HasField("unit_index")
    assert not tokens[-1].HasField("unit_index")
    reasons = [each.reason for each in served.why(text, model="qwen2", unit=unit).warnings]
    assert ("WORD_ALWAYS_KEPT" in reasons) == text[-1].isalpha()


def test_each_window_has_its_own_last_token(served, oracle):
    text = {"text": words(100), "overflow": "OVERFLOW_WINDOWS", "max_tokens": 30}
    reply = served.why(text, model="llama")
    window = served.tokenize(text | {"windows": {"index": reply.windows.chosen}}, model="llama")
    assert len(window.units) == len(reply.units) == len(window.tokens) - 1
    with torch.no_grad():
        expected = oracle("llama").model(torch.tensor([[token.id for token in window.tokens]]))
    assert_close(logits_of(reply.prediction), expected.logits[0].tolist())


def test_the_head_reads_the_last_token_that_is_not_padding(served, tmp_path):
    tokenizer = small_tokenizer("qwen2")
    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    reference = Reference(write_small(tmp_path, "qwen3", tokenizer, pad_token_id=end))
    load(served, tmp_path)
    form = {"template": "<|im_start|>user\n{text}<|im_end|><|im_end|>"}
    reply = served.predict("the film was good", model="m", task=form)
    filled = form["template"].replace("{text}", "the film was good")
    assert_close(logits_of(reply.prediction), reference.logits(filled))
    assert not reply.HasField("truncation")


def test_an_input_without_tokens_is_refused(served):
    assert refusal(served.predict, "", model="llama").reason == "INPUT_EMPTY"
    error = refusal(served.why, "Good", model="llama")
    assert (error.reason, "last word" in error.message) == ("NOTHING_TO_MASK", True)


@pytest.mark.parametrize("model", VARIANTS)
def test_vanilla_gradient_equals_pytorchs(either, oracle, model):
    given = PAIR | {"protected_segments": [0]} if model != "llama" else PAIR
    reply = either.explain(given, model=model, method="METHOD_VANILLA_GRADIENT")
    classifier = oracle(model).model
    ids = oracle(model).encode(**PAIR)["input_ids"]
    vectors = classifier.get_input_embeddings()(ids).detach().requires_grad_()
    logits = classifier(inputs_embeds=vectors).logits[0]
    (gradient,) = torch.autograd.grad(logits.double().softmax(0)[reply.target.index], vectors)
    by_token = (gradient * vectors).sum(2)[0]
    tokenized = either.tokenize(given, model=model)
    expected = [by_token[tokens_of(tokenized, [i])].sum().item() for i in range(len(reply.units))]
    scale = (gradient * vectors).abs().sum(2).max().item()
    assert list(reply.saliences[0].importances) == pytest.approx(expected, abs=2e-5 * scale)


@pytest.mark.parametrize("model", DECODERS)
def test_every_method_and_why_give_the_scores_that_score_gives(served, model):
    for method in set(explain_pb2.Method.keys()[1:]) - {"METHOD_INTEGRATED_GRADIENTS"}:
        fields = {"method": method, "counts": [1, 2], "budget_per_metric": 400, "draft": True}
        reply = served.explain(SINGLE, model=model, **fields)
        explanations = [{"spans": each.spans} for each in reply.explanations]
        scores = served.score(SINGLE, explanations, model=model).scores
        assert [each.score for each in reply.explanations] == pytest.approx(
            [each.sufficiency for each in scores], abs=1e-5
        ), method
    why = served.why(SINGLE, model=model)
    (enough,) = served.score(SINGLE, [{"spans": why.enough.spans}], model=model).scores
    assert_close(logits_of(why.enough.prediction), logits_of(enough.kept))


def test_what_needs_a_mask_token_is_refused_by_name_unless_there_is_one(served, tmp_path):
    for name, fields in [
        ("REPLACE_MASK_TOKEN", {"replace": "REPLACE_MASK_TOKEN"}),
        ("REPLACE_MARGINALIZE", {"replace": "REPLACE_MARGINALIZE"}),
        ("METHOD_INTEGRATED_GRADIENTS", {"method": "METHOD_INTEGRATED_GRADIENTS"}),
    ]:
        message = refusal(served.explain, SINGLE, model="llama", **fields).message
        assert name in message
        assert "mask token" in message

    tokenizer = small_tokenizer("qwen2")
    tokenizer.add_special_tokens({"mask_token": "<mask>"})
    load(served, write_small(tmp_path, "qwen2", tokenizer))
    check_random_masks(served, Reference(tmp_path), "m", PAIR, replace="REPLACE_MASK_TOKEN")
    reply = served.explain(PAIR, model="m", method="METHOD_INTEGRATED_GRADIENTS")
    assert reply.saliences[0].completeness_error == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("family", DECODERS)
def test_a_language_model_is_trained_into_a_classifier_that_transformers_reads(tmp_path, family):
    settings = {"tie_word_embeddings": True, "initializer_range": 0.05}
    base = write_small(tmp_path / "base", family, kind=CAUSAL, **settings)
    with Server({"base": base}, "--state_dir", tmp_path / "state", "--threads", "1") as server:
        assert (
            "mask token"
            in (
                refusal(
                    server.submit, **training.request("base", "x", replace="REPLACE_MASK_TOKEN")
                )
            ).message
        )
        server.train(**training.request("base", "tuned", recipe="RECIPE_COUNTERFACTUAL"))
        published = Reference(tmp_path / "state" / "models" / "tuned" / "1")
        check_random_masks(server, published, "tuned", {"text": "good dull bad fine awful"})
        reply = server.why("great lovely good fine", model="tuned")
        assert reply.settings.counterfactually_trained
        assert reply.prediction.label == "positive"
        assert server.predict("awful dull bad", model="tuned").prediction.label == "negative"
