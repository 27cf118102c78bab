"""The real command on a file of inputs: order, pace, and lines that fail."""

import json
import threading

import pytest

from tests.client.command.fake_server import refuse
from tests.client.command.support import (
    HOSTILE,
    OTHER,
    PATIENCE,
    REFUSED,
    UNAVAILABLE,
    USAGE,
    Code,
    is_inert,
    lines_of,
    numbered,
    parsed,
    sent,
    wait_until_cancelled,
)


def test_output_keeps_input_order_when_the_first_answer_comes_last(pith, server):
    others = threading.Semaphore(0)

    def hold_the_first(request, context):
        if request.input.text == "0":
            assert all(others.acquire(timeout=PATIENCE) for _ in range(7))
        else:
            context.add_callback(others.release)

    server.before = hold_the_first
    answers = parsed(pith("explain", "--input", "-", "--json", feed=numbered(200)))
    pairs = [(answer["id"], answer["explanations"][0]["spans"][0]["text"]) for answer in answers]
    assert pairs == [(i, str(i)) for i in range(200)]


def test_a_stuck_call_bounds_how_far_the_input_is_read(pith, server):
    def hold_the_first(request, context):
        if request.input.text == "0":
            wait_until_cancelled(request, context)

    server.before = hold_the_first
    arguments = ["predict", "--input", "-", "--concurrency", "2", "--timeout", "1s", "--json"]
    # Writing the first result fails, which ends the run with only the read-ahead sent.
    with open("/dev/full", "wb") as full:
        pith(*arguments, feed=numbered(1000), stdout=full, code=OTHER)
    assert len(server.requests) <= 8


def test_each_answer_is_written_before_more_input_comes(start):
    process = start("predict", "--input", "-", "--json")
    for i in range(3):
        process.stdin.write(lines_of({"id": i, "text": "a"}))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == i


def test_a_server_with_less_room_than_the_concurrency_fails_no_line(pith, server):
    room = threading.Lock()
    refused = threading.Event()

    def admit_one(request, context):
        if not room.acquire(blocking=False):
            refused.set()
            refuse(context, Code.RESOURCE_EXHAUSTED, "SERVER_BUSY")
        refused.wait(PATIENCE)
        room.release()

    server.before = admit_one
    result = pith("predict", "--input", "-", "--json", "--retries", "0", feed=numbered(40))
    assert refused.is_set()
    assert [answer["id"] for answer in parsed(result)] == list(range(40))


def test_a_server_that_stays_busy_fails_every_line(pith, server):
    server.before = lambda _, context: refuse(context, Code.RESOURCE_EXHAUSTED, "SERVER_BUSY")
    result = pith("predict", "--input", "-", "--retries", "0", feed=numbered(5), code=UNAVAILABLE)
    assert "5 of 5 inputs failed" in result.stderr


def test_failures_keep_their_place_and_do_not_stop_the_rest(pith, server):
    def refuse_long(request, context):
        if request.input.text == "long":
            refuse(context, Code.INVALID_ARGUMENT, "INPUT_TOO_LONG")

    server.before = refuse_long
    feed = b'{"text": "a"}\n\n{oops\n{"id": "x", "text": "long"}\n{"text": "b"}\n'
    result = pith("predict", "--input", "-", "--json", feed=feed, code=REFUSED)
    answers = parsed(result)
    assert [answer.get("error", {}).get("line") for answer in answers] == [None, 3, 4, None]
    assert answers[2]["id"] == "x"
    assert "pith: line 4: Refused. (See --truncate.)\npith: 2 of 4 inputs failed." in result.stderr


@pytest.mark.parametrize(
    "content",
    [
        '{"text": "é", "text_pair": "b"}\n{"text": "12"}',
        '\ufeff{"text": "é", "text_pair": "b"}\r\n \r\n\ufeff{"text": "12"}\r\n\r\n',
        '{"text": "\\u00e9", "text_pair": "b"}\r{"text": 12, "text_pair": null}\r',
        '{"TEXT": "é", "textPair": "b"}\n{"Text": "no", "text": "12", "x": {"text": "no"}}\n',
    ],
)
def test_json_lines_as_people_save_them(pith, server, tmp_path, content):
    path = tmp_path / "input.jsonl"
    path.write_bytes(content.encode())
    pith("predict", "--input", path, "--concurrency", "1")
    inputs = [(request.input.text, request.input.text_pair) for request in server.requests]
    assert inputs == [("é", "b"), ("12", "")]


