"""The families beyond BERT, DistilBERT and RoBERTa, and each of their settings."""

import functools
import json
import random
import shutil

import grpc
import pytest
import torch

from tests.support import training
from tests.support.api import explain_pb2, model_pb2
from tests.support.checkpoints import (
    REPLACES,
    Reference,
    logits_of,
    tokens_of,
    write_checkpoint,
    write_sentencepiece,
)
from tests.support.parity import PAIR, SINGLE, assert_close, check_random_masks
from tests.support.server import Server, refusal

VARIANTS = {
    "xlm-roberta": {"family": "xlm-roberta"},
    "camembert": {"family": "camembert"},
    "electra": {"family": "electra"},
    "electra-unprojected": {"family": "electra", "embedding_size": 32},
    "deberta": {"family": "deberta-v2"},
    # Each distance has its own bucket, up to a limit, and absolute positions count as well.
    "deberta-linear": {
        "family": "deberta-v2",
        "position_buckets": -1,
        "max_relative_positions": 7,
        "share_att_key": False,
        "norm_rel_ebd": "none",
        "position_biased_input": True,
        "type_vocab_size": 2,
        "pooler_hidden_act": "tanh",
    },
    "deberta-c2p": {
        "family": "deberta-v2",
        "pos_att_type": ["c2p"],
        "position_buckets": 11,
        "max_relative_positions": 40,
    },
    "deberta-p2c": {"family": "deberta-v2", "pos_att_type": ["p2c"], "share_att_key": False},
    "deberta-absolute": {
        "family": "deberta-v2",
        "relative_attention": False,
        "position_biased_input": True,
    },
    "deberta-convolution": {"family": "deberta-v2", "conv_kernel_size": 3, "conv_act": "gelu"},
    "deberta-one-layer": {"family": "deberta-v2", "conv_kernel_size": 5, "num_hidden_layers": 1},
    "modernbert": {"family": "modernbert"},
    "modernbert-mean": {
        "family": "modernbert",
        "classifier_pooling": "mean",
        "local_attention": 5,
        "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
        "rope_parameters": {
            "full_attention": {"rope_type": "default", "rope_theta": 500.0},
            "sliding_attention": {"rope_type": "default", "rope_theta": 20.0},
        },
        "hidden_activation": "silu",
        "classifier_activation": "relu",
        "norm_eps": 0.01,
        **dict.fromkeys(["attention_bias", "mlp_bias", "norm_bias", "classifier_bias"], True),
    },
}
RELATIVE = [name for name in VARIANTS if name.startswith(("deberta", "modernbert"))]


def edited(source, folder, **changes):
    """A copy of a checkpoint with other settings. None removes one."""
    shutil.copytree(source, folder)
    config = json.loads((folder / "config.json").read_text()) | changes
    (folder / "config.json").write_text(
        json.dumps({key: value for key, value in config.items() if value is not None})
    )
    return folder


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    for name, settings in VARIANTS.items():
        write_checkpoint(folder / name, num_labels=3, **settings)
    return folder


@pytest.fixture(scope="module")
def oracle(root):
    return functools.cache(lambda name: Reference(root / name))


@pytest.fixture(scope="module")
def served(root):
    models = {name: root / name for name in VARIANTS}
    with Server(models, "--model_root", root, "--threads", "1") as running:
        assert "kernels are off" not in running.log()
        yield running


def load(server, folder):
    server.models.LoadModel(model_pb2.LoadModelRequest(name=folder.name, source=str(folder)))


def words(count):
    """Text of that many tokens."""
    common = ["the", "good", "film", "was", "not", "cold", "and", "very", "long", "story"]
    return " ".join(random.Random(0).choices(common, k=count))


@pytest.mark.parametrize("model", VARIANTS)
def test_logits_equal_transformers_under_every_replace_function(served, oracle, model):
    check_random_masks(served, oracle(model), model, SINGLE, "UNIT_WORD", masks=3)
    for replace in REPLACES:
        check_random_masks(served, oracle(model), model, PAIR, masks=3, replace=replace)


@pytest.mark.parametrize("model", RELATIVE)
def test_windows_and_distances_span_a_long_removed_middle(served, oracle, model):
    text = words(298)
    tokenized = served.tokenize(text, model=model, unit="UNIT_TOKEN")
    assert len(tokenized.tokens) == 300
    middle = [{"spans": tokenized.units[49:249]}]
    by_replace = []
    for replace in ("REPLACE_ATTENTION_MASK", "REPLACE_SLICE_OUT"):
        reply = served.score(text, middle, model=model, unit="UNIT_TOKEN", replace=replace)
        by_replace.append(logits_of(reply.scores[0].removed))
        expected = oracle(model).logits(text, removed=range(50, 250), replace=replace)
        assert_close(by_replace[-1], expected)
    assert_close(logits_of(reply.prediction), oracle(model).logits(text))
    assert by_replace[0] != pytest.approx(by_replace[1], abs=1e-3)


