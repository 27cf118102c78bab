"""Callers that are slow, greedy, gone or not speaking HTTP."""

import contextlib
import random
import socket
import time

import pytest

from tests.server.http.support import (
    ENDLESS,
    SHORT,
    connect,
    fetch,
    post_bytes,
    read_to_end,
    reply_on,
)
from tests.support.server import PATIENCE, failed_start, wait_until

HEAD = b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\n"
LARGE = {"input": {"text": "good " * 500}, "explanations": [{"spans": [{"end": 2499}]}] * 1000}


def is_idle(server):
    gauges = ("pith_http_connections", "pith_open_calls", "pith_admitted_bytes")
    return not any(map(server.metric, gauges))


def test_a_connection_serves_requests_that_are_sent_ahead_in_order(web):
    requests = [post_bytes("/v1/predict", SHORT, f"X-Request-Id: n{i}") for i in range(3)]
    requests.insert(1, b"HEAD / HTTP/1.1\r\n\r\n")
    with connect(web) as connection:
        connection.sendall(b"".join(requests) + b"GET /healthz HTTP/1.0\r\n\r\n")
        data = read_to_end(connection)
    assert data.count(b"HTTP/1.1 200 OK") == 5
    assert data.index(b'"n0"') < data.index(b'"n1"') < data.index(b'"n2"')
    assert b"<html" not in data


def test_a_caller_that_hangs_up_stops_its_work(web):
    with connect(web) as connection:
        connection.sendall(post_bytes("/v1/explain", ENDLESS))
        wait_until(lambda: web.metric("pith_waiting_passes"))
    wait_until(lambda: is_idle(web))
    wait_until(lambda: web.metric("pith_http_calls_total", method="Explain", code="CANCELLED"))


def test_a_busy_server_says_when_to_come_back_whichever_port_fills_it(start):
    with start("--max_calls", "1") as server:
        holder = server.start_explain("good " * 400, metrics=[2], budget_per_metric=100_000)
        wait_until(lambda: server.metric("pith_open_calls") == 1)
        reply = fetch(server, "/v1/predict", SHORT)
        assert (*reply.refusal, reply.headers["Retry-After"]) == (429, "SERVER_BUSY", "1")
        assert fetch(server, "/v1/models").status == 200
        holder.cancel()


