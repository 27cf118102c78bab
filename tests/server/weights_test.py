"""Every form in which a folder can hold its weights, sound and damaged, and `--check`."""

import json
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import zipfile

import grpc
import pytest
import safetensors.torch
import torch

from tests.support.api import model_pb2
from tests.support.checkpoints import Reference, logits_of, write_checkpoint
from tests.support.parity import PAIR, assert_close, check_random_masks
from tests.support.paths import BUILD
from tests.support.server import PATIENCE, Server, refusal

BIN, SAFE = "pytorch_model.bin", "model.safetensors"


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    write_checkpoint(folder / "plain", "bert", num_labels=3)
    return folder


@pytest.fixture(scope="module")
def served(root):
    flags = ["--model_root", root, "--state_dir", root / "state", "--threads", "1"]
    with Server({"plain": root / "plain"}, *flags) as running:
        yield running


@pytest.fixture
def state(root):
    return safetensors.torch.load_file(root / "plain" / SAFE)


@pytest.fixture
def bare(root, request):
    """A new folder with all of the model but its weights."""
    folder = root / re.sub(r"\W", "", request.node.name)[-60:].lstrip("_")
    return shutil.copytree(root / "plain", folder, ignore=shutil.ignore_patterns(SAFE))


def load(server, folder):
    request = model_pb2.LoadModelRequest(name="subject", source=str(folder))
    return server.models.LoadModel(request).model


def save_zip(state, folder, name=BIN):
    torch.save(state, folder / name)
    return name


def save_stream(state, folder):
    torch.save(state, folder / BIN, _use_new_zipfile_serialization=False)
    return BIN


def save_safetensors(state, folder, name=SAFE):
    safetensors.torch.save_file(state, folder / name, {"format": "pt"})
    return name


def in_shards(save, whole):
    def save_shards(state, folder):
        stem, extension = whole.split(".")
        names = [f"{stem}-0000{i}-of-00003.{extension}" for i in (1, 2, 3)]
        places = {key: names[i % 3] for i, key in enumerate(state)}
        for name in names:
            save({key: state[key] for key in state if places[key] == name}, folder, name)
        index = {"metadata": {}, "weight_map": places}
        (folder / f"{whole}.index.json").write_text(json.dumps(index))
        return names[1]

    return save_shards


# Each returns the name of a file of tensors.
FORMS = {
    "safetensors": save_safetensors,
    "zip": save_zip,
    "stream": save_stream,
    "shards": in_shards(save_safetensors, SAFE),
    "pickledshards": in_shards(save_zip, BIN),
}


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_and_precision_equals_transformers(served, state, bare, form, dtype):
    FORMS[form]({key: value.to(getattr(torch, dtype)) for key, value in state.items()}, bare)
    load(served, bare)
    check_random_masks(served, Reference(bare), "subject", PAIR, masks=1)


def test_shards_that_transformers_writes_load_and_train(served, root, bare):
    reference = Reference(root / "plain")
    reference.model.save_pretrained(bare, max_shard_size="40KB")
    assert len(list(bare.glob("*.safetensors"))) > 2
    load(served, bare)
    check_random_masks(served, reference, "subject", PAIR, masks=1)

    examples = [{"input": {"text": "soup"}, "label": f"LABEL_{i % 3}"} for i in range(12)]
    served.train(base_model="subject", output_model="tuned", train_examples=examples, epochs=1)
    published = root / "state" / "models" / "tuned" / "1"
    assert [path.name for path in published.glob("model*")] == [SAFE]
    check_random_masks(served, Reference(published), "tuned", PAIR, masks=1)


@pytest.mark.parametrize("save", [save_zip, save_stream])
def test_parameters_and_views_of_larger_storages_are_read(served, root, state, bare, save):
    def disguised(tensor):
        if tensor.dim() == 2:
            return torch.nn.Parameter(tensor.T.contiguous().T)
        return torch.stack([-tensor, tensor], 1)[:, 1]

    extras = {"bert.embeddings.position_ids": torch.arange(512).expand(1, -1), "step": 7}
    save({key: disguised(value) for key, value in state.items()} | extras, bare)
    load(served, bare)
    check_random_masks(served, Reference(root / "plain"), "subject", PAIR, masks=1)


def test_an_old_folder_with_a_vocabulary_a_pickle_and_no_labels_loads(served, root, state, bare):
    reference = Reference(root / "plain")
    vocabulary = reference.tokenizer.get_vocab()
    (bare / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)) + "\n")
    for path in bare.glob("tokenizer*"):
        path.unlink()
    config = json.loads((bare / "config.json").read_text())
    for key in ("id2label", "label2id", "architectures"):
        del config[key]
    (bare / "config.json").write_text(json.dumps(config))
    old = {"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"}
    renamed = {re.sub(r"LayerNorm\.\w+", lambda m: old[m[0]], k): v for k, v in state.items()}
    save_stream(renamed, bare)

    assert list(load(served, bare).labels) == ["LABEL_0", "LABEL_1", "LABEL_2"]
    prediction = served.predict(PAIR, model="subject").prediction
    assert_close(logits_of(prediction), reference.logits(**PAIR))


