"""The server's logits equal transformers', whole and under masks."""

import pytest
import torch

from tests.support.checkpoints import REPLACES, Reference, logits_of, write_checkpoint
from tests.support.parity import PAIR, SINGLE, assert_close, check_random_masks
from tests.support.paths import read_examples
from tests.support.server import Server

MODELS = ["sst2", "bert", "distilbert", "roberta"]


@pytest.mark.parametrize("unit", ["UNIT_TOKEN", "UNIT_WORD"])
@pytest.mark.parametrize("text", [SINGLE, PAIR], ids=["single", "pair"])
@pytest.mark.parametrize("model", MODELS)
def test_logits_equal_transformers_under_random_masks(server, reference, model, text, unit):
    check_random_masks(server, reference(model), model, text, unit)


@pytest.mark.parametrize("replace", REPLACES[1:])
@pytest.mark.parametrize("model", MODELS)
def test_the_other_replace_functions_equal_transformers(server, reference, model, replace):
    check_random_masks(server, reference(model), model, PAIR, masks=3, replace=replace)


@pytest.mark.parametrize("model", MODELS)
def test_logits_equal_transformers_on_real_passages(server, reference, model):
    for example in read_examples("boolq/dev.jsonl")[:2]:
        text = {"text": example["text"], "text_pair": example["text_pair"]}
        check_random_masks(server, reference(model), model, text, "UNIT_SENTENCE", masks=2)


@pytest.mark.parametrize("model", MODELS)
def test_a_pair_is_encoded_as_transformers_does_and_separators_are_never_masked(
    server, reference, model
):
    tokenized = server.tokenize(PAIR, model=model, unit="UNIT_TOKEN")
    expected = reference(model).encode(**PAIR)
    assert [token.id for token in tokenized.tokens] == expected["input_ids"][0].tolist()
    if "token_type_ids" in expected:
        assert [token.type_id for token in tokenized.tokens] == expected.token_type_ids[0].tolist()
    for token, segment in zip(tokenized.tokens, expected.sequence_ids(), strict=True):
        assert token.HasField("unit_index") == (segment is not None)
        assert token.span.segment == (segment or 0)


def test_roberta_keeps_the_positions_of_the_tokens_after_a_removed_one(server, reference):
    text = "The soup was cold."
    reply = server.score(text, [{"spans": [{"start": 4, "end": 8}]}], model="roberta")
    removed = logits_of(reply.scores[0].removed)
    assert_close(removed, reference("roberta").logits(text, removed=[2]))
    assert removed != pytest.approx(reference("roberta").logits("The was cold."), abs=1e-3)


@pytest.mark.parametrize("model", ["bert", "roberta"])
def test_the_longest_input_uses_the_last_position(server, reference, model):
    text = " ".join(["good", "bad"] * 255)
    reply = server.predict(text, model=model)
    assert reply.usage.input_tokens == 512
    assert_close(logits_of(reply.prediction), reference(model).logits(text))


def test_other_settings_and_stored_types_match_too(tmp_path):
    variants = {
        "one-layer": {"num_hidden_layers": 1},
        "relu": {"hidden_act": "relu"},
        "gelu-new": {"hidden_act": "gelu_new"},
        "silu": {"hidden_act": "silu"},
        "epsilon": {"layer_norm_eps": 0.05},
        "half": {"dtype": torch.float16},
        "bfloat": {"dtype": torch.bfloat16},
    }
    folders = {
        name: write_checkpoint(tmp_path / name, "bert", **settings)
        for name, settings in variants.items()
    }
    with Server(folders) as server:
        for name, folder in folders.items():
            check_random_masks(server, Reference(folder), name, PAIR, masks=2)
