"""Which checkpoints load, and how they are listed and described."""

import json
import shutil

import grpc
import pytest
import safetensors.torch
import transformers

from tests.support.api import common_pb2, model_pb2
from tests.support.checkpoints import logits_of, write_checkpoint
from tests.support.server import Server, failed_start, refusal


@pytest.fixture
def bert(sources, tmp_path):
    """A copy of the small BERT, for a test to damage."""
    return shutil.copytree(sources["bert"], tmp_path / "bert")


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text()) | changes
    kept = {key: value for key, value in config.items() if value is not None}
    (folder / "config.json").write_text(json.dumps(kept))


def edit_tensors(folder, edit):
    tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    safetensors.torch.save_file(edit(tensors), folder / "model.safetensors")


def test_models_are_listed_in_pages(server, sources):
    names, token = [], ""
    for _ in range(3):
        page = server.models.ListModels(model_pb2.ListModelsRequest(page_size=3, page_token=token))
        names += [model.name for model in page.models]
        token = page.next_page_token
    assert (names, token) == (sorted(sources), "")
    for bad in ({"page_size": -1}, {"page_token": "bert"}):
        failed = refusal(server.models.ListModels, model_pb2.ListModelsRequest(**bad))
        assert failed.reason == "INVALID_PAGE"


def test_a_model_is_described(server, reference):
    model = server.models.GetModel(model_pb2.GetModelRequest(name="sst2")).model
    assert (model.family, model.head) == ("distilbert", common_pb2.HEAD_SOFTMAX)
    assert (list(model.labels), model.max_tokens) == (["NEGATIVE", "POSITIVE"], 512)
    assert model.parameters == reference("sst2").model.num_parameters()
    assert server.predict("ok", model="sst2", model_version=model.version).prediction.label
    missing = refusal(server.models.GetModel, model_pb2.GetModelRequest(name="nope"))
    assert missing.code == grpc.StatusCode.NOT_FOUND


def test_a_head_can_be_overridden(sources):
    with Server({"raw": sources["reranker"]}, "--head", "raw=regression") as server:
        assert server.predict("Cold soup").prediction.probability == -2
    assert "always 1" in failed_start({"a": sources["reranker"]}, "--head", "a=softmax").stderr


def test_old_tensor_names_and_a_config_without_labels_load(bert, server):
    def rename(tensors):
        return {
            name.replace("LayerNorm.weight", "LayerNorm.gamma").replace(
                "LayerNorm.bias", "LayerNorm.beta"
            ): tensor
            for name, tensor in tensors.items()
        }

    edit_tensors(bert, rename)
    edit_config(bert, id2label=None, label2id=None)
    with Server({"old": bert}) as old:
        prediction = old.predict("Cold soup").prediction
    assert logits_of(prediction) == logits_of(server.predict("Cold soup", model="bert").prediction)
    assert prediction.classes[2].label == "LABEL_2"


def test_labels_that_share_a_name_can_each_be_the_target(bert):
    edit_config(bert, id2label={"0": "x", "1": "x", "2": "y"})
    with Server({"twins": bert}) as server:
        assert server.explain("Cold soup", target_label="x_1").target.index == 1


@pytest.mark.parametrize(
    "kind",
    [
        transformers.AutoModel,
        transformers.AutoModelForMaskedLM,
        transformers.AutoModelForTokenClassification,
        transformers.AutoModelForMultipleChoice,
    ],
)
def test_a_checkpoint_without_a_classifier_head_is_refused(tmp_path, kind):
    error = failed_start({"base": write_checkpoint(tmp_path, "bert", kind)}).stderr
    assert "no head" in error
    assert "Train it" in error


@pytest.mark.parametrize(
    ("changes", "hint"),
    [
        (
            {"model_type": "gpt2"},
            "bert, distilbert, roberta, xlm-roberta, camembert, electra, deberta-v2, modernbert, "
            "llama, qwen2, qwen3.",
        ),
        ({"model_type": None}, "bert, distilbert, roberta"),
        ({"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ({"hidden_act": "mish"}, "gelu"),
        ({"hidden_size": "wide"}, "hidden_size"),
        ({"num_attention_heads": 5}, "multiple"),
        ({"num_hidden_layers": 4}, "lacks bert.encoder.layer.3"),
        ({"vocab_size": 2**24}, "shape"),
        ({"id2label": {"0": "only"}}, "3 outputs"),
        ({"problem_type": "ranking"}, "problem_type"),
    ],
)
def test_a_config_that_cannot_be_served_is_refused_with_the_cause(bert, changes, hint):
    edit_config(bert, **changes)
    assert hint in failed_start({"bad": bert}).stderr


def test_damaged_weights_are_refused_with_the_cause(bert):
    edit_tensors(bert, lambda found: found | {"classifier.bias": found["classifier.bias"] / 0})
    assert "infinite values in classifier.bias" in failed_start({"bad": bert}).stderr
    weights = bert / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1000])
    assert "model.safetensors" in failed_start({"bad": bert}).stderr


def test_input_that_the_model_has_no_embedding_for_is_refused(tmp_path):
    folder = write_checkpoint(tmp_path, "bert", vocab_size=2000)
    with Server({"narrow": folder}) as server:
        assert refusal(server.predict, "charming").reason == "TOKENIZER_MISMATCH"
        assert server.predict("a").prediction.label