@pytest.mark.parametrize("save", [save_zip, save_stream])
def test_pickled_code_is_named_and_never_run(served, state, bare, save):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(bare / "ran"),)

    save(state | {"extra": MakesAFolder()}, bare)
    error = refusal(load, served, bare)
    assert error.reason == "WEIGHTS_FORMAT_UNSUPPORTED"
    assert "posix.mkdir" in error.message
    assert not (bare / "ran").exists()


def test_the_conversion_that_an_error_names_works(served, root, state, bare):
    save_zip(state, bare, "stored.zip")
    with (
        zipfile.ZipFile(bare / "stored.zip") as stored,
        zipfile.ZipFile(bare / BIN, "w", zipfile.ZIP_DEFLATED) as compressed,
    ):
        for name in stored.namelist():
            compressed.writestr(name, stored.read(name))
    [code] = re.findall(r'python -c "(.*)"', refusal(load, served, bare).message)
    subprocess.run([sys.executable, "-c", code], cwd=bare, check=True)
    load(served, bare)
    check_random_masks(served, Reference(root / "plain"), "subject", PAIR, masks=1)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_cut_anywhere_is_refused_by_name(served, state, bare, form):
    path = bare / FORMS[form](state, bare)
    size = path.stat().st_size
    for length in sorted([0, 3, 20, 900, size - 1, *random.Random(0).sample(range(size), 8)])[::-1]:
        os.truncate(path, length)
        error = refusal(load, served, bare)
        assert error.code == grpc.StatusCode.DATA_LOSS, error.message
        assert path.name in error.message


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fault", ["missing", "shape", "nan"])
def test_weights_that_contradict_the_config_are_refused_by_name(served, state, bare, form, fault):
    key = "bert.encoder.layer.1.output.dense.weight"
    wrong = {"shape": state[key][:5].clone(), "nan": state[key] * torch.nan}
    state[key if fault != "missing" else "other"] = wrong.get(fault, state.pop(key))
    FORMS[form](state, bare)
    error = refusal(load, served, bare)
    assert error.reason == "CHECKPOINT_INCONSISTENT"
    assert "layer.1.output.dense.weight" in error.message
    assert any(path.name in error.message for path in bare.glob("*model*"))


def test_a_flipped_bit_in_a_zip_archive_fails_its_checksum(served, state, bare):
    path = bare / save_zip(state, bare)
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)
    assert "checksum" in refusal(load, served, bare).message


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (lambda state: {"state_dict": state, "epoch": 3}, "state_dict"),
        (lambda state: list(state.values()), "no dict of tensors"),
        (lambda state: torch.nn.Linear(2, 2), "torch.nn.modules.linear.Linear"),
        (lambda state: state | {"huge": torch.ones(1).expand(2**20, 2**20)}, "times its size"),
    ],
)
def test_a_pickle_of_something_else_is_refused_with_the_cause(served, state, bare, contents, cause):
    save_zip(contents(state), bare)
    message = refusal(load, served, bare).message
    assert BIN in message
    assert cause in message


def test_a_pickle_that_torch_did_not_write_is_refused(served, bare):
    (bare / BIN).write_bytes(pickle.dumps({"a": 1}))
    assert "torch.save()" in refusal(load, served, bare).message


@pytest.mark.parametrize(
    "shard", ["../plain/model.safetensors", "absent.safetensors", "config.json"]
)
def test_an_index_may_name_only_shards_beside_it(served, state, bare, shard):
    index = {"weight_map": dict.fromkeys(state, shard)}
    (bare / f"{SAFE}.index.json").write_text(json.dumps(index))
    error = refusal(load, served, bare)
    assert error.reason in ("FILE_MALFORMED", "MODEL_FILE_MISSING")
    assert shard in error.message


def test_shards_from_different_saves_are_refused(served, state, bare):
    second = FORMS["shards"](state, bare)
    shutil.copy(bare / second.replace("2-of", "1-of"), bare / second)
    error = refusal(load, served, bare)
    assert error.reason == "CHECKPOINT_INCONSISTENT"
    assert second in error.message


def check(source):
    command = [BUILD / "bin" / "pith-server", "--device", "cpu", "--check", source]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_check_prints_what_it_found_and_one_passs_logits(state, bare):
    FORMS["pickledshards"]({key: value.half() for key, value in state.items()}, bare)
    result = check(bare)
    assert result.returncode == 0, result.stderr
    found = {line[:12].strip(): line[12:] for line in result.stdout.splitlines()}
    reference = Reference(bare)
    assert found["Family"] == "bert"
    assert int(found["Parameters"]) == reference.model.num_parameters()
    assert re.search("3 shards.*F16", found["Weights"])
    expected = reference.logits(found["Sample"].strip('"'))
    assert_close([float(logit) for logit in found["Logits"].split()], expected)


@pytest.mark.parametrize(
    ("changes", "remedy"),
    [({"model_type": "gpt2"}, "modernbert"), ({}, "Train")],
)
def test_check_says_why_a_model_cannot_be_served(state, bare, changes, remedy):
    config = json.loads((bare / "config.json").read_text())
    (bare / "config.json").write_text(json.dumps(config | changes))
    save_safetensors({k: v for k, v in state.items() if "classifier" not in k}, bare)
    result = check(bare)
    assert (result.returncode, result.stdout) == (1, "")
    assert remedy in result.stderr
