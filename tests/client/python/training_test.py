"""Jobs, data sets and models, through both clients."""

import pandas
import pytest

from tests.client.command.fake_server import FakeServer, job
from tests.support.api import pith, train_pb2
from tests.support.checkpoints import Reference, logits_of
from tests.support.server import Server
from tests.support.small_models import files_of
from tests.support.training import reviews

ROWS = [(example["input"]["text"], example["label"]) for example in reviews(80)]
FRAME = pandas.DataFrame(ROWS, columns=["text", "label"])


@pytest.fixture
def start(small, tmp_path):
    flags = ["--state_dir", tmp_path / "state", "--model_root", small.parent, "--threads", "1"]
    return lambda *more: Server({}, *flags, *more)


@pytest.fixture
def client(connect, start):
    with start() as server:
        yield connect(server.address)


@pytest.fixture
def settings(small):
    names = {"base_model": str(small), "output_model": "m", "recipe": "standard"}
    return names | {"epochs": 4, "batch_size": 8, "learning_rate": 5e-3}


@pytest.fixture
def fake():
    server = FakeServer()
    yield server
    server.stop()


def test_a_list_a_frame_a_file_and_an_upload_train_the_same_model(
    client, settings, tmp_path, capsys
):
    FRAME.to_csv(tmp_path / "data.csv")
    dataset = client.upload_dataset(ROWS, display_name="reviews")
    jobs = [
        client.train(data, progress=True, **settings)
        for data in (ROWS, FRAME, tmp_path / "data.csv", dataset)
    ]
    assert "36/36" in capsys.readouterr().err
    assert len({(job.settings.data_hash, job.epochs[-1].loss) for job in jobs}) == 1
    assert client.predict("good great fine").prediction.label == "positive"
    assert client.list_jobs() == jobs[::-1]
    assert (client.list_datasets(), dataset.examples) == ([dataset], 80)

    client.delete_dataset(dataset)
    client.delete_job(jobs[0].id)
    assert (client.list_datasets(), len(client.list_jobs())) == ([], 3)


def test_a_version_is_stored_previewed_downloaded_promoted_and_deleted(client, settings, tmp_path):
    client.train(ROWS, **settings)
    assert client.train(ROWS, validation=FRAME, store_only=True, seed=1, **settings).held_back
    assert client.load_model("m@2").preview
    folder = client.download_model("m@2", tmp_path / "out" / "model")
    assert files_of(folder) == files_of(tmp_path / "state" / "models" / "m" / "2")
    assert list(folder.parent.iterdir()) == [folder]
    served = logits_of(client.predict("good bad", model="m@2").prediction)
    assert served == pytest.approx(Reference(folder).logits("good bad"), abs=1e-4)
    with pytest.raises(FileExistsError):
        client.download_model("m", folder)

    client.load_model("m", version=2)
    client.delete_model("m@1")
    assert client.get_model().stored_versions == ["2"]
    client.unload_model("m")
    assert (client.list_models(), len(client.list_models(include_unloaded=True))) == ([], 1)
    client.delete_model("m", all_versions=True)
    assert client.list_models(include_unloaded=True) == []


def test_a_refused_example_is_named_by_its_line_and_warnings_are_issued(client, settings, tmp_path):
    path = tmp_path / "dev.csv"
    path.write_text('text,label\n"two\nlines",positive\n' + "bad " * 600 + ",negative\n")
    with pytest.raises(pith.PithError) as caught:
        client.train(ROWS, validation=path, **settings)
    assert caught.value.__notes__ == [f"That is line 4 of {path}."]
    with pytest.warns(pith.PithWarning) as warned:
        client.train(ROWS, validation=path, max_tokens=32, **settings)
    assert [warning.message.reason for warning in warned].count("INPUTS_TRUNCATED") == 1


def test_a_job_is_found_again_by_its_request_id_and_can_be_cancelled(client, settings):
    settings |= {"epochs": 1000, "batch_size": 1, "request_id": "monday's run", "wait": False}
    started = client.train(ROWS, **settings)
    assert client.train(ROWS, **settings).id == started.id
    with pytest.raises(pith.PithError, match="DEADLINE") as caught:
        client.wait_for_job(started, timeout=0.2)
    assert started.id in caught.value.__notes__[0]
    assert client.cancel_job(started) == client.get_job(started)
    with pytest.raises(pith.PithError) as caught:
        client.wait_for_job(started.id)
    assert (caught.value.reason, caught.value.values) == ("JOB_CANCELLED", {"job_id": started.id})


def test_watching_goes_on_across_a_restart(connect, start, settings):
    settings |= {"epochs": 1000, "batch_size": 1}
    with start() as server:
        client = connect(server.address, timeout=60)
        updates = client.watch_job(client.train(ROWS, wait=False, **settings))
        started = next(updates)
    with start("--listen", server.address, "--metrics_listen", "127.0.0.1:0") as server:
        server.trainer.CancelJob(train_pb2.CancelJobRequest(id=started.id))
        *_, last = updates
    assert last.state == train_pb2.JOB_STATE_CANCELLED


def test_data_beyond_one_message_is_uploaded_in_order_and_removed(connect, fake, settings):
    rows = [(f"{i} " + "x" * 1000, i % 2) for i in range(7000)]
    # As if another job on the same examples had just deleted the upload.
    fake.before = lambda *_: len(fake.requests) == 1 and fake.trainer.datasets.clear()
    settings |= {"labels": [1, 0], "class_weights": {1: 2.0}}
    assert connect(fake.address).train(rows, **settings).model_version == "3"
    assert (fake.requests[1].labels, fake.requests[1].class_weights) == (["1", "0"], {"1": 2.0})
    assert [example.input.text for example in fake.trainer.examples] == [text for text, _ in rows]
    assert len(fake.trainer.chunks) > 5
    assert fake.trainer.datasets == {}


def test_a_failed_job_raises_its_own_error_and_lists_have_every_page(connect, fake):
    failure = {"code": 8, "reason": "DISK_FULL", "message": "No room."}
    fake.trainer.watch = lambda _: [job("FAILED", error=failure)]
    client = connect(fake.address)
    with pytest.raises(pith.PithError, match="RESOURCE_EXHAUSTED: No room.") as caught:
        client.wait_for_job("j1")
    assert caught.value.reason == "DISK_FULL"
    assert len(client.list_jobs()) == 2


def piece(file="a", data=b"xy", file_bytes=2, total_bytes=2):
    return locals()


@pytest.mark.parametrize(
    "pieces",
    [
        [],
        [piece(data=b"x")],
        [piece(), piece()],
        [piece(total_bytes=3)],
        [piece("../a")],
        [piece("..")],
    ],
)
def test_a_damaged_download_leaves_nothing(connect, fake, tmp_path, pieces):
    fake.download = lambda _: pieces
    with pytest.raises(pith.PithError, match="damaged"):
        connect(fake.address).download_model("m", tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