@pytest.mark.parametrize(
    ("model", "limit"),
    [("xlm-roberta", 512), ("electra", 512), ("deberta", 512), ("modernbert-mean", 8192)],
)
def test_long_inputs_match_and_the_limit_is_the_configs(served, oracle, model, limit):
    text = words(min(limit, 1200) - 2)
    prediction = served.predict(text, model=model).prediction
    assert_close(logits_of(prediction), oracle(model).logits(text))
    error = refusal(served.predict, words(limit - 1), model=model)
    assert error.values["max_tokens"] == str(limit)


def test_every_distance_falls_in_the_bucket_that_deberta_v3_gives_it(served, root):
    folder = write_checkpoint(root / "v3", "deberta-v2", position_buckets=256)
    load(served, folder)
    check_random_masks(served, Reference(folder), "v3", {"text": words(510)}, masks=1)


@pytest.mark.parametrize("model", VARIANTS)
def test_vanilla_gradient_equals_pytorchs(served, oracle, model):
    reply = served.explain(PAIR, model=model, method="METHOD_VANILLA_GRADIENT")
    inputs = dict(oracle(model).encode(**PAIR))
    classifier = oracle(model).model
    vectors = classifier.get_input_embeddings()(inputs.pop("input_ids")).detach().requires_grad_()
    logits = classifier(inputs_embeds=vectors, **inputs).logits[0]
    (gradient,) = torch.autograd.grad(logits.double().softmax(0)[reply.target.index], vectors)
    by_token = (gradient * vectors).sum(2)[0]
    tokenized = served.tokenize(PAIR, model=model)
    expected = [by_token[tokens_of(tokenized, [i])].sum().item() for i in range(len(reply.units))]
    # A model that normalises its word embeddings alone is blind to their size, so there these sums
    # are tiny, and the error is measured against their terms.
    scale = (gradient * vectors).abs().sum(2).max().item()
    assert list(reply.saliences[0].importances) == pytest.approx(expected, abs=2e-5 * scale)


@pytest.mark.parametrize("model", ["deberta-convolution", "deberta", "modernbert-mean"])
def test_every_methods_explanation_has_the_score_that_score_gives_it(served, model):
    for method in explain_pb2.Method.keys()[1:]:
        reply = served.explain(
            SINGLE, model=model, method=method, counts=[1, 2], budget_per_metric=400
        )
        explanations = [{"spans": each.spans} for each in reply.explanations]
        scores = served.score(SINGLE, explanations, model=model).scores
        assert [each.score for each in reply.explanations] == pytest.approx(
            [each.sufficiency for each in scores], abs=1e-5
        ), method


@pytest.mark.parametrize("model", ["deberta-convolution", "deberta", "modernbert-mean"])
def test_whys_sets_get_the_answers_that_score_gives_them(served, model):
    reply = served.why(SINGLE, model=model)
    sets = [{"spans": reply.enough.spans}, {"spans": reply.flip.spans}]
    enough, flip = served.score(SINGLE, sets, model=model).scores
    assert_close(logits_of(reply.enough.prediction), logits_of(enough.kept))
    if reply.flip.found:
        assert_close(logits_of(reply.flip.prediction), logits_of(flip.removed))


def test_modernberts_settings_as_transformers_4_wrote_them_are_read(served, root):
    older = {
        "layer_types": None,
        "rope_parameters": None,
        "global_attn_every_n_layers": 2,
        "global_rope_theta": 300.0,
        "local_rope_theta": 7.0,
        "position_embedding_type": "sans_pos",
    }
    folder = edited(root / "modernbert", root / "older", **older)
    load(served, folder)
    check_random_masks(served, Reference(folder), "older", PAIR, masks=2)
    unchanged = logits_of(served.predict(PAIR, model="modernbert").prediction)
    assert Reference(folder).logits(**PAIR) != pytest.approx(unchanged, abs=0.01)


YARN = {"rope_type": "yarn", "factor": 2.0}


