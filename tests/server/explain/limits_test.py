"""Long inputs, memory and deadlines: no call may stall, starve or crash the server."""

import os
import random

import grpc
import pytest

from tests.support.api import explain_pb2
from tests.support.checkpoints import write_checkpoint
from tests.support.server import PATIENCE, Server, refusal, wait_until

MB = 10**6
WORDS = ["the", "good", "film", "was", "not", "cold", "and", "very", "long", "story"]
METHODS = [name for name in explain_pb2.Method.keys()[1:] if "EXHAUSTIVE" not in name]
AT_ONCE = {"nanos": 1}


def words(count):
    return " ".join(random.Random(0).choices(WORDS, k=count))


def windowed(count, **fields):
    return {"text": words(count), "overflow": "OVERFLOW_WINDOWS", **fields}


@pytest.fixture(scope="module")
def long_model(tmp_path_factory):
    """It has 8,192 positions, and costs almost nothing."""
    folder = tmp_path_factory.mktemp("long")
    return {
        "long": write_checkpoint(folder, "modernbert", num_hidden_layers=2, num_attention_heads=2)
    }


@pytest.fixture(scope="module")
def long(long_model):
    with Server(long_model, "--threads", "1") as server:
        yield server


@pytest.mark.parametrize("method", METHODS)
def test_past_its_limit_a_long_input_gets_the_least_work_that_answers(long, method):
    replies = []
    fields = {"method": method, "budget_per_metric": 100, "time_limit": AT_ONCE}
    assert long.peak_of(lambda: replies.append(long.explain(words(8000), **fields))) < 60 * MB
    (reply,) = replies
    assert len(reply.explanations) == 4
    # Integrated Gradients needs both ends of its path.
    gradients = 2 if "INTEGRATED" in method else 1
    assert reply.usage.backward_passes <= gradients
    assert reply.usage.passes - 2 * reply.usage.backward_passes <= 2 * 4 + 1


@pytest.mark.parametrize("kernels", ["true", "false"])
def test_a_gradients_memory_is_linear_in_the_tokens(long_model, kernels):
    # Otherwise glibc keeps a share of the freed blocks that differs from run to run.
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": str(MB)}
    with Server(long_model, "--threads", "1", "--cpu_kernels", kernels, env=env) as server:
        server.explain(words(600), method="METHOD_VANILLA_GRADIENT")
        peak = server.peak_of(lambda: server.explain(words(6000), method="METHOD_VANILLA_GRADIENT"))
    # One layer's scores for every pair of tokens would take 288 MB.
    assert peak < 200 * MB


@pytest.mark.parametrize("family", ["modernbert", "deberta-v2"])
def test_a_long_rows_gradients_are_the_same_in_blocks_on_libtorch(tmp_path, family):
    model = {"m": write_checkpoint(tmp_path, family, max_position_embeddings=1024)}

    def importances(kernels):
        with Server(model, "--cpu_kernels", kernels) as server:
            # In the embeddings, in attention, and in the mask.
            return [
                list(server.explain(words(700), method=method, **fields).saliences[0].importances)
                for method, fields in [
                    ("METHOD_INTEGRATED_GRADIENTS", {"budget_per_metric": 10}),
                    ("METHOD_FADED_GRADIENT", {}),
                ]
            ]

    for own, libtorchs in zip(importances("true"), importances("false"), strict=True):
        assert libtorchs == pytest.approx(own, abs=1e-3 * max(map(abs, own)))


def test_overlapping_spans_select_the_units_that_they_touch(long):
    text = words(300)
    units = long.tokenize(text).units
    generator = random.Random(1)
    for count in (1, 3, 30):
        starts = [generator.choice(units).start for _ in range(count)]
        spans = [{"start": a, "end": min(a + generator.randint(1, 80), len(text))} for a in starts]
        touched = [
            index
            for index, unit in enumerate(units)
            if any(span["start"] < unit.end and unit.start < span["end"] for span in spans)
        ]
        assert long.score(text, [{"spans": spans}]).scores[0].unit_indexes == touched


def test_the_most_spans_on_the_longest_text_are_scored(long):
    text = words(8000)
    everything = {"spans": [{"start": 0, "end": len(text)}] * 10_000}
    scores = long.score(text, [everything] * 80, metrics=["METRIC_SUFFICIENCY"]).scores
    assert [(len(score.unit_indexes), score.sufficiency) for score in scores] == [(8000, 0)] * 80


