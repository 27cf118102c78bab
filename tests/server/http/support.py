"""A plain HTTP client, which never goes through a proxy."""

import contextlib
import http.client
import json
import socket
from dataclasses import dataclass

from tests.support.server import PATIENCE

HTTP = ["--http_listen", "127.0.0.1:0"]
SHORT = {"input": {"text": "the film was good"}}
ENDLESS = {
    "input": {"text": "good bad " * 200},
    "metrics": ["METRIC_COMPREHENSIVENESS"],
    "budgetPerMetric": 100_000,
}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        assert self.headers["Content-Type"].startswith("application/json")
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.json["error"]["reason"]


def read_reply(response):
    return Reply(response.status, response.headers, response.read())


def fetch(server, path, body=None, headers=None, method=None, tls=None):
    """A POST if there is a body, which is sent as JSON unless it is bytes or an iterator."""
    if tls:
        connection = http.client.HTTPSConnection(server.http_address, timeout=PATIENCE, context=tls)
    else:
        connection = http.client.HTTPConnection(server.http_address, timeout=PATIENCE)
    with contextlib.closing(connection):
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return read_reply(connection.getresponse())


def connect(server):
    host, _, port = server.http_address.rpartition(":")
    return socket.create_connection((host, int(port)), PATIENCE)


def post_bytes(path, body, *headers):
    data = json.dumps(body)
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {len(data)}", *headers]
    return "\r\n".join([*lines, "", data]).encode()


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return read_reply(response)


def read_to_end(connection):
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while piece := connection.recv(1 << 16):
            data += piece
    return data
