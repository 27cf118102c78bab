"""The blocking client, and its twin for asyncio."""

import asyncio
import time
import uuid
from collections.abc import Sequence
from typing import Self, TypeVar, Unpack, cast

import grpc
import grpc.aio
from google.protobuf.message import Message

from pith._answer import Answer
from pith._attempts import Attempts
from pith._channel import Connection, Tls
from pith._errors import PithError
from pith._explained import Explained
from pith._requests import ExplainOptions, InputOptions, MaskOptions, WhyOptions, make
from pith.v1 import explain_pb2, model_pb2, train_pb2

Response = TypeVar("Response", bound=Message)
Trailers = Sequence[tuple[str, str | bytes]]

_PATHS = {
    method.input_type.full_name: f"/{service.full_name}/{method.name}"
    for module in (explain_pb2, model_pb2, train_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    if not (method.client_streaming or method.server_streaming)
}


def _encode(request: Message) -> tuple[str, bytes]:
    """The method's path, and what to send it."""
    if request.DESCRIPTOR.full_name not in _PATHS:
        raise TypeError(f"{type(request).__name__} is not the request of a call without streams.")
    if isinstance(request, train_pb2.TrainRequest) and not request.request_id:
        # So that a retry cannot start a second job.
        named = train_pb2.TrainRequest(request_id=uuid.uuid4().hex)
        named.MergeFrom(request)
        request = named
    return _PATHS[request.DESCRIPTOR.full_name], request.SerializeToString()


def _failure(error: grpc.RpcError) -> PithError:
    trailers = cast(Trailers, error.trailing_metadata() or ())
    return PithError(error.code(), error.details() or "", trailers)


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
        timeout: float | None = 600,
        retries: int = 4,
    ) -> None:
        self._to = to = Connection(address, key, tls, retries)
        self._timeout = timeout
        self._retries = retries
        self._channel = (
            grpc.secure_channel(to.target, to.credentials, to.options)
            if to.credentials
            else grpc.insecure_channel(to.target, to.options)
        )

    def why(self, text: str, **options: Unpack[WhyOptions]) -> Answer:
        """The fewest words that are enough for the decision, and the fewest that flip it."""
        request = make(explain_pb2.WhyRequest, text, options)
        return Answer(request.input, self.call(request, explain_pb2.WhyResponse))

    def explain(self, text: str, **options: Unpack[ExplainOptions]) -> Explained:
        request = make(explain_pb2.ExplainRequest, text, options)
        return Explained(request.input, self.call(request, explain_pb2.ExplainResponse))

    def score(
        self,
        text: str,
        explanations: Sequence[explain_pb2.Candidate],
        **options: Unpack[MaskOptions],
    ) -> explain_pb2.ScoreResponse:
        request = make(explain_pb2.ScoreRequest, text, {"explanations": explanations, **options})
        return self.call(request, explain_pb2.ScoreResponse)

    def predict(self, text: str, **options: Unpack[InputOptions]) -> explain_pb2.PredictResponse:
        return self.call(
            make(explain_pb2.PredictRequest, text, options), explain_pb2.PredictResponse
        )

    def call(self, request: Message, response: type[Response]) -> Response:
        """Any method without streams, which is known by its request."""
        path, data = _encode(request)
        method: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(path)
        attempts = Attempts(self._retries, self._timeout)
        while True:
            try:
                return response.FromString(method(data, attempts.time_left(), self._to.metadata))
            except grpc.RpcError as error:
                time.sleep(attempts.pause_after(_failure(error)))

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient:
    """Client for asyncio. Make it inside the event loop. Cancelling a task cancels its call."""

    def __init__(
        self,
        address: str | None = None,
        *,
        key: str | None = None,
        tls: Tls | None = None,
        timeout: float | None = 600,
        retries: int = 4,
    ) -> None:
        self._to = to = Connection(address, key, tls, retries)
        self._timeout = timeout
        self._retries = retries
        self._channel = (
            grpc.aio.secure_channel(to.target, to.credentials, to.options)
            if to.credentials
            else grpc.aio.insecure_channel(to.target, to.options)
        )

    async def why(self, text: str, **options: Unpack[WhyOptions]) -> Answer:
        request = make(explain_pb2.WhyRequest, text, options)
        return Answer(request.input, await self.call(request, explain_pb2.WhyResponse))

    async def explain(self, text: str, **options: Unpack[ExplainOptions]) -> Explained:
        request = make(explain_pb2.ExplainRequest, text, options)
        return Explained(request.input, await self.call(request, explain_pb2.ExplainResponse))

    async def score(
        self,
        text: str,
        explanations: Sequence[explain_pb2.Candidate],
        **options: Unpack[MaskOptions],
    ) -> explain_pb2.ScoreResponse:
        request = make(explain_pb2.ScoreRequest, text, {"explanations": explanations, **options})
        return await self.call(request, explain_pb2.ScoreResponse)

    async def predict(
        self, text: str, **options: Unpack[InputOptions]
    ) -> explain_pb2.PredictResponse:
        return await self.call(
            make(explain_pb2.PredictRequest, text, options), explain_pb2.PredictResponse
        )

    async def call(self, request: Message, response: type[Response]) -> Response:
        path, data = _encode(request)
        method: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(path)
        attempts = Attempts(self._retries, self._timeout)
        while True:
            try:
                reply = await method(data, timeout=attempts.time_left(), metadata=self._to.metadata)
                return response.FromString(reply)
            except grpc.aio.AioRpcError as error:
                await asyncio.sleep(attempts.pause_after(_failure(error)))

    async def close(self) -> None:
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
