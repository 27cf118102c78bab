"""Start-up, metrics, and the standard services that operators rely on."""

import socket

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from tests.support.paths import ROOT
from tests.support.server import Server, failed_start, refusal


def test_health_and_reflection_need_no_files(server):
    health = health_pb2_grpc.HealthStub(server.channel)
    for service in ("", "pith.v1.ExplainService"):
        reply = health.Check(health_pb2.HealthCheckRequest(service=service))
        assert reply.status == health_pb2.HealthCheckResponse.SERVING
    database = ProtoReflectionDescriptorDatabase(server.channel)
    services = set(database.get_services())
    assert {"pith.v1.ExplainService", "pith.v1.ModelService", "grpc.health.v1.Health"} <= services
    for symbol in [*services, "google.rpc.ErrorInfo"]:
        assert symbol.startswith(database.FindFileContainingSymbol(symbol).package)
    methods = database.FindFileContainingSymbol("pith.v1.ExplainService").service[0].method
    assert "ExplainStream" in [method.name for method in methods]


def test_metrics_account_for_calls_and_the_budget(sources):
    with Server({"bert": sources["bert"]}) as server:
        small = server.explain("one two three", budget_per_metric=100).usage
        large = server.explain("word " * 30, metrics=[1, 2], budget_per_metric=40).usage
        refusal(server.explain, "", model="secret")
        refusal(server.channel.unary_unary("/pith.v1.ExplainService/Secret"), b"")

        assert server.metric("pith_calls_total", method="Explain", code="OK") == 2
        assert server.metric("pith_calls_total", method="Explain", code="NOT_FOUND") == 1
        assert server.metric("pith_call_duration_seconds_count", method="Explain") == 3
        assert server.metric("pith_call_queue_seconds_count") == 2
        assert server.metric("pith_call_compute_seconds_sum") > 0
        assert server.metric("pith_passes_requested_total", model="bert") == 100 + 2 * 40
        assert server.metric("pith_passes_charged_total") == small.evaluations + large.evaluations
        assert server.metric("pith_passes_spent_total") == small.passes + large.passes
        assert server.metric("pith_searches_total", end="exhausted") == 1
        assert server.metric("pith_searches_total", end="budget") == 1
        assert (
            server.metric("pith_batch_tokens_sum") == small.computed_tokens + large.computed_tokens
        )
        assert (
            server.metric("pith_tokens_skipped_total")
            == small.skipped_tokens + large.skipped_tokens
        )
        assert server.metric("pith_device_memory_bytes", device="cpu") > 1e6
        families = server.scrape()
    assert "secret" not in repr(families).lower()
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert not [f.name for f in families if f.name.startswith("pith_") and f.name not in manual]


def test_the_command_explains_through_the_server(server):
    output = server.pith("explain", "--model", "sst2", "--counts", "1", "It was dreadful").stdout
    assert "NEGATIVE" in output
    assert "It was [dreadful]" in output


@pytest.mark.parametrize("flag", ["--listen", "--metrics_listen"])
def test_a_taken_port_is_an_error(sources, flag):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as holder:
        ports = {"--listen": 0, "--metrics_listen": 0, flag: holder.getsockname()[1]}
        flags = [part for name, port in ports.items() for part in (name, f"127.0.0.1:{port}")]
        assert f"choose another with {flag}" in failed_start({"a": sources["bert"]}, *flags).stderr


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--model", "just-a-name"], "NAME=SOURCE"),
        (["--model", "../up=x"], "letters, digits"),
        (["--model", "a=x"], "twice"),
        (["--head", "b=sigmoid"], "a name from --model"),
        (["--markers", "b"], "a name from --model"),
        (["--listen", "50051"], "HOST:PORT"),
        (["--device", "tpu"], "cuda:N"),
        (["--device", "cuda:99"], "cuda"),
        (["--max_calls", "0"], "max_calls"),
    ],
)
def test_a_bad_flag_is_explained(sources, flags, hint):
    assert hint in failed_start({"a": sources["bert"]}, *flags).stderr.replace("CUDA", "cuda")
