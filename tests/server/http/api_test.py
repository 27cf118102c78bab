"""The API over HTTP, against the same server's gRPC replies and its own OpenAPI description."""

import json
import random
import shutil
import subprocess

import jsonschema
import openapi_spec_validator
import pytest
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor

from tests.server.http.support import ENDLESS, HTTP, SHORT, fetch
from tests.support.api import explain_pb2, model_pb2
from tests.support.server import Server, wait_until

INPUT = {"text": 'the film 🦊 was "good"\n', "textPair": 'dull 很好 \\"' + "[" * 20}
EXACT = {"input": INPUT, "reproducible": True}
REQUESTS = {
    "Why": EXACT | {"targetLabel": "LABEL_1", "timeLimit": "100.5s", "seed": "7"},
    "Explain": EXACT | {"method": "METHOD_LIME", "budgetPerMetric": 40, "trace": True},
    "Score": EXACT | {"explanations": [{"spans": [{"start": 4, "end": 8}]}]},
    "Predict": EXACT,
    "Tokenize": {"input": INPUT, "unit": "UNIT_TOKEN"},
}
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture(scope="module")
def description(web):
    return fetch(web, "/openapi.json").json


def check(description, value, place):
    """Stricter than the description, which leaves room for the fields of later releases."""
    schemas = {
        name: schema | {"additionalProperties": False}
        for name, schema in description["components"]["schemas"].items()
    }
    schema = place["content"]["application/json"]["schema"] | {"components": {"schemas": schemas}}
    jsonschema.Draft202012Validator(schema).validate(value)


def logged(server, request_id):
    lines = (json.loads(line) for line in server.log().splitlines())
    return [line for line in lines if line.get("request_id") == request_id]


def test_the_description_is_valid_and_has_the_protos_comments(description):
    openapi_spec_validator.validate(description)
    assert set(description["paths"]) == {f"/v1/{name.lower()}" for name in [*REQUESTS, "models"]}
    span = description["components"]["schemas"]["Span"]["properties"]
    assert "code point" in span["start"]["description"]


@pytest.mark.parametrize("name", REQUESTS)
def test_a_reply_is_grpcs_and_fits_the_description(web, description, name):
    reply = fetch(web, f"/v1/{name.lower()}", REQUESTS[name], {"X-Request-Id": name})
    assert (reply.status, reply.headers["X-Request-Id"]) == (200, name)
    operation = description["paths"][f"/v1/{name.lower()}"]["post"]
    check(description, REQUESTS[name], operation["requestBody"])
    check(description, reply.json, operation["responses"]["200"])

    request = json_format.ParseDict(REQUESTS[name], getattr(explain_pb2, f"{name}Request")())
    expected = getattr(web.stub, name)(request, metadata=[("x-request-id", name)])
    got = json_format.Parse(reply.body, type(expected)())
    assert reply.json == json_format.MessageToDict(got, True)
    if name != "Tokenize":
        for message in (expected, got):
            message.usage.ClearField("queue_time")
            message.usage.ClearField("compute_time")
    assert got == expected


def test_the_replies_have_only_the_types_that_the_json_writer_knows():
    def types(message):
        for field in message.fields:
            yield field.type
            if field.message_type and field.message_type.file.package == "pith.v1":
                assert not field.message_type.GetOptions().map_entry, field.full_name
                yield from types(field.message_type)

    replies = [getattr(explain_pb2, f"{name}Response") for name in REQUESTS]
    used = {
        t for reply in [*replies, model_pb2.ListModelsResponse] for t in types(reply.DESCRIPTOR)
    }
    known = ["MESSAGE", "ENUM", "STRING", "BOOL", "INT32", "INT64", "UINT64", "DOUBLE"]
    assert used <= {getattr(FieldDescriptor, f"TYPE_{name}") for name in known}


