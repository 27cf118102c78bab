"""`pith audit` asks only what an earlier run did not, and holds no more for a longer file."""

import json
import signal
import threading
from pathlib import Path

import pytest

from tests.client.command.audit.bag_server import reviews
from tests.client.command.support import INTERRUPTED, PATIENCE, REFUSED, wait_until_cancelled
from tests.support.server import wait_until


def asked_again(server, audit, *flags):
    server.requests.clear()
    audit(*flags)
    return len(server.calls("Why"))


@pytest.mark.parametrize("kind", ["Why", "Predict"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_to_the_same_files(server, audit, start, kind, ending):
    def files():
        return [(audit.output / name).read_bytes() for name in ("results.json", "report.html")]

    stalled = threading.Event()

    def stall(request, context):
        if len(server.calls(kind)) == 26:
            stalled.set()
            wait_until_cancelled(request, context)

    server.before = stall
    process = start(*audit.arguments, "--concurrency", "1")
    assert stalled.wait(PATIENCE)
    log = audit.output / "answers.jsonl"
    wait_until(lambda: log.exists() and log.read_text().count("\n") >= 25)
    process.send_signal(ending)
    assert process.wait(PATIENCE) == (INTERRUPTED if ending == signal.SIGINT else -ending)
    assert (b"Run again with the same" in process.stderr.read()) == (ending == signal.SIGINT)

    server.before = lambda request, context: None
    assert asked_again(server, audit) == (15 if kind == "Why" else 0)
    resumed = files()
    assert (asked_again(server, audit), server.requests) == (0, [])
    for path in audit.output.iterdir():
        path.unlink()
    assert asked_again(server, audit) == 40
    assert files() == resumed


def test_answers_are_kept_until_the_first_input_or_setting_that_differs(server, audit):
    assert asked_again(server, audit, "--limit", "30") == 30
    assert asked_again(server, audit, "--limit", "10") == 0
    assert asked_again(server, audit, "--seed", "5", "--top", "1") == 10
    audit.write([*reviews(35), {"text": "good"}, *reviews(4)])
    assert asked_again(server, audit) == 5
    assert "From line 36 on" in audit.last.stderr
    assert asked_again(server, audit, "--truncate") == 40
    server.version = "2"
    assert asked_again(server, audit, "--truncate") == 40


@pytest.mark.parametrize(
    ("damage", "again"),
    [
        (lambda lines: [*lines[:39], lines[39][:50]], 1),
        (lambda lines: [*lines[:39], lines[39].rstrip()], 1),
        (lambda lines: [*lines[:30], "\0" * 99 + "\n", *lines[31:]], 10),
        (lambda lines: [*lines[:30], lines[30].replace('"fault":""', '"fault":"x"')], 10),
    ],
)
def test_damaged_answers_are_asked_again(server, audit, damage, again):
    results = audit()
    log = audit.output / "answers.jsonl"
    log.write_text("".join(damage(log.read_text().splitlines(keepends=True))))
    assert asked_again(server, audit) == again
    assert (asked_again(server, audit), audit()) == (0, results)


def test_answers_of_format_1_are_read_and_a_later_format_is_left_alone(server, audit):
    audit.write(reviews(3))
    audit.output.mkdir()
    log = audit.output / "answers.jsonl"
    log.write_bytes(Path(__file__).with_name("answers-1.jsonl").read_bytes())
    assert asked_again(server, audit) == 0
    later = json.dumps({"format_version": 2}) + "\n"
    log.write_text(later)
    audit(code=REFUSED)
    assert ("Upgrade pith" in audit.last.stderr, log.read_text()) == (True, later)


@pytest.mark.parametrize("content", ['{"text": "good"}\n', '{"answer": "yes"}', "\nnotes\n"])
def test_another_file_of_that_name_is_left_alone(audit, content):
    audit.output.mkdir()
    (audit.output / "answers.jsonl").write_text(content)
    audit(code=REFUSED)
    assert "Move it away" in audit.last.stderr
    assert (audit.output / "answers.jsonl").read_text() == content


def test_standard_input_can_be_audited_and_a_terminal_shows_a_bar(audit, pith, on_terminal):
    assert "%" in on_terminal("stderr", *audit.arguments)
    flags = ["--data", "-", "--output", audit.output.with_name("piped"), "--json"]
    piped = json.loads(pith("audit", *flags, feed=audit.data.read_bytes()).stdout)
    assert piped == audit() | {"data": "-"}


def test_memory_does_not_grow_with_the_file(server, audit, start):
    def peak(count):
        audit.write({"text": f"{each['text']} {each['id'] * 4000}"} for each in reviews(count))
        peaks = []

        def measure(request, context):
            if type(request).__name__ != "WhyRequest":
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks.append(int(status.partition("VmHWM:")[2].split()[0]))
            server.requests.clear()

        server.before = measure
        process = start(*audit.arguments, "--trials", "2", "--concurrency", "4")
        process.communicate(timeout=PATIENCE)
        assert process.returncode == 0
        return 1024 * max(peaks)

    small = peak(300)
    assert peak(1800) - small < audit.data.stat().st_size / 8
