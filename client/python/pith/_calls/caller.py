"""Sends any request, which is known by its type."""

import uuid
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, TypeVar, Unpack

import grpc
from google.protobuf.message import Message

from pith._calls.attempts import Attempts
from pith._calls.channel import Connection
from pith._calls.options import CallOptions, Seconds
from pith._calls.requests import check_call_options, seconds_of
from pith._calls.transport import Pending, Rpc, Transport
from pith.v1 import explain_pb2, model_pb2, train_pb2

Response = TypeVar("Response", bound=Message)

_METHODS = {
    method.input_type.full_name: method
    for module in (explain_pb2, model_pb2, train_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


class Caller:
    def __init__(
        self, transport: Transport, to: Connection, timeout: Seconds | None, retries: int
    ) -> None:
        self._transport = transport
        self._to = to
        self._timeout = timeout
        self._retries = retries

    async def call(
        self, request: Message, response: type[Response], **options: Unpack[CallOptions]
    ) -> Response:
        """Any method without streams, which is known by its request."""
        check_call_options(options)
        method = _METHODS.get(request.DESCRIPTOR.full_name)
        if method is None or method.client_streaming or method.server_streaming:
            raise TypeError(
                f"{type(request).__name__} is not the request of a call without streams."
            )
        if isinstance(request, train_pb2.TrainRequest) and not request.request_id:
            # So that a retry cannot start a second job.
            named = train_pb2.TrainRequest(request_id=uuid.uuid4().hex)
            named.MergeFrom(request)
            request = named
        return await self._send(request, response, options)

    def _attempts(self, kind: type[Message], options: CallOptions) -> Attempts:
        method = _METHODS[kind.DESCRIPTOR.full_name]
        timeout = options.get("timeout", self._timeout)
        return Attempts(
            f"/{method.containing_service.full_name}/{method.name}",
            self._to.metadata,
            self._retries,
            None if timeout is None else seconds_of(timeout),
            options.get("request_id"),
        )

    async def _send(
        self, request: Message, response: type[Response], options: CallOptions
    ) -> Response:
        data = request.SerializeToString()
        attempts = self._attempts(type(request), options)
        reply = await self._persist(attempts, lambda rpc: self._transport.start(rpc, data))
        return response.FromString(reply)

    async def _persist(self, attempts: Attempts, start: Callable[[Rpc], Pending]) -> bytes:
        while True:
            pending = start(attempts.next())
            try:
                return await pending.reply()
            except grpc.RpcError as error:
                pause = attempts.pause_after(error)
            finally:
                pending.cancel()  # After Ctrl-C, the server need not go on.
            await self._transport.sleep(pause)

    async def _stream(
        self, request: Message, response: type[Response], options: CallOptions
    ) -> AsyncGenerator[Response, None]:
        data = request.SerializeToString()
        attempts = self._attempts(type(request), options)
        while True:
            has_begun = False
            try:
                async with aclosing(self._transport.stream(attempts.next(), data)) as replies:
                    async for reply in replies:
                        has_begun = True
                        yield response.FromString(reply)
                return
            except grpc.RpcError as error:
                if has_begun:
                    raise attempts.failure(error) from None
                await self._transport.sleep(attempts.pause_after(error))

    async def _list(
        self, request: Any, response: type[Message], field: str, options: CallOptions
    ) -> list[Any]:
        """The items of every page."""
        check_call_options(options)
        items: list[Any] = []
        while True:
            page: Any = await self._send(request, response, options)
            items += getattr(page, field)
            if not page.next_page_token:
                return items
            request.page_token = page.next_page_token
