"""Callers who hold on to the server without using it."""

import contextlib
import queue
import secrets

import grpc
import pytest

from tests.support.api import explain_pb2, model_pb2, train_pb2
from tests.support.server import PATIENCE, Server, refusal, wait_until

KEYS = {"explain": secrets.token_hex(16), "manage": secrets.token_hex(16)}
REFLECTION = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"


def key(right):
    return [("authorization", f"Bearer {KEYS[right]}")]


@pytest.fixture
def start(sources, tmp_path):
    (tmp_path / "keys").write_text("".join(f"{right} {right} {k}\n" for right, k in KEYS.items()))
    flags = ["--keys_file", tmp_path / "keys", "--state_dir", tmp_path / "state"]
    return lambda *more: Server({"bert": sources["bert"]}, *flags, *more)


@contextlib.contextmanager
def idle_streams(server, path, right, count, first=()):
    """Calls that send `first`, and then nothing."""
    never = queue.SimpleQueue()

    def messages():
        yield from first
        never.get()

    method = server.channel.stream_stream(path)
    calls = [method(messages(), metadata=key(right)) for _ in range(count)]
    try:
        yield calls
    finally:
        for call in calls:
            call.cancel()
            never.put(None)


@pytest.mark.parametrize("path", [REFLECTION, "/pith.v1.ModelService/ListModels"])
def test_idle_streams_count_against_their_caller_alone(start, path):
    with (
        start("--idle_seconds", "1000") as server,
        idle_streams(server, path, "explain", 300) as calls,
    ):
        wait_until(lambda: sum(call.done() for call in calls) == 300 - 64)
        listing = model_pb2.ListModelsRequest()
        assert (
            refusal(server.models.ListModels, listing, metadata=key("explain")).reason
            == "SERVER_BUSY"
        )
        assert server.models.ListModels(listing, metadata=key("manage")).models
        assert not server.trainer.ListJobs(train_pb2.ListJobsRequest(), metadata=key("manage")).jobs


def test_every_kind_of_idle_stream_times_out(start):
    part = train_pb2.UploadDatasetRequest(examples=[{"input": {"text": "a"}, "label": "b"}])
    with start("--idle_seconds", "0.5") as server:
        for path, right, first in [
            (REFLECTION, "explain", []),
            (REFLECTION, "explain", [b"\x3a\x00"]),  # list_services
            ("/pith.v1.ExplainService/Predict", "explain", []),
            ("/pith.v1.ExplainService/ExplainStream", "explain", []),
            ("/pith.v1.ModelService/ListModels", "explain", []),
            ("/pith.v1.TrainService/WatchJob", "manage", []),
            ("/pith.v1.TrainService/UploadDataset", "manage", [part.SerializeToString()]),
        ]:
            with idle_streams(server, path, right, 1, first) as (call,):
                assert refusal(list, call).code == grpc.StatusCode.CANCELLED
        wait_until(
            lambda: server.metric("pith_open_calls") == server.metric("pith_admitted_bytes") == 0
        )


def test_large_requests_without_a_key_are_not_buffered(start):
    request = explain_pb2.PredictRequest(input={"text": "a" * 15_000_000}).SerializeToString()
    with start() as server:
        predict = server.channel.unary_unary("/pith.v1.ExplainService/Predict")

        def flood():
            calls = [predict.future(request, timeout=PATIENCE) for _ in range(60)]
            assert {refusal(call.result).reason for call in calls} == {"KEY_REQUIRED"}

        assert server.peak_of(flood) < 60_000_000
