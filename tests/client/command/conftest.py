import contextlib
import os
import pty
import socket
import subprocess

import pytest

from tests.client.command.experiment import Experiment
from tests.client.command.fake_server import FakeServer
from tests.client.command.support import PATIENCE, PITH
from tests.client.command.toy_server import ToyServer


@pytest.fixture
def server():
    fake = FakeServer()
    yield fake
    fake.stop()


@pytest.fixture
def closed_address():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def start(server):
    """Starts the command, with pipes for the streams that the test does not name."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, env=None, **streams):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            env = {"PITH_SERVER": server.address, "TERM": "xterm"} | (env or {})
            process = subprocess.Popen([PITH, *arguments], env=env, **pipes | streams)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def pith(start):
    def run(*arguments, feed=b"", code=0, **options):
        process = start(*arguments, **options)
        out, err = process.communicate(feed, timeout=PATIENCE)
        assert process.returncode == code, err
        return subprocess.CompletedProcess(
            arguments, code, (out or b"").decode(), (err or b"").decode()
        )

    return run


@pytest.fixture
def on_terminal(pith):
    """Runs the command with one stream on a terminal, and returns what that showed."""

    def run(stream, *arguments, **options):
        screen, terminal = pty.openpty()
        pith(*arguments, **options, **{stream: terminal})
        os.close(terminal)
        shown = b""
        # Linux reports the end of a terminal's output as an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
        os.close(screen)
        return shown.decode()

    return run


@pytest.fixture
def toy():
    """A test module makes this its `server` to have the command talk to it."""
    fake = ToyServer()
    yield fake
    fake.stop()


@pytest.fixture
def experiment(pith, tmp_path):
    return Experiment(pith, tmp_path)


@pytest.fixture
def train(pith, server):
    """Returns the texts and labels that reached the server, and standard error."""

    def run(content, *flags, code=0):
        feed = content.encode() if isinstance(content, str) else content
        result = pith(
            "train", "--base", "b", "--output", "m", "--data", "-", *flags, feed=feed, code=code
        )
        examples = [
            (example.input.text, example.label or list(example.labels.labels))
            for example in server.trainer.examples or []
        ]
        return examples, result.stderr

    return run