@pytest.mark.parametrize(
    ("model", "key", "value"),
    [
        ("camembert", "position_embedding_type", "relative_key"),
        ("electra", "is_decoder", True),
        ("electra", "embedding_size", 2**40),
        ("deberta", "embedding_size", 16),
        ("deberta", "attention_head_size", 16),
        ("deberta", "pooler_hidden_size", 16),
        ("deberta", "pooler_hidden_act", "mish"),
        ("deberta", "pos_att_type", "c2p|p2p"),
        ("deberta", "pos_att_type", 3),
        ("deberta", "norm_rel_ebd", "batch_norm"),
        ("deberta", "position_buckets", 1),
        ("deberta", "position_buckets", 2000),
        ("deberta", "max_relative_positions", 2**64 - 1),
        ("deberta", "relative_attention", "yes"),
        ("deberta", "conv_kernel_size", 4),
        ("deberta-convolution", "conv_groups", 2),
        ("modernbert", "rope_scaling", YARN),
        ("modernbert", "rope_parameters", {"full_attention": YARN}),
        ("modernbert", "rope_parameters", {"rope_theta": 5.0}),
        ("modernbert", "rope_parameters", {"full_attention": {"rope_theta": 0}}),
        ("modernbert", "layer_types", ["full_attention"]),
        ("modernbert", "layer_types", ["chunked_attention"] * 3),
        ("modernbert", "classifier_pooling", "max"),
        ("modernbert", "head_dim", 4),
        ("modernbert", "num_attention_heads", 32),
        ("modernbert", "local_attention", -1),
        ("modernbert", "is_causal", True),
        ("modernbert", "max_position_embeddings", 10**12),
    ],
)
def test_a_setting_that_pith_cannot_compute_is_refused_by_name(
    served, root, request, model, key, value
):
    folder = edited(root / model, root / f"bad-{abs(hash(request.node.name))}", **{key: value})
    error = refusal(load, served, folder)
    assert error.reason in ("MODEL_UNSUPPORTED", "FILE_MALFORMED")
    assert key in error.message


@pytest.mark.parametrize(
    ("model", "changes"),
    [
        ("electra", {"embedding_size": 2**20}),
        ("deberta", {"position_buckets": -1, "max_relative_positions": 2**20}),
        ("deberta-convolution", {"conv_kernel_size": 63}),
        ("modernbert", {"hidden_size": 2**20, "intermediate_size": 2**20}),
    ],
)
def test_huge_sizes_are_checked_against_the_file_before_any_allocation(
    served, root, model, changes
):
    error = refusal(load, served, edited(root / model, root / f"huge-{model}", **changes))
    assert (error.code, error.reason) == (grpc.StatusCode.DATA_LOSS, "CHECKPOINT_INCONSISTENT")


def test_a_deberta_with_only_a_sentencepiece_file_is_served_and_trained(tmp_path):
    folder = write_checkpoint(tmp_path / "spm", "deberta-v2")
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with (folder / "spm.model").open("wb") as file:
        write_sentencepiece(file, [*PAIR.values(), SINGLE["text"]])
    with Server({"spm": folder}, "--state_dir", tmp_path / "state", "--threads", "1") as server:
        check_random_masks(server, Reference(folder), "spm", PAIR, replace="REPLACE_MASK_TOKEN")
        server.train(**training.request("spm", "tuned", epochs=1))
        published = Reference(tmp_path / "state" / "models" / "tuned" / "1")
        tokens = server.tokenize(PAIR, model="tuned").tokens
    assert [token.id for token in tokens] == published.encode(**PAIR)["input_ids"][0].tolist()


def test_a_bare_space_marker_joins_the_word_after_it(served, oracle):
    text = "I saw 北京 and 上海 today"
    reference = oracle("xlm-roberta")
    pieces = reference.tokenizer.tokenize(text)
    assert pieces.count("▁") == 2
    for unit in ("UNIT_WORD", "UNIT_TOKEN"):
        tokenized = served.tokenize(text, model="xlm-roberta", unit=unit)
        tokens = tokenized.tokens
        assert [token.id for token in tokens] == reference.encode(text)["input_ids"][0].tolist()
        for position, piece in enumerate(pieces, start=1):
            if piece == "▁":
                assert tokens[position].unit_index == tokens[position + 1].unit_index
        spans = tokenized.units
        assert all(span.text.strip() and span.text == text[span.start : span.end] for span in spans)
        assert "".join(span.text for span in spans).replace(" ", "") == text.replace(" ", "")
        check_random_masks(served, reference, "xlm-roberta", {"text": text}, unit, masks=3)
    reply = served.explain(text, model="xlm-roberta", fractions=[0.99])
    assert all(span.text.strip() == span.text != "" for span in reply.explanations[0].spans)
