"""`pith train` and `pith jobs watch` against a fake server."""

import os
import pty
import signal

import pytest

from tests.client.command.fake_server import RUNNING, SUCCEEDED, job, refuse
from tests.client.command.support import (
    HOSTILE,
    INTERRUPTED,
    JOB_FAILED,
    PATIENCE,
    REFUSED,
    UNAVAILABLE,
    Code,
    is_inert,
    lines_of,
    parsed,
    sent,
    wait_until_cancelled,
)

TRAIN = ["train", "--base", "b", "--output", "m", "--data", "-"]
DATA = b'text,label\n"two\nlines",yes\n\nbad,no\n'


def test_a_job_is_followed_to_its_accuracies_and_leaves_no_upload(pith, server):
    result = pith(*TRAIN, feed=DATA)
    assert set(sent(server)) == {"baseModel", "outputModel", "trainDataset", "requestId"}
    assert server.trainer.datasets == {}
    assert "2 examples in standard input, with 2 labels: no (1), yes (1)" in result.stderr
    assert result.stderr.count("Epoch 1/2: loss 0.5000, accuracy 70.0%") == 1
    rows = [line.split()[:2] for line in result.stdout.splitlines()]
    assert ["nothing", "90.0%"] in rows
    assert ["80%", "62.5%"] in rows
    assert 'pith explain --model m "Your text"\n' in result.stdout


def test_json_prints_only_the_final_job(pith):
    [final] = parsed(pith(*TRAIN, "--json", feed=DATA))
    assert (final["state"], final["modelVersion"]) == ("JOB_STATE_SUCCEEDED", "3")


def test_every_flag_reaches_the_request(pith, server):
    flags = """--validation_fraction 0.2 --request_id r --recipe counterfactual-full-range
        --replace mask_token --unit token --protect text,pair --max_tokens 64 --truncate
        --labels yes,no --class_weights YES=2.5 --selection macro_f1 --epochs 4 --batch_size 8
        --learning_rate 3e-5 --warmup_fraction 0 --weight_decay 0 --max_gradient_norm 0
        --dropout 0 --seed 7 --detach"""
    assert pith(*TRAIN, *flags.split(), feed=DATA).stdout == "j1\n"
    request = sent(server)
    del request["trainDataset"]
    assert request == {
        "baseModel": "b",
        "outputModel": "m",
        "validationFraction": 0.2,
        "requestId": "r",
        "recipe": "RECIPE_COUNTERFACTUAL_FULL_RANGE",
        "replace": "REPLACE_MASK_TOKEN",
        "unit": "UNIT_TOKEN",
        "protectedSegments": [0, 1],
        "maxTokens": 64,
        "labels": ["yes", "no"],
        "classWeights": {"yes": 2.5},
        "selection": "SELECTION_MACRO_F1",
        "epochs": 4,
        "batchSize": 8,
        "learningRate": 3e-5,
        "warmupFraction": 0,
        "weightDecay": 0,
        "maxGradientNorm": 0,
        "dropout": 0,
        "seed": "7",
    }


def test_stored_data_sets_are_used_and_kept(pith, server):
    key = pith("datasets", "upload", "-", feed=DATA).stdout.strip()
    pith(
        *TRAIN[:-2],
        "--dataset",
        key,
        "--validation_dataset",
        key,
        "--truncate",
        "--balance_classes",
    )
    expected = {
        "trainDataset": key,
        "validationDataset": key,
        "maxTokens": 0,
        "balanceClasses": True,
    }
    assert expected.items() <= sent(server).items()
    pith(*TRAIN, feed=DATA)
    assert list(server.trainer.datasets) == [key]


def test_more_data_than_one_message_holds_arrives_in_order(pith, server):
    texts = [f"{i} " + "x" * 1000 for i in range(6000)]
    pith(*TRAIN, feed=lines_of(*({"text": text, "label": 1} for text in texts)))
    assert [example.input.text for example in server.trainer.examples] == texts
    assert server.trainer.chunks[0].display_name == "standard input"


