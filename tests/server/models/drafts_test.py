"""Which models get an int8 draft, and how the server says so."""

import shutil
import subprocess

import pytest
import safetensors.torch

from tests.support.api import model_pb2
from tests.support.server import PATIENCE, Server, server_command


def draft_kernels(server, name):
    return server.models.GetModel(model_pb2.GetModelRequest(name=name)).model.draft_kernels


def checked_draft(source, *flags):
    command = server_command({}, "--check", source, *flags)
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=True)
    return next(line for line in result.stdout.splitlines() if line.startswith("Draft"))


@pytest.fixture(autouse=True)
def best_kernels():
    with open("/proc/cpuinfo") as cpuinfo:
        features = cpuinfo.read().split()
    names = {
        "avx512_vnni": "AVX-512 VNNI",
        "avx_vnni": "AVX-VNNI",
        "avx512bw": "AVX-512",
        "avx2": "AVX2",
    }
    best = next((name for feature, name in names.items() if feature in features), None)
    return best or pytest.skip("Pith has no int8 kernels for this processor")


def test_a_model_has_a_draft_on_the_best_kernels(server, sources, best_kernels):
    assert draft_kernels(server, "sst2") == best_kernels
    assert f"int8 on {best_kernels}, rank correlation" in checked_draft(sources["bert"])


@pytest.mark.parametrize("flag", ["--drafts", "--cpu_kernels"])
def test_a_flag_turns_drafts_off(server, sources, flag):
    assert draft_kernels(server, "bert")
    with Server({"bert": sources["bert"]}, flag, "false") as without:
        assert draft_kernels(without, "bert") == ""
        assert "draft" not in without.log()


def test_a_draft_that_ranks_badly_is_left_off_and_the_model_still_serves(server, sources, tmp_path):
    # The same function in float32, but with one huge channel that int8 rounds the others away for.
    folder = shutil.copytree(sources["bert"], tmp_path / "bert")
    tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    for name, tensor in tensors.items():
        if ".attention.self.value." in name:
            tensor[::16] *= 2**20
        elif name.endswith(".attention.output.dense.weight"):
            tensor[:, ::16] /= 2**20
    safetensors.torch.save_file(tensors, folder / "model.safetensors")

    with Server({"bert": folder}) as outliers:
        assert draft_kernels(outliers, "bert") == ""
        assert "The int8 draft is off" in outliers.log()
        assert "rank correlation with float32" in outliers.log()
        expected = server.predict("A good film", model="bert").prediction
        assert outliers.predict("A good film", model="bert").prediction == expected
    assert checked_draft(folder).split() == ["Draft", "none"]
