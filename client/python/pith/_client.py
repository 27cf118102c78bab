"""The client for asyncio, and its blocking twin."""

import functools
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack

from google.protobuf.message import Message

from pith._calls.batches import Batches
from pith._calls.caller import Response
from pith._calls.channel import Connection, Tls
from pith._calls.explaining import Explaining
from pith._calls.models import Models
from pith._calls.options import CallOptions, Seconds
from pith._calls.training import Training
from pith._calls.transport import Asyncio, Blocking, run_now

P = ParamSpec("P")
T = TypeVar("T")


class _Calls(Explaining, Batches, Training, Models):
    pass


class _BlockingCalls(_Calls):
    """They go through their client's `call`, which a subclass may override."""

    client: "Client"

    async def call(
        self, request: Message, response: type[Response], **options: Unpack[CallOptions]
    ) -> Response:
        return self.client.call(request, response, **options)


class AsyncClient(_Calls):
    """Client for asyncio. Make it inside the event loop. Cancelling a task cancels its call."""

    def __init__(
        self,
        address: str | None = None,
        *,
        key: str | None = None,
        tls: Tls | None = None,
        timeout: Seconds | None = 600,
        retries: int = 4,
    ) -> None:
        to = Connection(address, key, tls, retries)
        transport = Asyncio(to)
        super().__init__(transport, to, timeout, retries)
        self._channel = transport.channel

    async def close(self) -> None:
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


def _blocking(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate["Client", P], T]:
    @functools.wraps(method)
    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_now(method(client._calls, *args, **kwargs))

    return call


def _blocking_stream(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["Client", P], Generator[T, None, None]]:
    @functools.wraps(method)
    def call(client: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        items = method(client._calls, *args, **kwargs)
        try:
            while True:
                yield run_now(anext(items))
        except StopAsyncIteration:
            return
        finally:
            run_now(items.aclose())

    return call


class Client:
    """A connection to a server or its replicas. Share one between threads.

    `address` is HOST:PORT, where every address of HOST is a replica, or IPv4 addresses with ports
    between commas. It and `key` default to PITH_SERVER and PITH_KEY. `timeout` is in seconds a
    call, and includes `retries` of a server that is busy, and as many, up to four, of one that is
    unreachable. A failed call raises PithError.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        key: str | None = None,
        tls: Tls | None = None,
        timeout: Seconds | None = 600,
        retries: int = 4,
    ) -> None:
        to = Connection(address, key, tls, retries)
        transport = Blocking(to)
        self._calls = _BlockingCalls(transport, to, timeout, retries)
        self._calls.client = weakref.proxy(self)
        self._channel = transport.channel

    why = _blocking(_Calls.why)
    why_many = _blocking(_Calls.why_many)
    explain = _blocking(_Calls.explain)
    explain_many = _blocking(_Calls.explain_many)
    explain_stream = _blocking_stream(_Calls.explain_stream)
    score = _blocking(_Calls.score)
    predict = _blocking(_Calls.predict)
    tokenize = _blocking(_Calls.tokenize)

    train = _blocking(_Calls.train)
    wait_for_job = _blocking(_Calls.wait_for_job)
    watch_job = _blocking_stream(_Calls.watch_job)
    list_jobs = _blocking(_Calls.list_jobs)
    get_job = _blocking(_Calls.get_job)
    cancel_job = _blocking(_Calls.cancel_job)
    delete_job = _blocking(_Calls.delete_job)

    upload_dataset = _blocking(_Calls.upload_dataset)
    list_datasets = _blocking(_Calls.list_datasets)
    delete_dataset = _blocking(_Calls.delete_dataset)

    list_models = _blocking(_Calls.list_models)
    get_model = _blocking(_Calls.get_model)
    load_model = _blocking(_Calls.load_model)
    unload_model = _blocking(_Calls.unload_model)
    download_model = _blocking(_Calls.download_model)
    delete_model = _blocking(_Calls.delete_model)

    call = _blocking(_Calls.call)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
