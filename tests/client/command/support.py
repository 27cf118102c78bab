"""What the tests of the `pith` command share."""

import json
import threading

import grpc
from google.protobuf import json_format

from tests.support.paths import BUILD

PITH = BUILD / "bin" / "pith"
Code = grpc.StatusCode
OTHER, USAGE, REFUSED, NOT_FOUND, UNAVAILABLE, DEADLINE, JOB_FAILED = range(1, 8)
INTERRUPTED = 130
# Only ends a test that hangs.
PATIENCE = 60


HOSTILE = "a\x1b]0;x\x07\x9b\u202e\u2066b"


def is_inert(text):
    return not set(text) & set("\x1b\x07\x9b\u202e\u2066")


def lines_of(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def numbered(count):
    return lines_of(*({"id": i, "text": str(i)} for i in range(count)))


def parsed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def wait_until_cancelled(request, context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        ended.wait(PATIENCE)


def sent(server):
    [request] = server.requests
    return json_format.MessageToDict(request)
