"""Crashes, full disks, divergence and exhausted memory."""

import contextlib
import random
import resource
import shutil
import sqlite3
import time
from pathlib import Path

import grpc
import pytest
import safetensors.torch
import transformers

from tests.support.api import model_pb2, train_pb2
from tests.support.checkpoints import write_checkpoint
from tests.support.server import failed_start, refusal, wait_until
from tests.support.training import endless, request, reviews

FAILED = train_pb2.JOB_STATE_FAILED
SUCCEEDED = train_pb2.JOB_STATE_SUCCEEDED


def weights(state, name="m", version="1"):
    return (state / "models" / name / version / "model.safetensors").read_bytes()


@contextlib.contextmanager
def job_store(state):
    with contextlib.closing(sqlite3.connect(state / "pith.db")) as database, database:
        yield database


def wait_for_step(server, job, step):
    wait_until(lambda: server.job(job).progress.step >= step)


def test_a_job_killed_again_and_again_ends_with_the_same_weights(start, state, base, tmp_path):
    fields = request(base, "m", train_examples=reviews(160), epochs=4, learning_rate=1e-4)
    with start(state_dir=tmp_path / "straight") as server:
        expected = server.train(**fields)

    # A checkpoint at every step, so that many kills land inside one.
    generator = random.Random(0)
    with start("--checkpoint_seconds", "0") as server:
        job = server.submit(**fields)
        server.kill()
    kills, pause = 0, 0.03
    while job.state != SUCCEEDED:
        with start("--checkpoint_seconds", "0") as server:
            goal = min(job.progress.step + generator.randint(1, 16), job.progress.total_steps)
            wait_for_step(server, job, goal)
            if goal == job.progress.total_steps:
                pause *= 1.5  # So that the kills move on through validation and publishing.
            time.sleep(generator.random() * pause)
            job = server.job(job)
            assert job.state != FAILED, job.error
            server.kill()
            kills += 1
    assert kills >= 4
    assert list(job.epochs) == list(expected.epochs)
    assert job.result.accuracies == expected.result.accuracies
    assert weights(state) == weights(tmp_path / "straight")
    with start() as server:
        model = server.models.GetModel(model_pb2.GetModelRequest()).model
        assert (model.version, list(model.stored_versions)) == ("1", ["1"])


def test_a_crash_just_after_publishing_publishes_nothing_twice(start, state, base):
    with start() as server:
        job = server.train(**request(base, "m", epochs=1))
    # As the disk is between the model's rename and the next write.
    running = train_pb2.Job(id=job.id, state="JOB_STATE_RUNNING", settings=job.settings)
    with job_store(state) as database:
        database.execute("UPDATE jobs SET state = 2, job = ?", [running.SerializeToString()])
    (state / "models" / "m" / "current").unlink()
    with start() as server:
        assert server.finish(job).result == job.result
        assert server.predict("good").settings.model_version == "1"
    assert not (state / "models" / "m" / "2").exists()


def test_stopping_checkpoints_the_job_and_ends_its_watchers(start, state, base):
    with start() as server:
        job = server.submit(**endless(base, "m", batch_size=1))
        watcher = server.watch(job)
        step = next(update for update in watcher if update.progress.step > 3).progress.step
        server.process.terminate()
        assert refusal(list, watcher).code == grpc.StatusCode.UNAVAILABLE
        assert server.process.wait() == 0
    (state / "jobs" / "job-left-by-a-crash").mkdir()
    with start() as server:
        assert wait_until(lambda: server.job(job).progress.step) >= step
        assert [folder.name for folder in (state / "jobs").iterdir()] == [job.id]


def test_a_damaged_checkpoint_fails_its_job_alone(start, state, base):
    with start() as server:
        job = server.submit(**endless(base, "m"))
        following = server.submit(**request(base, "m", epochs=1))
        wait_for_step(server, job, 1)
    checkpoint = state / "jobs" / job.id / "checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-500])
    with start() as server:
        assert "checkpoint.safetensors" in server.finish(job, FAILED).error.message
        server.finish(following)


def check_only_that_job_failed(server, state, base, job, reason):
    """Expects version 1 of "m" to have been serving."""
    assert server.finish(job, FAILED).error.reason == reason
    assert server.predict("good", model="m").settings.model_version == "1"
    assert not (state / "jobs" / job.id).exists()
    assert server.train(**request(base, "m", epochs=1)).model_version == "2"