def test_flags_name_other_fields(pith, server):
    flags = ["--text_field", "p", "--pair_field", "h", "--id_field", "key", "--json"]
    feed = lines_of({"p": "a", "h": "b", "key": 2**63 + 1}, {"p": "a", "key": 1})
    result = pith("predict", "--input", "-", *flags, feed=feed, code=REFUSED)
    assert sent(server) == {"input": {"text": "a", "textPair": "b"}}
    assert parsed(result)[0]["id"] == 2**63 + 1
    assert 'line 2: There is no field "h"' in result.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"review": "a"}', "(the line has: review). Add it, or name another with --text_field"),
        (b'{"text": null}', "holds a JSON null"),
        (b'{"text": "a", "text": "b"}', "appears twice"),
        (b'{"text": "caf\xe9"}', "Byte 14 is not valid UTF-8"),
        (b'{"text": "\\ud83d"}', "half a character"),
        (b'{"text": "a"}{"text": "b"}', "Not valid JSON at byte 14"),
        (b'{"text": "a"}\0{"text": "b"}', "NUL"),
        (b'{"text": "a", "id": 123456789012345678901234}', "too many digits"),
        (b'{"text": "a", "n": 1e999}', "number overflow"),
        (b'{"text": "a", "text_pair": NaN}', "no NaN or Infinity (byte 28). Write null"),
        (b'"a"', "holds a JSON string"),
        pytest.param(b'{"id":' + b"[" * 10**5 + b"]" * 10**5 + b"}", "nests", id="deep"),
        pytest.param(b"x" * (33 << 20), "longer than 32 MiB", id="long"),
    ],
)
def test_an_unreadable_line_gets_its_number_and_cause(pith, server, line, cause):
    feed = b"\r\n" + line + b'\n{"text": "z"}'
    result = pith("predict", "--input", "-", "--format", "jsonl", feed=feed, code=REFUSED)
    assert result.stderr.startswith("pith: line 2: ")
    assert cause in result.stderr
    assert sent(server) == {"input": {"text": "z"}}


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        (b"PK\3\4\x14\0", "Save the sheet as CSV"),
        (b"\x1f\x8b\x08\0", "gunzip"),
        ("text\na\n".encode("utf-16-le"), "--encoding utf-16le"),
        ('{"text": "a"}'.encode("utf-16-be"), "or utf-16be"),
    ],
)
def test_a_file_in_another_format_gets_one_message(pith, content, remedy):
    [message] = pith("predict", "--input", "-", feed=content, code=REFUSED).stderr.splitlines()
    assert remedy in message


def test_a_file_that_cannot_be_read_is_named(pith, tmp_path):
    assert "No such file" in pith("predict", "--input", tmp_path / "none", code=REFUSED).stderr
    assert "Is a directory" in pith("predict", "--input", tmp_path, code=REFUSED).stderr


@pytest.mark.parametrize("command", ["why", "explain", "predict", "tokenize"])
def test_json_can_carry_each_inputs_texts_and_label(pith, server, command):
    def refuse_one(request, context):
        if request.input.text == "refused":
            refuse(context, Code.INVALID_ARGUMENT, "INPUT_TOO_LONG")

    server.before = refuse_one
    first = {"text": HOSTILE + ' "}', "text_pair": "b", "class": 7}
    feed = lines_of(first, {"text": "refused", "class": "x"}, {"class": "y"})
    flags = [command, "--input", "-", "--json"]
    result = pith(*flags, "--with_input", "--label_field", "class", feed=feed, code=REFUSED)
    assert is_inert(result.stdout)
    lines = parsed(result)
    assert [line.pop("input", None) for line in lines] == [
        {"text": first["text"], "textPair": "b", "label": "7"},
        {"text": "refused", "label": "x"},
        None,
    ]
    assert lines == parsed(pith(*flags, feed=feed, code=REFUSED))
    assert "--json" in pith(command, "a", "--with_input", code=USAGE).stderr