def test_models_come_in_pages(small, description):
    with Server(dict.fromkeys("ab", small), *HTTP) as server:
        first = fetch(server, "/v1/models?pageSize=1&include_unloaded=true").json
        check(description, first, description["paths"]["/v1/models"]["get"]["responses"]["200"])
        token = "".join(f"%{ord(char):02x}" for char in first["nextPageToken"])
        second = fetch(server, f"/v1/models?pageToken={token}").json
    assert [model["name"] for page in (first, second) for model in page["models"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("path", "body", "status", "reason", "words"),
    [
        ("/v1/why", {"text": "a"}, 400, "MALFORMED_REQUEST", "text"),
        ("/v1/why", {"input": {"txt": "a"}}, 400, "MALFORMED_REQUEST", "txt"),
        ("/v1/why", SHORT | {"unit": "line"}, 400, "MALFORMED_REQUEST", "unit"),
        ("/v1/why", b'{"input": {"text": "xyzzy" plugh', 400, "MALFORMED_REQUEST", "JSON"),
        ("/v1/why", b'{"input": {"text": "caf\xe9"}}', 400, "MALFORMED_REQUEST", "UTF-8"),
        ("/v1/why", {"input": {"text": "\ud83d"}}, 400, "MALFORMED_REQUEST", "surrogate"),
        ("/v1/why", b"", 400, "MALFORMED_REQUEST", "WhyRequest"),
        ("/v1/why", b'{"task":' + b"[" * 100_000, 400, "MALFORMED_REQUEST", "nested"),
        (
            "/v1/score",
            b"""{"model":'"',"explanations":""" + b"[" * 99,
            400,
            "MALFORMED_REQUEST",
            "nested",
        ),
        ("/v1/why?model=m", SHORT, 400, "MALFORMED_REQUEST", "query"),
        ("/v1/models?size=1", None, 400, "MALFORMED_REQUEST", "size"),
        ("/v1/why", {"input": {"text": "a " * 600}}, 400, "INPUT_TOO_LONG", "602"),
        ("/v1/why", SHORT | {"model": "absent"}, 404, "MODEL_NOT_FOUND", "absent"),
        ("/v1/train", {}, 404, "PATH_NOT_FOUND", "openapi.json"),
        ("/../../etc/passwd", None, 404, "PATH_NOT_FOUND", "openapi.json"),
        ("/v1/why", None, 405, "HTTP_METHOD_NOT_ALLOWED", "POST"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_has_its_status_reason_and_cause(
    web, description, path, body, status, reason, words
):
    reply = fetch(web, path, body)
    error = reply.json["error"]
    assert reply.refusal == (status, reason)
    assert words in error["message"]
    assert "xyzzy" not in error["message"]
    assert error["requestId"] == reply.headers["X-Request-Id"]
    assert "Retry-After" not in reply.headers
    assert reply.headers["Allow"] == ("POST" if status == 405 else None)
    check(description, reply.json, description["paths"]["/v1/why"]["post"]["responses"]["default"])


def test_json_as_editors_and_shells_send_it_gives_the_same_answer(web):
    expected = fetch(web, "/v1/tokenize", {"input": INPUT}).json["units"]
    spelled = {"input": {"text": INPUT["text"], "text_pair": INPUT["textPair"]}, "model": None}
    raw = json.dumps(spelled, ensure_ascii=False, indent=2).replace("\n", "\r\n").encode()
    for body in (raw, b"\xef\xbb\xbf" + raw, iter([raw[:40], raw[40:]])):
        assert fetch(web, "/v1/tokenize", body).json["units"] == expected


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl_needs_no_flag_but_the_data_also_for_a_large_body(web):
    body = json.dumps({"input": {"text": "good"}}) + " " * 2_000_000
    command = ["curl", "-q", "--noproxy", "*", "-sS", "-d", "@-", f"{web.http_address}/v1/why"]
    printed = subprocess.check_output(command, input=body, text=True)
    assert json.loads(printed)["units"][0]["text"] == "good"


def test_any_body_is_answered_or_refused_as_the_callers_fault(web):
    draw = random.Random(0)
    bodies = [json.dumps(request).encode() for request in REQUESTS.values()]
    pieces = [
        *(bytes([byte]) for byte in b'{}[]":,\\\0\xff-'),
        b"null",
        b"1e999",
        b"NaN",
        b"\\u0000",
    ]
    statuses = set()
    for _ in range(400):
        body = bytearray(draw.choice(bodies))
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(body))
            body[at : at + draw.randrange(4)] = draw.choice(pieces)
        statuses.add(fetch(web, draw.choice(["/v1/predict", "/v1/score"]), bytes(body)).status)
    assert statuses == {200, 400}


def test_a_timeout_ends_the_work(web):
    reply = fetch(web, "/v1/explain", ENDLESS, {"X-Timeout": "0.3"})
    assert reply.refusal == (504, "DEADLINE_EXCEEDED")
    wait_until(lambda: web.metric("pith_open_calls") == 0)
    for value in ("soon", "0", "nan", "1e300"):
        assert fetch(web, "/v1/why", SHORT, {"X-Timeout": value}).refusal[0] == 400


def test_each_call_is_counted_and_logged_once_on_either_port(start):
    with start() as server:
        fetch(server, "/v1/why", SHORT, {"X-Request-Id": "good", "traceparent": TRACE})
        fetch(server, "/v1/why", {"bad": 1}, {"X-Request-Id": "bad", "traceparent": "é <x>"})
        metadata = [("x-request-id", "grpc"), ("traceparent", TRACE)]
        server.stub.Why(explain_pb2.WhyRequest(**SHORT), metadata=metadata)
        list(server.stream("good", budget_per_metric=8))
        [good], [bad], [grpc] = (logged(server, name) for name in ("good", "bad", "grpc"))
        shared = {"method": "Why", "model": "m", "traceparent": TRACE, "caller": "ipv4:127.0.0.1"}
        assert (shared | {"protocol": "http"}).items() <= good.items()
        assert (shared | {"protocol": "grpc"}).items() <= grpc.items()
        assert (bad["reason"], bad.get("model"), bad.get("traceparent")) == (
            "MALFORMED_REQUEST",
            None,
            None,
        )

        assert server.metric("pith_calls_total", method="Why") == 3
        assert server.metric("pith_http_calls_total") == 2
        assert server.metric("pith_model_calls_total", model="m", method="Why", code="OK") == 2
        assert server.metric("pith_model_calls_total", model="m", method="ExplainStream") == 1
        seconds = "pith_model_call_duration_seconds"
        assert server.metric(f"{seconds}_sum", model="m", method="Why") == pytest.approx(
            good["seconds"] + grpc["seconds"], abs=1e-4
        )
        for bound in ("0.001", "0.025", "600"):
            within = sum(line["seconds"] <= float(bound) for line in (good, grpc))
            assert server.metric(f"{seconds}_bucket", method="Why", le=bound) == within


def test_it_is_off_unless_asked_for(server):
    assert server.http_address is None
