"""The journal of `pith evaluate`."""

import json
import signal
import threading
import time

import pytest

from tests.client.command.fake_server import refuse
from tests.client.command.support import (
    INTERRUPTED,
    PATIENCE,
    REFUSED,
    UNAVAILABLE,
    Code,
    wait_until_cancelled,
)
from tests.client.command.toy_server import reviews
from tests.support.api import explain_pb2

# Each has the call that it makes for each of the six inputs.
COMMANDS = {
    "Explain": ("methods", "--methods", "anchors"),
    "Score": ("robustness", "--replace", "slice_out"),
}
METHODS = COMMANDS["Explain"]


@pytest.fixture
def server(toy):
    return toy


def start_and_stall(server, experiment, start, kind="Explain"):
    """Returns a run whose first input's call hangs, once the five after it are in the journal."""

    def stall(request, context):
        tokenize = isinstance(request, explain_pb2.TokenizeRequest)
        if not tokenize and request.input.text == reviews(1)[0]["text"]:
            wait_until_cancelled(request, context)

    server.before = stall
    process = start(*experiment.arguments(*COMMANDS[kind], "--retries", "0"))
    deadline = time.monotonic() + PATIENCE
    while not experiment.journal.exists() or experiment.journal.read_text().count("\n") < 6 + 5:
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return process


def rerun(server, experiment, *arguments):
    """Returns the calls that the run made."""
    server.requests.clear()
    server.before = lambda request, context: None
    experiment.run(*arguments)
    return server.requests


@pytest.mark.parametrize("kind", COMMANDS)
@pytest.mark.parametrize("ending", ["kill", "ctrl-c", "restart"])
def test_an_interrupted_run_resumes_to_the_same_results(server, experiment, start, kind, ending):
    process = start_and_stall(server, experiment, start, kind)
    if ending == "restart":
        server.stop()
    else:
        process.send_signal(signal.SIGKILL if ending == "kill" else signal.SIGINT)
    code = {"kill": -signal.SIGKILL, "ctrl-c": INTERRUPTED, "restart": UNAVAILABLE}[ending]
    assert process.wait(PATIENCE) == code
    assert (b"Run again with the same --output" in process.stderr.read()) == (ending != "kill")
    if ending == "restart":
        server.start()

    assert len(rerun(server, experiment, *COMMANDS[kind])) == 1
    resumed = experiment.results()
    experiment.journal.unlink()
    assert len(rerun(server, experiment, *COMMANDS[kind])) == 12
    assert experiment.results() == resumed


def test_a_finished_run_only_rewrites_its_reports(server, experiment):
    experiment.write({"text": "a " * 50}, *reviews(12))
    experiment.run("methods", "--methods", "lime,exhaustive_search")
    before = {path: path.read_bytes() for path in experiment.output.iterdir()}
    assert {path.name for path in before} == {"journal.jsonl", "report.html", "results.json"}
    for path in before.keys() - {experiment.journal}:
        path.unlink()
    assert rerun(server, experiment, "methods", "--methods", "lime,exhaustive_search") == []
    assert {path: path.read_bytes() for path in experiment.output.iterdir()} == before


def test_more_inputs_methods_and_models_cost_only_the_new_calls(server, experiment):
    experiment.run("methods", "--methods", "lime", "--model", "a", "--limit", "2")
    experiment.write(*reversed(reviews(3)))
    rerun(server, experiment, "methods", "--methods", "anchors,lime", "--model", "g=a,b")
    assert len(server.calls("Explain")) == 3 * 2 * 2 - 2


@pytest.mark.parametrize(
    "flags",
    ["--seed 1", "--budget 9", "--unit token", "--protect pair", "--max_tokens 9", "--fractions 1"],
)
def test_other_settings_are_other_calls(server, experiment, flags):
    experiment.run(*METHODS)
    rerun(server, experiment, *METHODS, *flags.split())
    assert len(server.calls("Explain")) == 6


def test_a_new_version_of_the_model_is_evaluated_anew(server, experiment):
    experiment.run(*METHODS)
    server.version = "2"
    assert len(rerun(server, experiment, *METHODS)) == 12


