"""Stored files that are damaged or cannot be read, and disks that are full."""

import contextlib
import shutil
import sqlite3

import pytest

from tests.support.api import model_pb2, train_pb2
from tests.support.server import refusal, wait_until
from tests.support.training import endless, request

FAILED = train_pb2.JOB_STATE_FAILED
CANCELLED = train_pb2.JOB_STATE_CANCELLED


def zero(path, start, end):
    """Overwrites that part of the file, given in shares of its length."""
    data = bytearray(path.read_bytes())
    first, last = int(start * len(data)), int(end * len(data))
    data[first:last] = bytes(last - first)
    path.write_bytes(data)


def upload(server, megabytes, letter="a"):
    example = {"input": {"text": letter * 100_000}, "label": "x"}
    parts = [train_pb2.UploadDatasetRequest(examples=[example] * 10)] * megabytes
    return server.trainer.UploadDataset(
        iter([*parts, train_pb2.UploadDatasetRequest(last=True)])
    ).dataset


def delete(server, dataset):
    server.trainer.DeleteDataset(train_pb2.DeleteDatasetRequest(id=dataset.id))


def fill(disk):
    with contextlib.suppress(OSError), (disk / "filler").open("ab", 0) as filler:
        while filler.write(bytes(4096)):
            pass


@pytest.mark.parametrize("part", [(0.25, 0.75), (0.5, 1), (0, 0.5)], ids=str)
@pytest.mark.parametrize(
    "pattern", ["checkpoint.safetensors", "epoch-*.safetensors", "base/model.safetensors"]
)
def test_a_job_with_a_damaged_file_fails_by_its_name(start, state, base, pattern, part):
    # Nothing is learnt, so the first epoch stays the best.
    with start() as server:
        job = server.submit(**request(base, "m", epochs=1000, learning_rate=1e-9))
        wait_until(lambda: server.job(job).epochs)
    (path,) = (state / "jobs" / job.id).glob(pattern)
    zero(path, *part)
    with start() as server:
        error = server.finish(job, FAILED).error
        assert (path.parent if "base" in pattern else path).name in error.message
        assert not server.models.ListModels(
            model_pb2.ListModelsRequest(include_unloaded=True)
        ).models


def test_a_damaged_version_is_neither_served_nor_sent_nor_trained_on(start, state, base):
    with start() as server:
        server.train(**request(base, "m", epochs=1))
    zero(state / "models" / "m" / "1" / "model.safetensors", 0.25, 0.75)
    with start() as server:
        assert "does not match its checksum" in server.log()
        for call in [
            lambda: server.models.LoadModel(model_pb2.LoadModelRequest(name="m", version="1")),
            lambda: list(server.models.DownloadModel(model_pb2.DownloadModelRequest(name="m"))),
            lambda: server.submit(**request("m", "other")),
        ]:
            assert refusal(call).reason == "CHECKSUM_MISMATCH"


def test_a_damaged_data_set_is_not_trained_on(start, state, base):
    with start() as server:
        dataset = upload(server, 1)
    store = state / "pith.db"
    store.write_bytes(store.read_bytes().replace(b"aaaa", b"aaab", 1))
    with start() as server:
        fields = request(base, "m", train_examples=None, train_dataset=dataset.id)
        assert refusal(server.submit, **fields).reason == "JOB_STORE_FAILED"
        assert upload(server, 1) == dataset
        # Read whole now, so its one label is noticed.
        assert refusal(server.submit, **fields).reason == "INVALID_LABELS"


def test_uploads_and_submissions_are_held_to_the_memory_for_calls(start, base):
    with start("--max_admitted_bytes", 20_000_000) as server:
        assert refusal(upload, server, 10).reason == "OUT_OF_MEMORY"
        fields = request(base, "m", train_examples=None, train_dataset=upload(server, 3).id)
        assert refusal(server.submit, **fields).reason == "OUT_OF_MEMORY"
        # Small on the wire, but not once it is parsed.
        assert refusal(server.submit, train_examples=[{}] * 500_000).reason == "OUT_OF_MEMORY"
        wait_until(lambda: server.metric("pith_admitted_bytes") == 0)


def test_a_folder_that_cannot_be_read_is_not_taken_for_an_empty_one(
    start, state, base, sources, model_root
):
    source = shutil.copytree(sources["bert"], model_root / "usurper", dirs_exist_ok=True)
    with start() as server:
        (state / "models" / "m").symlink_to("m")  # Stops even the superuser.
        for call, message in [
            (server.models.LoadModel, model_pb2.LoadModelRequest(name="m", source=str(source))),
            (server.models.LoadModel, model_pb2.LoadModelRequest(name="m", version="1")),
            (server.models.ListModels, model_pb2.ListModelsRequest(include_unloaded=True)),
            (server.models.DeleteModel, model_pb2.DeleteModelRequest(name="m", all_versions=True)),
            (server.trainer.Train, train_pb2.TrainRequest(**request("m", "other"))),
        ]:
            assert refusal(call, message).reason == "FILE_UNREADABLE"


@pytest.mark.parametrize("vacuum", ["FULL", "INCREMENTAL"])
def test_data_sets_can_be_deleted_from_a_full_disk(start, small_disk, vacuum):
    state = small_disk / "state"
    with start(state_dir=state) as server:
        datasets = [upload(server, 15, letter) for letter in "ab"]
    with contextlib.closing(sqlite3.connect(state / "pith.db")) as database:
        database.execute(f"PRAGMA auto_vacuum = {vacuum}")  # The first release made it FULL.
    with start(state_dir=state) as server:
        for dataset in datasets:
            fill(small_disk)
            delete(server, dataset)
            assert shutil.disk_usage(small_disk).free > 14_000_000
    assert b"aaaa" not in (state / "pith.db").read_bytes()


@pytest.mark.parametrize("reserve", [True, False])
def test_a_job_that_was_cancelled_on_a_full_disk_stays_cancelled(start, base, small_disk, reserve):
    state = small_disk / "state"
    with start(state_dir=state) as server:
        server.submit(**endless(base, "m", batch_size=1, validation_fraction=0.001))
        jobs = [server.submit(**request(base, "m")) for _ in range(3)]
        for job in jobs:
            if not reserve:
                # Nor does removing the job's files make room.
                (state / "pith.db-reserve").unlink(missing_ok=True)
                for file in (state / "jobs" / job.id / "base").iterdir():
                    (small_disk / f"{job.id}-{file.name}").hardlink_to(file)
            fill(small_disk)
            assert (
                server.trainer.CancelJob(train_pb2.CancelJobRequest(id=job.id)).job.state
                == CANCELLED
            )
        server.kill()
    (small_disk / "filler").unlink()
    with start(state_dir=state) as server:
        assert [server.job(job).state for job in jobs] == [CANCELLED] * 3


def test_data_sets_have_a_quota(start):
    with start("--dataset_quota_bytes", 2_500_000) as server:
        first = upload(server, 2)
        assert upload(server, 2) == first
        assert refusal(upload, server, 1).reason == "DATASET_QUOTA_EXCEEDED"
        delete(server, first)
        assert upload(server, 1).examples == 10
