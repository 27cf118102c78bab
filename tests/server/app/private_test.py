"""A server for one program: `pith --local` and `pith.serve`, with the real programs."""

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import grpc
import pytest

from tests.support.api import pith
from tests.support.paths import BUILD
from tests.support.processes import processes_naming
from tests.support.server import PATIENCE, Server, run_pith, wait_until
from tests.support.small_models import write_small

TEXT = "the soup was cold and the wine was warm"
# What a machine may have set for its shared server.
FOR_ANOTHER_SERVER = {
    "PITH_SERVER": "127.0.0.1:1",
    "PITH_KEY": "not-the-private-servers-key",
    "PITH_TLS": "1",
    "PITH_SERVER_LISTEN": "127.0.0.1:1",
    "PITH_SERVER_KEYS_FILE": "absent",
    "PITH_SERVER_FLAGFILE": "absent",
    "PITH_SERVER_MODEL": "other=./absent",
}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    for name, value in (FOR_ANOTHER_SERVER | {"PITH_SERVER_DEVICE": "cpu"}).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_small(tmp_path_factory.mktemp("private") / "small", "bert")


@pytest.fixture(scope="module")
def expected(original):
    with Server({"m": original}) as server, pith.Client(server.address) as client:
        return str(client.why(TEXT))


@pytest.fixture
def folder(original, tmp_path):
    """Named as a sweep names its runs."""
    return Path(shutil.copytree(original, tmp_path / "[é] lr=1e-5,seed=2"))


def test_the_command_answers_as_a_shared_server_does_and_leaves_nothing(expected, folder):
    result = run_pith("why", "--model", folder, TEXT, "--local")
    assert expected.splitlines()[0] in result.stdout
    assert "pith-server" not in result.stderr
    assert not processes_naming(folder)


def test_the_command_compares_two_folders_of_one_name(original, tmp_path):
    folders = [shutil.copytree(original, tmp_path / run / "final") for run in "ab"]
    data = tmp_path / "data.jsonl"
    data.write_text(json.dumps({"text": TEXT}) + "\n")
    flags = ["--local", "--json", "--data", data, "--model", f"{folders[0]},{folders[1]}/"]
    audit = json.loads(run_pith("audit", *flags, "--output", tmp_path / "audit").stdout)
    assert (audit["model"], audit["second"]["model"]) == ("final", "final-2")
    flags += ["--methods", "fast", "--output", tmp_path / "methods"]
    run_pith("evaluate", "methods", *flags)
    groups = json.loads((tmp_path / "methods" / "results.json").read_text())["groups"]
    assert groups == [{"name": name, "models": [name]} for name in ("final", "final-2")]


def test_the_command_reports_why_a_model_does_not_load(folder):
    (folder / "model.safetensors").write_text("damaged")
    result = run_pith("why", "--local", "--json", "--model", folder, TEXT, code=1)
    error = json.loads(result.stdout)["error"]
    assert "model.safetensors" in error["message"]
    assert result.stderr == f"pith: {error['message']}\n"
    with pytest.raises(pith.PithError) as caught:
        pith.serve(folder)
    raised = caught.value
    assert (raised.code.name, raised.message) == (error["code"], error["message"])
    assert raised.reason == error["reason"] != ""


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["why", TEXT], "needs --model"),
        (["why", TEXT, "--model", "m", "--server", "127.0.0.1:1"], "not both"),
        (["why", TEXT, "--model", "m", "--replace", "marginalize"], "--language_model"),
        (["jobs"], "Start pith-server"),
    ],
)
def test_the_command_refuses_what_local_cannot_mean(arguments, remedy):
    assert remedy in run_pith(*arguments, "--local", code=2).stderr


def test_the_command_misses_its_file_before_it_loads_a_model(tmp_path):
    flags = ["--model", tmp_path / "no-model", "--input", tmp_path / "absent.csv"]
    assert "absent.csv" in run_pith("why", "--local", *flags, code=3).stderr


def test_the_command_says_when_it_has_no_server_beside_it(folder, tmp_path):
    command = [shutil.copy(BUILD / "bin" / "pith", tmp_path), "why", "a", "--local"]
    result = subprocess.run([*command, "--model", folder], capture_output=True, text=True)
    assert result.returncode == 5
    assert "--local needs pith-server" in result.stderr


