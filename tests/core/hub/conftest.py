import os
import socket

import pytest

from tests.core.checkpoint.tool import run_tool
from tests.core.hub.fake_hub import REPO, FakeHub
from tests.core.hub.fetching import MODEL, UNREAD


@pytest.fixture
def hub():
    with FakeHub() as hub:
        yield hub


@pytest.fixture
def commit(hub):
    return hub.publish(MODEL | UNREAD)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / ".cache" / "huggingface" / "hub"


@pytest.fixture
def blobs(cache):
    return cache / "models--org--name" / "blobs"


@pytest.fixture
def environment(hub, tmp_path):
    """Inherits nothing, so no test can see the user's cache, token or proxy."""
    return {"HOME": str(tmp_path), "HF_ENDPOINT": hub.url, "PATH": os.defpath}


@pytest.fixture
def fetch(environment, tmp_path):
    def run(source=REPO, wrapper=(), **variables):
        env = environment | {name: str(value) for name, value in variables.items()}
        return run_tool("fetch", source, wrapper=wrapper, env=env, cwd=tmp_path)

    return run


@pytest.fixture
def idle_socket():
    """Refuses connections, or after listen() accepts them and never answers."""
    with socket.socket() as idle:
        idle.bind(("127.0.0.1", 0))
        yield idle
