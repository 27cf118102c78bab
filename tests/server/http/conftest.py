import functools

import pytest

from tests.server.http.support import HTTP
from tests.support.server import Server
from tests.support.small_models import write_small


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return write_small(tmp_path_factory.mktemp("small"), "bert", num_labels=3)


@pytest.fixture(scope="session")
def start(small):
    return functools.partial(Server, {"m": small}, *HTTP, "--threads", "1", "--log_format", "json")


@pytest.fixture(scope="module")
def web(start):
    with start("--http_hosts", "pith.test") as server:
        yield server
