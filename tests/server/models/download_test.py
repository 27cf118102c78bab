"""A download from the Hub must hold up neither the server's stop nor its threads."""

import os

import grpc
import pytest

from tests.core.hub.fake_hub import REPO, FakeHub
from tests.core.hub.fetching import answer, cut_after
from tests.support.api import model_pb2
from tests.support.server import PATIENCE, Server, refusal, wait_until
from tests.support.small_models import files_of, write_small
from tests.support.training import request


@pytest.fixture(params=["stalled", "rate-limited"])
def stuck(request, tmp_path):
    """A server, and a Hub on which its downloads would take longer than any test waits."""
    with FakeHub() as hub:
        hub.publish(files_of(write_small(tmp_path / "model", "bert")))
        if request.param == "stalled":
            hub.inject(cut_after(1000, hold=hub.closing), host="storage")
        else:
            hub.inject(answer(429, {"RateLimit": '"resolvers";r=0;t=500'}), host="storage")
        environment = {"HOME": str(tmp_path), "HF_ENDPOINT": hub.url, "PATH": os.defpath}
        environment["HF_HUB_DOWNLOAD_TIMEOUT"] = "1000"
        flags = ["--state_dir", tmp_path / "state", "--shutdown_seconds", "1000"]
        with Server({}, *flags, env=environment) as server:
            yield server, hub


def test_downloads_end_when_the_server_stops(stuck):
    server, hub = stuck
    load = server.models.LoadModel.future(model_pb2.LoadModelRequest(name="m", source=REPO))
    wait_until(lambda: hub.seen(host="storage"))
    server.submit(**request(REPO, "other"))
    wait_until(lambda: "Waiting for the download" in server.log())
    server.process.terminate()
    assert server.process.wait(PATIENCE) == 0
    error = refusal(load.result)
    assert (error.code, error.reason) == (grpc.StatusCode.UNAVAILABLE, "SERVER_STOPPING")


def test_a_download_ends_when_its_caller_gives_up(stuck):
    server, hub = stuck
    load = server.models.LoadModel.future(model_pb2.LoadModelRequest(name="m", source=REPO))
    wait_until(lambda: hub.seen(host="storage"))
    load.cancel()
    wait_until(lambda: server.metric("pith_calls_total", method="LoadModel", code="CANCELLED"))