def test_a_faulty_request_is_refused_before_any_window_runs(long):
    text = windowed(2000, max_tokens=100)
    before = long.metric("pith_tokens_computed_total")
    many = explain_pb2.ScoreRequest(input=text).SerializeToString()
    many += explain_pb2.ScoreRequest(explanations=[{}]).SerializeToString() * 2_000_000
    score = long.channel.unary_unary("/pith.v1.ExplainService/Score")
    assert refusal(score, many).reason == "TOO_MANY_ITEMS"
    assert refusal(long.explain, text, fractions=[2]).reason == "INVALID_LEVEL"
    assert refusal(long.why, text, budget=10**6).reason == "VALUE_OUT_OF_RANGE"
    assert refusal(long.predict, text, threshold=2).reason == "VALUE_OUT_OF_RANGE"
    assert long.metric("pith_tokens_computed_total") == before


def test_memory_is_admitted_and_given_back(long_model):
    endless = {"text": words(8000), "budget_per_metric": 20_000, "method": "METHOD_RANDOM_SEARCH"}
    flags = ["--max_admitted_bytes", 200 * MB, "--caller_share", "1"]
    with Server(long_model, *flags) as server:
        first = server.start_explain(**endless, timeout=None)
        wait_until(lambda: server.metric("pith_waiting_tokens") > 0)
        assert 100 * MB < server.metric("pith_admitted_bytes") < 200 * MB
        busy = refusal(server.explain, **endless)
        assert (busy.reason, busy.values["max_admitted_bytes"]) == ("SERVER_BUSY", str(200 * MB))
        never = refusal(server.explain, **endless | {"budget_per_metric": 100_000})
        assert (never.code, never.reason) == (grpc.StatusCode.RESOURCE_EXHAUSTED, "OUT_OF_MEMORY")
        assert server.predict("A small call").prediction.label
        first.cancel()
        wait_until(lambda: server.metric("pith_admitted_bytes") == 0)


def test_calls_that_exhaust_the_address_space_fail_alone(long_model):
    request = explain_pb2.PredictRequest(input=windowed(200_000, max_tokens=500))
    with Server(long_model, "--threads", "1") as server:
        server.predict("Threads start, and take their memory.")
        with server.address_space(spare_bytes=100 * MB):
            calls = [server.stub.Predict.future(request, timeout=PATIENCE) for _ in range(40)]
            reasons = {refusal(call.result).reason for call in calls if call.exception()}
        assert reasons == {"OUT_OF_MEMORY"}
        assert server.predict("Still here").prediction.label
        wait_until(lambda: server.metric("pith_admitted_bytes") == 0)


def test_a_burst_of_calls_while_no_thread_can_start_leaves_none_behind(long_model):
    request = explain_pb2.TokenizeRequest(input={"text": "A good story"})
    with Server(long_model, "--threads", "1") as server:
        server.predict("Threads start, and take their memory.")
        for _ in range(8):
            server.tokenize("So do those that read requests.")
        # Less than a thread's stack.
        with server.address_space(spare_bytes=7 * MB):
            for _ in range(20):
                calls = [server.stub.Tokenize.future(request, timeout=PATIENCE) for _ in range(60)]
                assert all(call.result().units for call in calls)
            # A call that is never told of its end would keep the server from stopping.
            server.process.terminate()
            exited = os.WEXITED | os.WNOHANG | os.WNOWAIT
            assert wait_until(lambda: os.waitid(os.P_PID, server.process.pid, exited))
        assert server.process.wait() == 0


def test_a_call_that_the_queue_would_make_late_is_refused_at_once(long):
    search = {"text": words(400), "metrics": [2], "budget_per_metric": 50_000}
    crowd = [long.start_explain(**search, timeout=None) for _ in range(10)]
    wait_until(
        lambda: long.metric("pith_batch_requests_count") and long.metric("pith_open_calls") == 10
    )
    tokens = long.metric("pith_tokens_computed_total")
    wait_until(lambda: long.metric("pith_tokens_computed_total") > tokens + 10_000)

    late = refusal(long.start_explain(**search, timeout=10).result)
    assert late.reason == "SERVER_BUSY"
    assert float(late.values["expected_seconds"]) > float(late.values["seconds_left"])
    # These need little, so they pass the others.
    assert long.explain(**search, time_limit=AT_ONCE).explanations
    assert long.why("A good story").enough.found
    for call in crowd:
        call.cancel()
    wait_until(lambda: long.metric("pith_open_calls") == 0)