@pytest.mark.parametrize(
    ("sent", "status", "reason"),
    [
        (HEAD + b"Content-Length: 99999999999\r\n\r\n", 413, "REQUEST_TOO_LARGE"),
        (HEAD + b"Content-Length: 6000000\r\n\r\n" + b" " * 6_000_000, 413, "REQUEST_TOO_LARGE"),
        (
            HEAD
            + b"Transfer-Encoding: chunked\r\n\r\n"
            + (b"100000\r\n" + b" " * 2**20 + b"\r\n") * 6,
            413,
            "REQUEST_TOO_LARGE",
        ),
        (HEAD + b"Cookie: " + b"a" * 20_000 + b"\r\n\r\n", 431, "HEADERS_TOO_LARGE"),
        (HEAD + b"x:ab\r\n" + b"a:\r\n" * 100_000, 431, "HEADERS_TOO_LARGE"),
        (b"GET / HTTP/1.1\nHost: localhost\n\n", 400, "MALFORMED_REQUEST"),
        (b"\x16\x03\x01", 400, "MALFORMED_REQUEST"),
        (HEAD + b"Transfer-Encoding: gzip\r\n\r\n", 400, "MALFORMED_REQUEST"),
        (HEAD + b"Content-Length: 2\r\nContent-Length: 3\r\n\r\n{} ", 400, "MALFORMED_REQUEST"),
        (HEAD + b"Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{}", 400, "MALFORMED_REQUEST"),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400, "MALFORMED_REQUEST"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_refused_and_its_connection_closed(web, sent, status, reason):
    with connect(web) as connection:
        connection.sendall(sent)
        reply = reply_on(connection)
        assert (*reply.refusal, reply.headers["Connection"]) == (status, reason, "close")
    wait_until(lambda: is_idle(web))


def test_a_body_is_counted_before_it_is_asked_for(start):
    waiting = HEAD + b"Expect: 100-continue\r\nContent-Length: 3000000\r\n\r\n"
    with start("--max_admitted_bytes", "5000000") as server, connect(server) as first:
        first.sendall(waiting)
        assert first.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert server.metric("pith_admitted_bytes") == 3_000_000
        with connect(server) as second:
            second.sendall(waiting)
            assert reply_on(second).refusal == (429, "SERVER_BUSY")


def test_a_large_replys_memory_is_in_proportion_to_its_json(start):
    with start() as server:
        fetch(server, "/v1/score", LARGE | {"explanations": LARGE["explanations"][:2]})
        replies = []
        peak = server.peak_of(lambda: replies.append(fetch(server, "/v1/score", LARGE)))
    assert len(replies[0].json["scores"]) == 1000
    assert peak < 20 * len(replies[0].body)


def test_slow_callers_are_cut_off_however_steadily_they_drip(start):
    with start("--idle_seconds", "1.5") as server, contextlib.ExitStack() as stack:

        def begin(sent):
            connection = stack.enter_context(connect(server))
            connection.sendall(sent)
            return connection

        silent, in_head = begin(b""), begin(HEAD + b"X-Slow: ")
        in_body = begin(HEAD + b"Content-Length: 100000\r\n\r\n")
        begin(post_bytes("/v1/score", LARGE) * 10)  # It never reads.

        def drip():
            for connection in (in_head, in_body):
                with contextlib.suppress(OSError):
                    connection.send(b" ")
            time.sleep(0.05)
            return is_idle(server)

        wait_until(lambda: server.metric("pith_http_connections"))
        wait_until(drip)
        assert read_to_end(silent) == b""
        assert server.metric("pith_http_calls_total", method="Predict", code="CANCELLED") == 1


def test_one_caller_cannot_take_every_connection(start):
    with (
        start("--max_calls", "4", "--caller_share", "0.1") as server,
        contextlib.ExitStack() as stack,
    ):
        *_, last = (stack.enter_context(connect(server)) for _ in range(26 + 1))
        assert read_to_end(last) == b""
        assert server.metric("pith_http_connections") == 26
        assert server.metric("pith_http_refused_connections_total") == 1
        other = socket.create_connection(
            last.getsockname()[:1] + (port_of(server),), PATIENCE, ("127.0.0.2", 0)
        )
        stack.enter_context(other).sendall(post_bytes("/v1/predict", SHORT))
        assert reply_on(other).status == 200


def port_of(server):
    return int(server.http_address.rpartition(":")[2])


def test_no_bytes_harm_the_server(web):
    draw = random.Random(0)
    chunked = HEAD + b"Transfer-Encoding: chunked\r\n\r\n2;a=b\r\n{}\r\n0\r\nA: b\r\n\r\n"
    starts = [post_bytes("/v1/predict", SHORT, "Authorization: x", "X-Timeout: 9"), chunked]
    starts.append(b"GET /v1/models?pageToken=%41%&a HTTP/1.1\r\nOrigin: a\r\nHost: [::1]:1\r\n\r\n")
    for _ in range(500):
        sent = bytearray(draw.choice(starts))
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(sent))
            sent[at : at + draw.randrange(3)] = draw.choice(
                [draw.randbytes(2), b"\r\n", b"%", b"["]
            )
        with connect(web) as connection:
            connection.sendall(sent)
            connection.shutdown(socket.SHUT_WR)
            assert b"HTTP/1.1 500" not in read_to_end(connection)
    assert fetch(web, "/v1/predict", SHORT).status == 200
    wait_until(lambda: is_idle(web))


def test_stopping_lets_a_call_finish_or_tells_it_to_try_elsewhere(start):
    with start("--shutdown_seconds", "9") as server, contextlib.ExitStack() as stack:
        idle, brief, endless = (stack.enter_context(connect(server)) for _ in "123")
        endless.sendall(post_bytes("/v1/explain", ENDLESS))
        brief.sendall(post_bytes("/v1/explain", ENDLESS | {"timeLimit": "5s"}))
        wait_until(lambda: server.metric("pith_open_calls") == 2)
        server.process.terminate()
        assert read_to_end(idle) == b""
        reply = reply_on(brief)
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
        reply = reply_on(endless)
        assert (*reply.refusal, reply.headers["Retry-After"]) == (503, "SERVER_STOPPING", "1")
        stack.close()
        assert server.process.wait(PATIENCE) == 0


def test_a_taken_port_is_an_error_that_names_the_flag(web, small):
    assert "--http_listen" in failed_start({"m": small}, "--http_listen", web.http_address).stderr