def test_a_retry_keeps_its_request_id_and_another_run_does_not(pith, server):
    def fail_once(request, context):
        if len(server.requests) == 1:
            context.abort(Code.UNAVAILABLE, "Restarting.")

    server.before = fail_once
    pith(*TRAIN, feed=DATA)
    pith(*TRAIN, feed=DATA)
    first, retry, other = (request.request_id for request in server.requests)
    assert first == retry != other


def test_an_upload_that_another_run_deletes_is_sent_again(pith, server):
    server.before = lambda *_: len(server.requests) == 1 and server.trainer.datasets.clear()
    pith(*TRAIN, feed=DATA)
    assert (len(server.trainer.examples), server.trainer.datasets) == (2, {})


@pytest.mark.parametrize(
    ("which", "place"), [("train", "line 5 of standard input"), ("validation", 'line 2 of "')]
)
def test_a_refused_example_is_named_by_its_line(pith, server, tmp_path, which, place):
    path = tmp_path / "dev.jsonl"
    path.write_bytes(lines_of({"text": "a", "label": "no"}, {"text": "b", "label": "no"}))
    server.before = lambda _, context: refuse(
        context, Code.INVALID_ARGUMENT, "INPUT_TOO_LONG", set=which, index="1"
    )
    result = pith(*TRAIN, "--validation", path, feed=DATA, code=REFUSED)
    assert f"pith: {place}" in result.stderr
    assert result.stderr.endswith("Refused. (See --truncate.)\n")
    assert server.trainer.datasets == {}


@pytest.mark.parametrize(
    ("end", "complaint"),
    [
        (job("FAILED", error={"message": "Disk full." + HOSTILE}), "failed: Disk full."),
        (job("CANCELLED"), "was cancelled"),
    ],
)
def test_a_job_without_a_model_fails_the_command(pith, server, end, complaint):
    server.trainer.watch = lambda _: [end]
    result = pith(*TRAIN, "--json", feed=DATA, code=JOB_FAILED)
    assert complaint in result.stderr
    assert is_inert(result.stdout + result.stderr)
    assert parsed(result)[0]["id"] == "j1"


def stays_running(context):
    yield RUNNING
    wait_until_cancelled(None, context)


def read_until(process, text):
    assert any(text in line for line in process.stderr)


def test_ctrl_c_leaves_the_job_running_and_says_how_to_go_on(start, server):
    server.trainer.watch = stays_running
    process = start("jobs", "watch", "j1", "--server", server.address)
    read_until(process, b"step 5/10, loss 0.500, 80 ex/s, 1m30s left\n")
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == INTERRUPTED
    assert f"`pith jobs cancel j1 --server {server.address}`" in process.stderr.read().decode()
    assert server.requests == []


def test_watching_outlasts_a_restart_of_the_server(start, server):
    server.trainer.watch = stays_running
    process = start("jobs", "watch", "j1", "--retries", "0")
    read_until(process, b"Epoch 1/2")
    server.stop()
    server.trainer.watch = lambda _: [RUNNING, SUCCEEDED]
    server.start()
    assert process.wait(PATIENCE) == 0
    rest = process.stderr.read()
    assert (b"Epoch 1/2" in rest, b"Epoch 2/2" in rest) == (False, True)


def test_watching_does_not_wait_for_a_server_that_was_never_there(pith, closed_address):
    result = pith(
        "jobs", "watch", "j1", "--server", closed_address, "--retries", "0", code=UNAVAILABLE
    )
    assert "Cannot reach" in result.stderr


def test_a_terminal_gets_a_bar(start, server):
    server.trainer.watch = stays_running
    screen, terminal = pty.openpty()
    start("jobs", "watch", "j1", stderr=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as stream:
        shown = b""
        while b"\x1b[K" not in shown:
            shown += stream.read(4096)
    assert b"]  50%  step 5/10, loss 0.500, 80 ex/s, 1m30s left\x1b[K" in shown
