"""Where flags come from, the log, and how the server meets signals and a failing device."""

import json
import os
import re
import signal
import subprocess

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.support.api import explain_pb2, model_pb2
from tests.support.paths import BUILD, ROOT
from tests.support.server import (
    PATIENCE,
    Server,
    failed_start,
    refusal,
    server_command,
    wait_until,
)
from tests.support.training import endless

ENDLESS = {"text": "word " * 400, "metrics": [2], "budget_per_metric": 100_000}
Health = health_pb2.HealthCheckResponse


def watch_health(address):
    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    updates = health_pb2_grpc.HealthStub(channel).Watch(
        health_pb2.HealthCheckRequest(), timeout=PATIENCE
    )
    assert next(updates).status == Health.SERVING
    return updates


def test_the_command_line_wins_over_the_environment_which_wins_over_the_file(sources, tmp_path):
    lines = ["\ufeff# Limits", "--max_calls=7", " max_admitted_tokens 9000 ", "--allow_insecure"]
    lines += ["--log_format = json", f"--model=a={sources['bert']}", f"--model b={sources['bert']}"]
    (tmp_path / "flags").write_text("\r\n".join([*lines, "--device=cuda:99"]))
    variables = {"PITH_SERVER_FLAGFILE": str(tmp_path / "flags"), "PITH_SERVER_MAX_CALLS": "8"}
    with Server({}, env=os.environ | variables | {"PITH_SERVER_DEVICE": "tpu"}) as server:
        assert server.metric("pith_max_calls") == 8
        assert server.metric("pith_max_admitted_tokens") == 9000
        assert server.metric("pith_model_info") == 2
        assert server.log().startswith("{")


def test_flags_that_need_each_other_may_come_from_two_places(sources, tmp_path):
    (tmp_path / "flags").write_text("--tls_key=absent")
    models, flags = {"a": sources["bert"]}, ["--flagfile", tmp_path / "flags"]
    assert "requires --tls_cert" in failed_start(models, *flags).stderr
    assert "requires" not in failed_start(models, *flags, "--tls_cert", "absent").stderr


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("--help", "no flag that a file can set"),
        ("--version", "no flag that a file can set"),
        ("--flagfile=more", "no flag that a file can set"),
        ("--max_calls", "has no value"),
        ("--max_calls=0", "not in range"),
    ],
)
def test_a_bad_line_of_the_flag_file_is_explained(sources, tmp_path, line, hint):
    (tmp_path / "flags").write_text(line)
    assert hint in failed_start({"a": sources["bert"]}, "--flagfile", tmp_path / "flags").stderr


def test_every_flag_has_a_variable_and_is_documented(sources):
    usage = subprocess.check_output([BUILD / "bin" / "pith-server", "--help"], text=True)
    flags = set(re.findall(r"^  --(\w+)", usage, re.MULTILINE)) - {"version"}
    assert len(flags) > 30
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert not [flag for flag in flags if f"`--{flag}" not in manual]
    for name, value in [("MAX_CALLS", "none"), ("CALLER_SHARE", "nan"), ("LOG_FORMAT", "xml")]:
        variable = {f"PITH_SERVER_{name}": value}
        assert value in failed_start({"a": sources["bert"]}, env=os.environ | variable).stderr


def test_flags_that_need_each_other_are_checked_whatever_their_source(sources, tmp_path):
    (tmp_path / "pem").touch()
    models, cert = {"a": sources["bert"]}, {"PITH_SERVER_TLS_CERT": str(tmp_path / "pem")}
    assert "requires --tls_key" in failed_start(models, env=os.environ | cert).stderr
    # With both, it gets as far as reading the empty file.
    assert (
        failed_start(models, "--tls_key", tmp_path / "pem", env=os.environ | cert).returncode == 1
    )


def test_a_reply_and_the_log_share_a_request_id(sources):
    request = explain_pb2.ExplainRequest(input={"text": "Cold soup"})
    with Server({"bert": sources["bert"]}, "--log_format", "json") as server:
        reply, call = server.stub.Explain.with_call(request)
        assert dict(call.trailing_metadata())["x-request-id"] == reply.request_id
        assert server.stub.Explain(request, metadata=[("x-request-id", "A-1")]).request_id == "A-1"
        *_, last = server.stream("Cold soup")
        others = [server.predict("Soup"), server.tokenize("Soup"), server.score("Soup", [{}])]
        _, listing = server.models.ListModels.with_call(model_pb2.ListModelsRequest())
        failed = json.loads(server.pith("explain", " ", "--json", code=3).stdout)
        lines = [json.loads(line) for line in server.log().splitlines()]
    assert [(e["request_id"], e["method"], e["code"]) for e in lines if "method" in e] == [
        (reply.request_id, "Explain", "OK"),
        ("A-1", "Explain", "OK"),
        (last.response.request_id, "ExplainStream", "OK"),
        (others[0].request_id, "Predict", "OK"),
        (others[1].request_id, "Tokenize", "OK"),
        (others[2].request_id, "Score", "OK"),
        (dict(listing.trailing_metadata())["x-request-id"], "ListModels", "OK"),
        (failed["error"]["metadata"]["request_id"], "Explain", "INVALID_ARGUMENT"),
    ]
    assert len({line.get("request_id") for line in lines}) == 9


