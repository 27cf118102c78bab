import asyncio
import contextlib
import inspect

import pytest

from tests.support.api import pith
from tests.support.server import Server
from tests.support.small_models import write_small


class ThroughAsyncio:
    """An AsyncClient that is called like a Client, so that one test covers both."""

    def __init__(self, *arguments, **options):
        async def connect():
            return pith.AsyncClient(*arguments, **options)

        self._runner = asyncio.Runner()
        self._client = self._runner.run(connect())

    def __getattr__(self, name):
        def call(*arguments, **options):
            result = getattr(self._client, name)(*arguments, **options)
            return self._iterate(result) if inspect.isasyncgen(result) else self._wait(result)

        return call

    def _wait(self, awaitable):
        return self._runner.get_loop().run_until_complete(awaitable)

    def _iterate(self, items):
        try:
            with contextlib.suppress(StopAsyncIteration):
                while True:
                    yield self._wait(anext(items))
        finally:
            self._wait(items.aclose())

    def close(self):
        self._wait(self._client.close())
        self._runner.close()


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request):
    kind = pith.Client if request.param == "blocking" else ThroughAsyncio
    with contextlib.ExitStack() as clients:
        yield lambda *a, **options: clients.enter_context(contextlib.closing(kind(*a, **options)))


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return write_small(tmp_path_factory.mktemp("allowed") / "small", "bert")


@pytest.fixture(scope="session")
def explainer(small):
    with Server({"m": small}, "--threads", "1") as server:
        yield server


@pytest.fixture
def client(connect, explainer):
    return connect(explainer.address)