def test_a_warning_about_reading_is_noted_until_the_model_is_loaded_as_it_asks(server, experiment):
    experiment.write({"text": "a fine film"}, {"text": "<e1> fine"}, {"text": "<e1> dull"})
    note = 'Model "only", first on line 2: A marker was split.'
    for _ in ("fresh", "resumed"):
        assert experiment.run(*METHODS).stderr.count("A marker was split.") == 1
        assert note in experiment.results()["notes"]
    server.reads_markers = True
    assert len(rerun(server, experiment, *METHODS)) == 6
    assert note not in experiment.results()["notes"]


def test_a_draft_changes_only_the_calls_of_the_fast_preset(server, experiment):
    both = ("methods", "--methods", "fast,lime")
    experiment.run(*both)
    server.draft_kernels = "AVX2"
    calls = rerun(server, experiment, *both)
    assert [call.preset for call in calls] == [explain_pb2.PRESET_FAST] * 6


def test_an_input_over_a_limit_of_the_server_is_tried_again(server, experiment):
    def refuse_one(request, context):
        if isinstance(request, explain_pb2.ScoreRequest) and len(request.input.text.split()) == 9:
            refuse(context, Code.INVALID_ARGUMENT, "TOO_MANY_LANGUAGE_MODEL_PASSES")

    server.before = refuse_one
    experiment.run(*COMMANDS["Score"])
    assert len(experiment.results()["comparisons"][0]["inputs"]) == 5
    assert len(rerun(server, experiment, *COMMANDS["Score"])) == 1
    assert len(experiment.results()["comparisons"][0]["inputs"]) == 6


def test_calls_that_a_busy_server_refuses_wait_their_turn(server, experiment):
    room = threading.Lock()

    def one_at_a_time(request, context):
        if not room.acquire(blocking=False):
            refuse(context, Code.RESOURCE_EXHAUSTED, "SERVER_BUSY")
        time.sleep(0.02)
        room.release()

    server.before = one_at_a_time
    experiment.run(*METHODS, "--retries", "0")
    assert len(server.requests) > 12
    assert len(experiment.results()["scores"]) == 6


def flip_a_letter(journal):
    at = journal.rindex(b'"reply":"') + 20
    return journal[:at] + (b"B" if journal[at : at + 1] == b"A" else b"A") + journal[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda journal: journal[:-30], 1),
        (lambda journal: journal[:-1], 0),
        (lambda journal: journal + b"\0" * 99, 0),
        (lambda journal: journal[:10], 12),
        (lambda journal: b"\xef\xbb\xbf" + journal.replace(b"\n", b"\r\n\r\n"), 0),
        (lambda journal: b'[]\n{"format_version":1,"key":7}\n' + journal, 0),
        (flip_a_letter, 1),
    ],
)
def test_damage_costs_only_the_damaged_calls(server, experiment, damage, lost):
    experiment.run(*METHODS)
    whole = experiment.results()
    experiment.journal.write_bytes(damage(experiment.journal.read_bytes()))
    assert len(rerun(server, experiment, *METHODS)) == lost
    assert experiment.results() == whole
    # What is written after the damage can be read back.
    assert len(rerun(server, experiment, *METHODS, "--seed", "1")) == 6
    assert rerun(server, experiment, *METHODS, "--seed", "1") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format_version": 2}) + "\n", "has format version 2"),
        ("Dear diary\n", "cannot be read as a journal"),
        ("Dear diary", "cannot be read as a journal"),
    ],
)
def test_a_journal_of_another_kind_is_refused_and_left_alone(experiment, text, message):
    experiment.output.mkdir()
    experiment.journal.write_text(text)
    assert message in experiment.run(*METHODS, code=REFUSED).stderr
    assert experiment.journal.read_text() == text


def test_two_runs_cannot_share_a_folder(server, experiment, start):
    start_and_stall(server, experiment, start)
    assert "Another run is using" in experiment.run(*METHODS, code=REFUSED).stderr
