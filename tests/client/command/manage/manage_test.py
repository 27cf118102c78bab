"""`pith models`, `pith jobs` and `pith datasets` against a fake server."""

import signal
import threading

import pytest

from tests.client.command.support import (
    INTERRUPTED,
    NOT_FOUND,
    OTHER,
    PATIENCE,
    REFUSED,
    UNAVAILABLE,
    Code,
    parsed,
    sent,
    wait_until_cancelled,
)


@pytest.mark.parametrize(
    ("arguments", "request_", "shown"),
    [
        ("models load train", {"name": "train"}, "train\n"),
        ("models load m --model_version 2", {"name": "m", "version": "2"}, "m\n"),
        (
            "models load m --source a/b --head sigmoid --markers",
            {"name": "m", "source": "a/b", "head": "HEAD_SIGMOID", "readMarkers": True},
            "m\n",
        ),
        ("models preview m@2", {"name": "m@2"}, "m@2\n"),
        ("models promote m@2", {"name": "m", "version": "2"}, "m\n"),
        ("models unload m", {"name": "m"}, "Unloaded m."),
        ("models delete m --model_version 2", {"name": "m", "version": "2"}, "version 2 of m"),
        ("models delete m@2", {"name": "m@2", "allVersions": False}, "Deleted m@2."),
        ("models delete m --all_versions --json", {"name": "m", "allVersions": True}, "{}\n"),
        ("jobs show j1", {"id": "j1"}, "62.5%"),
        ("jobs cancel j1", {"id": "j1"}, "cancelled"),
        ("jobs delete j1", {"id": "j1"}, "Deleted job j1."),
    ],
)
def test_each_command_makes_its_call(pith, server, arguments, request_, shown):
    assert shown in pith(*arguments.split()).stdout
    assert sent(server) == request_


@pytest.mark.parametrize(
    ("arguments", "attempts"),
    [
        ("jobs delete j", 1),
        ("models unload m", 1),
        ("models delete m --all_versions", 1),
        ("jobs cancel j", 2),
        ("models load m", 2),
    ],
)
def test_only_calls_that_are_safe_to_repeat_are_retried(pith, server, arguments, attempts):
    server.before = lambda _, context: context.abort(Code.UNAVAILABLE, "Gone.")
    pith(*arguments.split(), "--retries", "1", code=UNAVAILABLE)
    assert len(server.requests) == attempts


def test_a_model_shows_its_versions_and_training_loaded_or_not(pith):
    loaded = " ".join(pith("models", "show", "sst2").stdout.split())
    assert "Stored versions 2, 3" in loaded
    assert "Recipe counterfactual" in loaded
    assert "80% 62.5%" in loaded
    assert pith("models", "show", "nli").stdout.endswith("not loaded\n  Stored versions  1, 4\n")


def test_jobs_lists_every_page(pith):
    assert [row.split()[1] for row in pith("jobs").stdout.splitlines()] == [
        "State",
        "running",
        "succeeded",
    ]
    assert len(parsed(pith("jobs", "list", "--json"))) == 2


def test_a_data_set_is_uploaded_listed_and_deleted(pith, server):
    key = pith(
        "datasets", "upload", "-", "--name", "mine", feed=b"text,label\na,b\n"
    ).stdout.strip()
    assert server.trainer.chunks[0].display_name == "mine"
    assert pith("datasets").stdout.splitlines()[1].split()[:2] == [key, "1"]
    pith("datasets", "delete", key)
    pith("datasets", "delete", key, code=NOT_FOUND)


def piece(file, data, size=None, total=4):
    return {"file": file, "data": data, "file_bytes": size or len(data), "total_bytes": total}


def test_a_download_becomes_a_folder_and_never_replaces_one(pith, server, tmp_path):
    server.download = lambda _: [
        piece("a", b"12", 3),
        piece("a", b"3", 3),
        piece("empty", b""),
        piece("b", b"4"),
    ]
    result = pith("models", "download", "m", "--model_version", "3", "--json", cwd=tmp_path)
    assert parsed(result) == [{"folder": "m", "version": "3", "totalBytes": "4"}]
    assert (
        "exists already"
        in pith("models", "download", "m", "--output", f"{tmp_path}/m/", code=REFUSED).stderr
    )
    assert sent(server) == {"name": "m", "version": "3"}
    [folder] = tmp_path.iterdir()
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        "a": b"123",
        "empty": b"",
        "b": b"4",
    }


def test_a_folder_that_appears_during_a_download_is_left_alone(pith, server, tmp_path):
    server.before = lambda *_: (tmp_path / "m").mkdir()
    server.download = lambda _: [piece("a", b"1234")]
    pith("models", "download", "m", cwd=tmp_path, code=REFUSED)
    assert list(tmp_path.rglob("*")) == [tmp_path / "m"]


@pytest.mark.parametrize(
    ("pieces", "cause"),
    [
        ([], "no files"),
        ([piece("../a", b"1234")], "not a plain one"),
        ([piece("a/b", b"1234")], "not a plain one"),
        ([piece("", b"1234")], "not a plain one"),
        ([piece("a", b"12")], "ends early"),
        ([piece("a", b"1234", 5)], "ends early"),
        ([piece("a", b"1234", 3)], "a is longer"),
        ([piece("a", b"1", 2), piece("b", b"234")], "a is shorter"),
        ([piece("a", b"1"), piece("b", b"23"), piece("a", b"4")], "a came twice"),
    ],
)
def test_a_damaged_download_leaves_nothing(pith, server, tmp_path, pieces, cause):
    server.download = lambda _: pieces
    assert cause in pith("models", "download", "m", cwd=tmp_path, code=OTHER).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_broken_download_is_not_continued_by_another(pith, server, tmp_path):
    def breaks(context):
        yield piece("a", b"12", 4)
        context.abort(Code.UNAVAILABLE, "Gone.")

    server.download = breaks
    pith("models", "download", "m", cwd=tmp_path, code=UNAVAILABLE)
    assert (len(server.requests), list(tmp_path.iterdir())) == (1, [])


def test_ctrl_c_during_a_download_leaves_nothing(start, server, tmp_path):
    begun = threading.Event()

    def stalls(context):
        yield piece("a", b"12", 4)
        begun.set()
        wait_until_cancelled(None, context)

    server.download = stalls
    process = start("models", "download", "m", cwd=tmp_path)
    assert begun.wait(PATIENCE)
    process.send_signal(signal.SIGINT)
    assert (process.wait(PATIENCE), list(tmp_path.iterdir())) == (INTERRUPTED, [])
