"""The only code that differs between blocking and asyncio: how to wait.

The methods of a Blocking transport are coroutines that never suspend, so whatever is written on
top of them runs to its end in `run_now`, without an event loop.
"""

import asyncio
import queue
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

import grpc
import grpc.aio

from pith._calls.channel import Connection

T = TypeVar("T")


class Rpc(NamedTuple):
    path: str
    timeout: float | None
    metadata: tuple[tuple[str, str], ...]


class Pending(NamedTuple):
    """A call under way. `reply` raises grpc.RpcError."""

    reply: Callable[[], Awaitable[bytes]]
    cancel: Callable[[], object]
    add_done_callback: Callable[[Callable[[Any], None]], object]


class Mailbox(NamedTuple):
    """A queue that a call's callback can put a number in."""

    put: Callable[[int], None]
    get: Callable[[], Awaitable[int]]


class Transport(Protocol):
    def start(self, rpc: Rpc, request: bytes) -> Pending: ...

    def start_upload(self, rpc: Rpc, requests: Iterable[bytes]) -> Pending: ...

    def stream(self, rpc: Rpc, request: bytes) -> AsyncGenerator[bytes, None]:
        """Closing it cancels the call."""

    def mailbox(self) -> Mailbox: ...

    async def sleep(self, seconds: float) -> None: ...

    async def offload(self, work: Callable[[], T]) -> T:
        """For work that would hold up an event loop."""


def run_now(awaitable: Awaitable[T]) -> T:
    try:
        awaitable.__await__().send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise AssertionError("A blocking call tried to suspend.")


class Blocking:
    def __init__(self, to: Connection) -> None:
        self.channel = (
            grpc.secure_channel(to.target, to.credentials, to.options)
            if to.credentials
            else grpc.insecure_channel(to.target, to.options)
        )

    def start(self, rpc: Rpc, request: bytes) -> Pending:
        method: Any = self.channel.unary_unary(rpc.path)
        return self._pending(method.future(request, rpc.timeout, rpc.metadata))

    def start_upload(self, rpc: Rpc, requests: Iterable[bytes]) -> Pending:
        method: Any = self.channel.stream_unary(rpc.path)
        return self._pending(method.future(iter(requests), rpc.timeout, rpc.metadata))

    async def stream(self, rpc: Rpc, request: bytes) -> AsyncGenerator[bytes, None]:
        method: Any = self.channel.unary_stream(rpc.path)
        call = method(request, rpc.timeout, rpc.metadata)
        try:
            for reply in call:
                yield reply
        finally:
            call.cancel()

    def mailbox(self) -> Mailbox:
        numbers: queue.SimpleQueue[int] = queue.SimpleQueue()

        async def get() -> int:
            return numbers.get()

        return Mailbox(numbers.put, get)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    @staticmethod
    def _pending(future: "grpc.Future[bytes]") -> Pending:
        async def reply() -> bytes:
            return future.result()

        return Pending(reply, future.cancel, future.add_done_callback)


class Asyncio:
    def __init__(self, to: Connection) -> None:
        self.channel = (
            grpc.aio.secure_channel(to.target, to.credentials, to.options)
            if to.credentials
            else grpc.aio.insecure_channel(to.target, to.options)
        )

    def start(self, rpc: Rpc, request: bytes) -> Pending:
        method: Any = self.channel.unary_unary(rpc.path)
        call = method(request, timeout=rpc.timeout, metadata=rpc.metadata)
        return Pending(lambda: call, call.cancel, call.add_done_callback)

    def start_upload(self, rpc: Rpc, requests: Iterable[bytes]) -> Pending:
        method: Any = self.channel.stream_unary(rpc.path)
        call = method(iter(requests), timeout=rpc.timeout, metadata=rpc.metadata)
        return Pending(lambda: call, call.cancel, call.add_done_callback)

    async def stream(self, rpc: Rpc, request: bytes) -> AsyncGenerator[bytes, None]:
        method: Any = self.channel.unary_stream(rpc.path)
        call = method(request, timeout=rpc.timeout, metadata=rpc.metadata)
        try:
            while (reply := await call.read()) is not grpc.aio.EOF:
                yield reply
        finally:
            call.cancel()

    def mailbox(self) -> Mailbox:
        numbers: asyncio.Queue[int] = asyncio.Queue()
        return Mailbox(numbers.put_nowait, numbers.get)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def offload(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)
