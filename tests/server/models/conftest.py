from collections.abc import Iterator

import pytest

from tests.support.server import Server


@pytest.fixture(scope="module")
def loader(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """A server that loads models from any test's tmp_path."""
    root = tmp_path_factory.getbasetemp()
    with Server({}, "--model_root", root, "--threads", "1", "--drafts", "false") as running:
        yield running
