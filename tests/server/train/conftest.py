import subprocess

import pytest
import transformers

from tests.support.checkpoints import write_checkpoint
from tests.support.server import Server
from tests.support.training import VOCABULARY


@pytest.fixture(scope="session")
def model_root(tmp_path_factory):
    return tmp_path_factory.mktemp("allowed")


@pytest.fixture(scope="session")
def base(model_root):
    """A small BERT with no head."""
    settings = {"vocab_size": VOCABULARY, "initializer_range": 0.05}
    return write_checkpoint(model_root / "base", "bert", transformers.AutoModel, **settings)


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def start(state, model_root):
    """Starts a server on this test's state directory."""

    def start_server(*flags, models=None, state_dir=state):
        flags = ["--state_dir", state_dir, "--model_root", model_root, "--threads", "1", *flags]
        return Server(models or {}, *flags)

    return start_server


@pytest.fixture
def trainer(start):
    with start() as server:
        yield server


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode != 0:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", disk], check=True)
