"""A job whose base is on the Hub: the call returns at once, and the job downloads the weights."""

import threading

import pytest
import transformers

from tests.core.hub.fake_hub import REPO, WEIGHTS, FakeHub
from tests.core.hub.fetching import answer, cut_after
from tests.support.api import train_pb2
from tests.support.server import Server, refusal, wait_until
from tests.support.small_models import files_of, hub_environment, write_small
from tests.support.training import endless, request, reviews


@pytest.fixture(scope="module")
def small(model_root):
    return write_small(model_root / "small", "bert", kind=transformers.AutoModel)


@pytest.fixture
def hub(small):
    with FakeHub() as running:
        running.publish(files_of(small))
        yield running


@pytest.fixture
def start(hub, state, model_root, tmp_path):
    flags = ["--state_dir", state, "--model_root", model_root, "--threads", "1"]
    environment = hub_environment(hub.url, tmp_path) | {"HF_HUB_DOWNLOAD_TIMEOUT": "1000"}
    return lambda: Server({}, *flags, env=environment)


def weights(state, name):
    return (state / "models" / name / "1" / WEIGHTS).read_bytes()


def stall(hub, until):
    hub.inject(cut_after(20_000, hold=until), times=1, host="storage", method="GET")


def wait_for_download(server, job):
    wait_until(lambda: server.job(job).progress.base_download.done_bytes)


def test_the_call_returns_before_the_weights_and_the_result_is_that_of_a_folder(
    trainer, hub, small, state
):
    go_on = threading.Event()
    stall(hub, go_on)
    job = trainer.submit(**request(REPO, "m"))
    assert list(job.settings.labels) == ["negative", "positive"]
    wait_for_download(trainer, job)
    download = trainer.job(job).progress.base_download
    assert download.total_bytes == (small / WEIGHTS).stat().st_size
    assert "downloading the base" in trainer.pith("jobs", "show", job.id).stdout
    go_on.set()
    done = trainer.finish(job)
    assert (done.settings, done.progress.HasField("base_download")) == (job.settings, False)

    trainer.train(**request(small, "local"))
    assert weights(state, "m") == weights(state, "local")
    assert not trainer.submit(**request(REPO, "cached")).progress.HasField("base_download")


def test_bad_examples_and_a_missing_base_are_still_the_calls_errors(trainer, hub):
    too_long = [*reviews(20), {"input": {"text": "good " * 1000}, "label": "positive"}]
    for fields, reason in [
        (request(REPO, "m", train_examples=too_long), "INPUT_TOO_LONG"),
        (request("org/missing", "m"), "HUB_MODEL_NOT_FOUND"),
    ]:
        assert refusal(trainer.submit, **fields).reason == reason
    assert not hub.seen(host="storage", method="GET")


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_job_that_was_downloading_goes_on_after_a_restart(start, hub, small, state, end):
    stall(hub, hub.closing)
    with start() as server:
        job = server.submit(**request(REPO, "m"))
        queued = server.submit(**request(REPO, "queued"))
        wait_for_download(server, job)
        if end == "kill":
            server.kill()
    with start() as server:
        server.finish(job)
        server.finish(queued)
        server.train(**request(small, "local"))
    assert weights(state, "m") == weights(state, "queued") == weights(state, "local")


def test_cancelling_ends_the_download_and_the_next_job_runs(trainer, hub, small, state):
    stall(hub, hub.closing)
    job = trainer.submit(**request(REPO, "m"))
    wait_for_download(trainer, job)
    trainer.trainer.CancelJob(train_pb2.CancelJobRequest(id=job.id))
    trainer.finish(job, train_pb2.JOB_STATE_CANCELLED)
    trainer.train(**request(small, "m", epochs=1))
    assert not (state / "jobs" / job.id).exists()


def test_a_failed_download_fails_that_job_and_names_the_base(trainer, hub, small):
    hub.inject(answer(403), host="storage")
    failed = trainer.finish(trainer.submit(**request(REPO, "m")), train_pb2.JOB_STATE_FAILED)
    assert REPO in failed.error.message
    assert trainer.train(**request(small, "m", epochs=1)).model_version == "1"


def test_a_base_that_changes_while_the_job_waits_is_reported(trainer, hub, small):
    blocker = trainer.submit(**endless(small, "other"))
    job = trainer.submit(**request(REPO, "m"))
    commit = hub.publish(files_of(small))
    trainer.trainer.CancelJob(train_pb2.CancelJobRequest(id=blocker.id))
    done = trainer.finish(job)
    assert job.settings.base_version != done.settings.base_version == commit
    assert done.warnings[0].reason == "BASE_VERSION_DIFFERS"