def test_serve_answers_its_owner_alone_and_stops(expected, folder, capfd):
    async def ask(owner):
        async with pith.AsyncClient(owner.address, key=owner.key) as client:
            return await client.why(TEXT)

    with pith.serve(folder, threads=1, drafts=True, state_dir=None) as client:
        assert str(client.why(TEXT)) == str(asyncio.run(ask(client))) == expected
        assert [model.name for model in client.list_models()] == ["lr-1e-5-seed-2"]
        with pith.Client(client.address) as stranger, pytest.raises(pith.PithError) as caught:
            stranger.why(TEXT)
        assert caught.value.code == grpc.StatusCode.UNAUTHENTICATED
        with pith.serve(folder) as second:
            assert second.key != client.key
        assert len(processes_naming(folder)) == 1
    assert not processes_naming(folder)
    assert "pith-server" not in capfd.readouterr().err


@pytest.mark.filterwarnings("ignore::pith.PithWarning")
def test_what_serve_trains_is_there_the_next_time(folder, tmp_path):
    examples = [(TEXT, "bad"), ("the bread was good", "good")] * 8
    with pith.serve(state_dir=tmp_path / "state", model_root=[tmp_path]) as client:
        client.train(examples, base_model=str(folder), output_model="mine", epochs=1)
    with pith.serve(state_dir=tmp_path / "state") as client:
        assert client.why(TEXT).label in ("bad", "good")


def test_calls_are_logged_when_that_is_asked_for(folder, capfd):
    with pith.serve(folder, log_calls=True) as client:
        client.predict(TEXT, request_id="order-7")
    assert "order-7" in capfd.readouterr().err


def test_a_client_that_is_dropped_stops_its_server(folder):
    assert pith.serve(folder).why(TEXT).label
    assert not processes_naming(folder)


def test_serve_reports_a_wrong_flag_or_variable_and_a_missing_program(folder, monkeypatch):
    def failure(*sources, **flags):
        with pytest.raises(pith.PithError) as caught:
            pith.serve(*sources, **flags)
        return f"{caught.value.reason} {caught.value.message}"

    assert re.match("INVALID_FLAGS .*--thread=1", failure(folder, thread=1))
    assert re.match("INVALID_FLAGS .*excludes", failure(folder, listen="127.0.0.1:0"))
    assert "nothing to serve" in failure()
    assert "\x1b" not in failure(folder, threads="\x1b[31m\nmany")
    with pytest.raises(ValueError, match="source is empty"):
        pith.serve("", threads=1)
    with pytest.raises(TypeError, match="not list"):
        pith.serve([folder])
    monkeypatch.setenv("PITH_SERVER_DEVICE", "abacus")
    assert "abacus" in failure(folder)
    monkeypatch.setenv("PATH", "")
    assert re.match("SERVER_NOT_STARTED .*scripts/package", failure(folder))


def test_a_server_that_was_killed_is_reported(folder):
    client = pith.serve(folder)
    [process] = processes_naming(folder)
    os.kill(process, signal.SIGKILL)
    os.waitid(os.P_PID, process, os.WEXITED | os.WNOWAIT)
    with pytest.warns(pith.PithWarning, match="signal 9"):
        client.close()


OWNER = """
import os, pith, signal, sys, time
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
client = pith.serve(sys.argv[1])
if os.fork() == 0:  # A worker that outlives its parent, and says when it is ready.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("started", flush=True)
    os.read(0, 1)
    os._exit(0)
try:
    print("started", flush=True)
    time.sleep(600)
except KeyboardInterrupt:
    print(len(client.list_models()), flush=True)
time.sleep(600)
"""


def test_the_server_outlives_ctrl_c_and_not_its_owner(folder, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(pith.__file__).parents[1]))
    with subprocess.Popen(
        [sys.executable, "-c", OWNER, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A job in the background starts with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as owner:
        try:
            assert owner.stdout.read(16) == "started\n" * 2
            os.killpg(owner.pid, signal.SIGINT)
            assert owner.stdout.readline() == "1\n"
        finally:
            owner.kill()
        wait_until(lambda: not processes_naming(folder))


def test_the_server_ends_with_a_command_that_is_killed(folder):
    command = [BUILD / "bin" / "pith", "why", "--local", "--model", folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as waiting_for_text:
        wait_until(lambda: processes_naming(folder))
        waiting_for_text.kill()
        waiting_for_text.wait(PATIENCE)
    wait_until(lambda: not processes_naming(folder))
