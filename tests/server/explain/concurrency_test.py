"""Batching across calls, fairness, cancellation and admission."""

import grpc
import pytest

from tests.support.api import explain_pb2, explain_pb2_grpc
from tests.support.server import Server, refusal, wait_until

TEXT = "The plot is thin, but the two leads are so charming that I left the cinema smiling."
# Would take many minutes, so it is still running whenever a test looks.
ENDLESS = {
    "text": TEXT * 24,
    "model": "bert",
    "metrics": ["METRIC_COMPREHENSIVENESS"],
    "budget_per_metric": 100_000,
}


def wait_for_rest(server):
    """Returns the tokens computed so far, once no search is left."""
    wait_until(
        lambda: server.metric("pith_open_calls") == server.metric("pith_waiting_tokens") == 0
    )
    server.predict("The call after them.", model="bert")
    return server.metric("pith_tokens_computed_total")


def test_sixteen_calls_share_batches_and_are_scored_as_if_alone(server):
    def totals():
        return [server.metric(f"pith_batch_requests_{part}") for part in ("sum", "count")]

    texts = [f"{TEXT} Take {number}." for number in range(16)]
    requests_before, batches_before = totals()
    calls = [server.start_explain(text, model="bert", budget_per_metric=4000) for text in texts]
    replies = [call.result() for call in calls]
    requests, batches = totals()
    assert (requests - requests_before) / (batches - batches_before) > 4

    for text, reply in zip(texts, replies, strict=True):
        alone = server.score(text, [{"spans": e.spans} for e in reply.explanations], model="bert")
        expected = [score.sufficiency for score in alone.scores]
        assert [e.score for e in reply.explanations] == pytest.approx(expected, abs=1e-5)


def test_each_of_sixteen_reproducible_calls_gets_the_answer_it_gets_alone(server):
    requests = [
        {"text": f"{TEXT} {seed}", "model": "roberta", "seed": seed, "reproducible": True}
        for seed in range(16)
    ]
    alone = [server.explain(**request) for request in requests]
    together = [server.start_explain(**request) for request in requests]
    for expected, call in zip(alone, together, strict=True):
        assert call.result().explanations == expected.explanations


def test_a_reproducible_call_gives_the_same_bits_alone_again_and_among_thirty(server):
    request = {"text": TEXT, "model": "sst2", "budget_per_metric": 80, "reproducible": True}
    first, again = server.explain(**request), server.explain(**request)
    crowd = [server.start_explain(f"Take {n} was good", model="sst2") for n in range(30)]
    crowded = server.explain(**request)
    assert all(call.result().explanations for call in crowd)
    assert first.explanations == again.explanations == crowded.explanations
    assert first.prediction == again.prediction == crowded.prediction


def test_a_short_call_is_not_stuck_behind_a_long_one(server):
    long_call = server.start_explain(**ENDLESS)
    wait_until(lambda: server.metric("pith_waiting_tokens") > 0)
    assert server.explain("Short and sweet", model="bert").explanations
    assert server.explain("Another model", model="roberta").explanations
    assert long_call.cancel()
    wait_for_rest(server)


@pytest.mark.parametrize("how", ["cancel", "stream", "deadline"])
def test_an_abandoned_call_stops_costing_work(server, how):
    code = "DEADLINE_EXCEEDED" if how == "deadline" else "CANCELLED"
    searches = server.metric("pith_searches_total", end="cancelled")
    calls = server.metric("pith_calls_total", code=code)
    if how == "deadline":
        assert server.start_explain(**ENDLESS, timeout=1).code() == grpc.StatusCode[code]
    else:
        call = server.stream(**ENDLESS) if how == "stream" else server.start_explain(**ENDLESS)
        wait_until(lambda: server.metric("pith_waiting_tokens") > 0)
        call.cancel()
    wait_until(lambda: server.metric("pith_calls_total", code=code) == calls + 1)
    assert server.metric("pith_searches_total", end="cancelled") == searches + 1

    before = server.metric("pith_tokens_computed_total")
    own = server.explain(TEXT, model="bert").usage.computed_tokens
    assert server.metric("pith_tokens_computed_total") == before + own


def test_one_admission_rule_covers_every_call_and_cancelling_frees_a_place(sources):
    with Server({"bert": sources["bert"]}, "--max_calls", "2") as server:
        holders = [server.start_explain(**ENDLESS), server.stream(**ENDLESS)]
        wait_until(lambda: server.metric("pith_open_calls") == 2)
        extras = [
            lambda: server.explain("a b"),
            lambda: list(server.stream("a b")),
            lambda: server.score("a b", [{}]),
            lambda: server.predict("a b"),
            lambda: server.tokenize("a b"),
        ]
        for extra in extras:
            failed = refusal(extra)
            assert (failed.code, failed.reason) == (
                grpc.StatusCode.RESOURCE_EXHAUSTED,
                "SERVER_BUSY",
            )

        holders[0].cancel()
        wait_until(lambda: server.metric("pith_open_calls") == 1)
        assert all(extra() for extra in extras * 10)
        holders[1].cancel()
        wait_until(lambda: server.metric("pith_open_calls") == 0)


def test_a_reader_that_stops_reading_is_cut_off_and_frees_its_place(sources):
    # Small windows and large replies, so that the last message cannot be sent.
    options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
    request = {"input": {"text": "word " * 400}, "counts": range(200, 240), "budget_per_metric": 80}
    with (
        Server({"bert": sources["distilbert"]}, "--max_calls", "1") as server,
        grpc.insecure_channel(server.address, options) as channel,
    ):
        stub = explain_pb2_grpc.ExplainServiceStub(channel)
        unread = stub.ExplainStream(explain_pb2.ExplainStreamRequest(request=request))
        wait_until(
            lambda: server.metric("pith_calls_total", method="ExplainStream", code="CANCELLED")
        )
        assert server.predict("Room again").prediction.label
        unread.cancel()


def test_a_storm_of_cancellations_leaves_nothing_behind(server):
    for wave in range(20):
        calls = [server.stream(**ENDLESS) for _ in range(5)]
        calls += [server.start_explain(**ENDLESS, timeout=0.001 * wave) for _ in range(5)]
        for call in calls[wave % 2 :: 2]:
            call.cancel()
        server.predict("Meanwhile", model="bert")
        for call in calls:
            call.cancel()
    assert wait_for_rest(server) > 0


def test_an_input_above_the_batch_limit_runs_alone(sources, server):
    text = " ".join(["good", "bad"] * 149)
    request = {"text": text, "model": "bert", "metrics": [1, 2], "budget_per_metric": 8}
    with Server({"bert": sources["bert"]}, "--max_batch_tokens", "128") as narrow:
        reply = narrow.explain(**request)
    assert reply.usage.input_tokens == 300
    expected = [explanation.score for explanation in server.explain(**request).explanations]
    assert [each.score for each in reply.explanations] == pytest.approx(expected, abs=1e-5)


def test_stopping_lets_an_open_call_finish(sources):
    with Server({"bert": sources["bert"]}) as server:
        call = server.stream(**ENDLESS, time_limit={"seconds": 1})
        next(call)
        server.process.terminate()
        assert list(call)[-1].done
        assert server.process.wait() == 0
