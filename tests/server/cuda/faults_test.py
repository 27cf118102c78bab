"""The server's device memory and a lost device, over the stand-in runtime."""

import concurrent.futures
import subprocess

import grpc
import pytest

from tests.support import training
from tests.support.api import model_pb2, train_pb2
from tests.support.checkpoints import write_checkpoint
from tests.support.server import PATIENCE, failed_start, refusal, server_command, wait_until
from tests.support.stand_in import BOTH_OPTIONS, cuda_server, needs_stand_in, stand_in

pytestmark = needs_stand_in

ENDLESS = {"text": "word " * 200, "metrics": [2], "budget_per_metric": 100_000}
MEBIBYTE = 1 << 20


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Over 60 MB in float16."""
    folder = tmp_path_factory.mktemp("models") / "large"
    return write_checkpoint(folder, "bert", hidden_size=1024, num_hidden_layers=1)


def load(server, name, folder):
    request = model_pb2.LoadModelRequest(name=name, source=str(folder))
    return server.models.LoadModel(request, timeout=PATIENCE)


def unload(server, name):
    server.models.UnloadModel(model_pb2.UnloadModelRequest(name=name), timeout=PATIENCE)


@pytest.mark.parametrize("flags", [[], BOTH_OPTIONS], ids=["default", "graphs"])
def test_unloading_gives_the_memory_back_whichever_thread_loads(large, flags):
    with cuda_server({}, "--model_root", large.parent, "--streams", "1", *flags) as server:

        def use(name):
            load(server, name, large)
            server.explain("Cold soup", model=name, method="METHOD_VANILLA_GRADIENT")

        use("first")
        loaded = server.gpu.device_bytes
        unload(server, "first")
        # The weights, and the gradients' copy of them. cuBLAS's workspaces stay.
        weights = (large / "model.safetensors").stat().st_size
        wait_until(lambda: server.gpu.device_bytes <= loaded - 1.5 * weights)
        idle = server.gpu.device_bytes

        names = ["a", "b", "c", "d"]
        with concurrent.futures.ThreadPoolExecutor() as threads:
            list(threads.map(use, names))
            list(threads.map(lambda name: unload(server, name), names))
        # Graphs that exist at the same time have streams, and so workspaces, of their own.
        workspaces = 3 * 34 * MEBIBYTE if flags else 0
        wait_until(lambda: server.gpu.device_bytes <= idle + workspaces)


def test_a_model_in_use_gives_its_memory_back_when_its_last_call_ends(large):
    with cuda_server({"large": large}) as server:
        call = server.start_explain(**ENDLESS)
        wait_until(lambda: server.metric("pith_batch_tokens_count") > 0)
        unload(server, "large")
        assert not call.done()
        held = server.gpu.device_bytes
        call.cancel()
        wait_until(lambda: server.gpu.device_bytes < held - 60 * MEBIBYTE)


@pytest.fixture
def crowded(large, tmp_path):
    """A server with one model, an empty allocator's cache, and too little room for its copy."""
    flags = ["--model_root", large.parent, "--state_dir", tmp_path]
    with cuda_server({"large": large}, *flags) as server:
        load(server, "other", large)
        unload(server, "other")
        server.gpu.memory_limit = server.gpu.device_bytes + 25 * MEBIBYTE
        yield server
        assert server.predict("Cold soup").prediction.label


def test_a_model_that_does_not_fit_is_refused_and_leaves_nothing(crowded, large):
    held = crowded.gpu.device_bytes
    assert refusal(load, crowded, "other", large).reason == "OUT_OF_MEMORY"
    assert crowded.gpu.device_bytes == held


def test_a_batch_that_does_not_fit_is_split(crowded):
    assert crowded.explain(**ENDLESS | {"budget_per_metric": 200}).explanations
    assert crowded.metric("pith_batch_splits_total") > 0


def test_gradients_that_do_not_fit_are_refused_until_there_is_room(crowded):
    error = refusal(crowded.explain, "Cold soup", method="METHOD_VANILLA_GRADIENT")
    assert (error.code, error.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "OUT_OF_MEMORY")
    crowded.gpu.memory_limit = 0
    assert crowded.explain("Cold soup", method="METHOD_VANILLA_GRADIENT").explanations


def test_a_job_that_does_not_fit_fails_alone(crowded):
    job = crowded.submit(**training.request("large", "tuned"))
    assert crowded.finish(job, train_pb2.JOB_STATE_FAILED).error.reason == "OUT_OF_MEMORY"


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        ([], "METHOD_PARALLEL_LOCAL_SEARCH"),
        (BOTH_OPTIONS, "METHOD_PARALLEL_LOCAL_SEARCH"),
        ([], "METHOD_GRADIENT_SEARCH"),
    ],
)
def test_a_device_lost_during_calls_fails_them_and_the_server_drains(families, flags, method):
    with cuda_server({"bert": families["bert"]}, *flags) as server:
        calls = [server.start_explain(**ENDLESS, method=method) for _ in range(3)]
        wait_until(lambda: server.metric("pith_open_calls") == 3)
        server.gpu.lose(after_calls=100)
        for call in calls:
            error = refusal(call.result)
            assert (error.code, error.reason) == (grpc.StatusCode.UNAVAILABLE, "DEVICE_FAILED")
        assert server.process.wait(PATIENCE) == 1
        assert "Stopping." in server.log()
        server.exit_codes = (1,)


def test_a_job_that_loses_its_device_is_finished_after_a_restart(families, tmp_path):
    start = ({"bert": families["bert"]}, "--state_dir", tmp_path)
    with cuda_server(*start) as server:
        job = server.submit(**training.request("bert", "tuned", epochs=10))
        server.gpu.lose(after_calls=20_000)
        assert server.process.wait(PATIENCE) == 1
        assert "Stopping." in server.log()
        server.exit_codes = (1,)
    with cuda_server(*start) as server:
        assert server.finish(job).model_version


@pytest.mark.parametrize("check", [False, True], ids=["serve", "check"])
def test_a_device_lost_while_a_model_loads_gives_exit_code_1(families, check):
    bert = families["bert"]
    flags = ["--check", bert] if check else ["--model", f"bert={bert}"]
    command = server_command({}, "--device", "cuda", *flags)
    with stand_in(lost_from_call=300) as (_, environment):
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1, result.stderr
    assert "The device is lost" in result.stderr


def test_a_card_that_is_not_there_is_named(families):
    with stand_in() as (_, environment):
        result = failed_start({"bert": families["bert"]}, "--device", "cuda:2", env=environment)
    assert "There is no cuda:2. Choose from cuda:0 to cuda:1." in result.stderr