def test_a_loss_that_is_not_finite_fails_that_job(trainer, state, base, model_root):
    trainer.train(**request(base, "m", epochs=1))
    huge = shutil.copytree(base, model_root / "huge")
    tensors = safetensors.torch.load((huge / "model.safetensors").read_bytes())
    tensors["embeddings.LayerNorm.weight"] *= 1e30
    safetensors.torch.save_file(tensors, huge / "model.safetensors")
    job = trainer.submit(**request(huge, "m"))
    check_only_that_job_failed(trainer, state, base, job, "LOSS_NOT_FINITE")


def test_running_out_of_memory_fails_that_job(trainer, state, base, model_root):
    trainer.train(**request(base, "m", epochs=1))
    settings = {"kind": transformers.AutoModel, "vocab_size": 2_000_000}
    wide = write_checkpoint(model_root / "wide", "bert", **settings)  # 256 MB, so 1 GB to train.
    pages = int(Path(f"/proc/{trainer.process.pid}/statm").read_text().split()[0])
    limit = pages * resource.getpagesize() + 700 * 10**6
    resource.prlimit(trainer.process.pid, resource.RLIMIT_AS, (limit, limit))
    job = trainer.submit(**request(wide, "m"))
    check_only_that_job_failed(trainer, state, base, job, "OUT_OF_MEMORY")
    shutil.rmtree(wide)


@pytest.mark.parametrize(("strikes", "state_after"), [(0, SUCCEEDED), (1, FAILED)])
def test_a_job_that_got_the_server_killed_for_memory_twice_is_failed(
    start, state, base, strikes, state_after
):
    with start() as server:
        blocker = server.submit(**endless(base, "other"))
        job = server.submit(**request(base, "m", epochs=1))
    # As a run leaves it that began before the kernel's latest kill.
    (state / "jobs" / job.id / "running").write_text(f"-1 {strikes}")
    with start() as server:
        server.trainer.CancelJob(train_pb2.CancelJobRequest(id=blocker.id))
        assert server.finish(job, state_after).error.reason in ("", "OUT_OF_MEMORY")


def test_a_failure_while_publishing_leaves_no_version(trainer, state, base):
    trainer.train(**request(base, "m", epochs=1))
    (state / "models" / "m" / "current.tmp").symlink_to("/dev/full")
    job = trainer.submit(**request(base, "m", epochs=1))
    assert trainer.finish(job, FAILED).error.reason == "DISK_FULL"
    model = trainer.models.GetModel(model_pb2.GetModelRequest()).model
    assert (model.version, list(model.stored_versions)) == ("1", ["1"])


def test_a_failed_write_fails_that_job(trainer, state, base):
    trainer.train(**request(base, "m", epochs=1))
    job = trainer.submit(**endless(base, "m"))
    draft = state / "jobs" / job.id / "full"
    draft.symlink_to("/dev/full")
    draft.rename(draft.with_name("checkpoint.safetensors.tmp"))
    check_only_that_job_failed(trainer, state, base, job, "DISK_FULL")


def test_a_disk_that_is_really_full_loses_nothing(start, base, small_disk):
    state = small_disk / "state"
    with start(state_dir=state) as server:
        server.train(**request(base, "m", epochs=1))
        job = server.submit(**endless(base, "m"))

        def fill():
            with contextlib.suppress(OSError), (small_disk / "filler").open("ab", 0) as filler:
                while filler.write(bytes(4096)):
                    pass

        fill()
        assert server.finish(job, FAILED).error.reason == "DISK_FULL"
        fill()
        assert refusal(server.submit, **request(base, "m")).reason == "DISK_FULL"
        server.kill()
    with start(state_dir=state) as server:
        (small_disk / "filler").unlink()
        check_only_that_job_failed(server, state, base, job, "DISK_FULL")


def test_two_servers_cannot_share_a_state_directory(trainer, state):
    assert "Another server is using" in failed_start({}, "--state_dir", state).stderr


def test_a_store_from_a_newer_release_is_refused_and_left_alone(start, state):
    with start():
        pass
    with job_store(state) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 3")
    before = (state / "pith.db").read_bytes()
    assert "Upgrade Pith" in failed_start({}, "--state_dir", state).stderr
    assert (state / "pith.db").read_bytes() == before