def test_admission_counts_the_tokens_that_a_call_could_need(sources):
    flags = ["--max_admitted_tokens", 402 * 100_001 + 1000, "--caller_share", "1"]
    with Server({"bert": sources["bert"]}, *flags) as server:
        holder = server.start_explain(**ENDLESS)
        wait_until(lambda: server.metric("pith_admitted_tokens") == 402 * 100_001)
        assert server.explain("Cold soup", budget_per_metric=249).explanations
        assert refusal(server.explain, "Cold soup", budget_per_metric=250).reason == "SERVER_BUSY"
        windows = {"text": "word " * 1200, "overflow": "OVERFLOW_WINDOWS"}
        assert refusal(server.predict, windows).reason == "SERVER_BUSY"
        holder.cancel()
        wait_until(lambda: server.metric("pith_admitted_tokens") == 0)


def test_sigterm_turns_health_off_refuses_calls_and_finishes_the_open_one(sources, tmp_path):
    flags = ["--health_listen", "127.0.0.1:0", "--shutdown_seconds", PATIENCE]
    with Server({"bert": sources["bert"]}, "--state_dir", tmp_path, *flags) as server:
        job = server.submit(**endless("bert", "tuned", labels=["negative", "positive", "other"]))
        wait_until(lambda: server.job(job).progress.step > 0)
        health = watch_health(server.health_address)
        call = server.stream(**ENDLESS, time_limit={"seconds": 3})
        next(call)
        server.process.terminate()
        assert next(health).status == Health.NOT_SERVING
        # gRPC itself cancels a call that arrives just as the port closes.
        assert refusal(server.predict, "Soup").code.name in ("UNAVAILABLE", "CANCELLED")
        assert list(call)[-1].done
        assert server.process.wait() == 0
    assert (tmp_path / "jobs" / job.id / "checkpoint.safetensors").exists()


def test_a_call_that_outlasts_the_grace_is_told_to_go_elsewhere(sources):
    with Server({"bert": sources["bert"]}, "--shutdown_seconds", "0.1") as server:
        call = server.start_explain(**ENDLESS)
        wait_until(lambda: server.metric("pith_waiting_tokens") > 0)
        server.process.terminate()
        assert call.code() == grpc.StatusCode.UNAVAILABLE
        assert server.process.wait() == 0


def test_sigterm_while_models_load_exits_with_0(sources):
    command = server_command(dict.fromkeys("abcdefgh", sources["sst2"]))
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGTERM)
        assert (process.wait(PATIENCE), process.stdout.read()) == (0, b"")


@pytest.fixture
def fallible(tmp_path):
    """An environment in which LibTorch throws once, when the file `fault` appears."""
    library = BUILD / "tests" / "server" / "libfailing_device.so"
    return os.environ | {"LD_PRELOAD": str(library), "PITH_FAULT": str(tmp_path / "fault")}


@pytest.fixture
def faulty(sources, fallible):
    with Server(
        {"bert": sources["bert"]}, "--health_listen", "127.0.0.1:0", env=fallible
    ) as server:
        yield server


def test_a_model_is_warmed_up_before_it_serves(sources, fallible, tmp_path):
    # Without Pith's kernels there is no trial pass, so only the warm-up can meet the fault.
    (tmp_path / "fault").write_text("the first pass failed")
    result = failed_start({"bert": sources["bert"]}, "--cpu_kernels", "false", env=fallible)
    assert "the first pass failed" in result.stderr


def test_a_batch_that_runs_out_of_memory_is_split_and_gives_the_same_answer(faulty, tmp_path):
    sets = [{"importances": [1, 2, 3], "count": count} for count in (1, 2)]
    expected = [score.sufficiency for score in faulty.score("Very cold soup", sets).scores]
    (tmp_path / "fault").touch()
    scores = faulty.score("Very cold soup", sets).scores
    assert [score.sufficiency for score in scores] == pytest.approx(expected, abs=1e-6)
    assert faulty.metric("pith_batch_splits_total") == 1


def test_only_a_sticky_error_turns_health_off_and_ends_the_server(faulty, tmp_path):
    health = watch_health(faulty.health_address)
    (tmp_path / "fault").write_text("CUDA error: invalid argument")
    assert refusal(faulty.predict, "Soup").reason == "MODEL_FAILED"
    assert faulty.predict("Soup").prediction.label

    (tmp_path / "fault").write_text("CUDA error: an illegal memory access was encountered")
    error = refusal(faulty.predict, "Soup")
    assert (error.code, error.reason) == (grpc.StatusCode.UNAVAILABLE, "DEVICE_FAILED")
    assert next(health).status == Health.NOT_SERVING
    assert faulty.process.wait(PATIENCE) == 1
    faulty.exit_codes = (1,)
