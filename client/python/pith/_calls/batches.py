"""Many inputs, with several calls in flight."""

import collections
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, Unpack, cast

import grpc

from pith._calls.attempts import REQUEST_ID
from pith._calls.caller import Caller
from pith._calls.options import CallOptions, ExplainOptions, WhyOptions
from pith._calls.requests import make
from pith._calls.transport import Pending
from pith._data.inputs import Inputs, read_inputs
from pith._errors import PithError, warn
from pith._progress import progress_bar
from pith._results.answer import Answer
from pith._results.batch import Batch, BatchError
from pith._results.explained import Explained
from pith.v1 import explain_pb2

R = TypeVar("R", Answer, Explained)

# Refusals that say nothing about a batch's other inputs.
_ABOUT_ONE_INPUT = {
    *("INPUT_TOO_LONG", "INPUT_EMPTY", "TEXT_TOO_LARGE", "NOTHING_TO_MASK", "INVALID_SPAN"),
    *("OUTPUT_NOT_FINITE", "TOO_MANY_LANGUAGE_MODEL_PASSES", "REPLY_TOO_LARGE"),
    *("REQUEST_TOO_LARGE", "BUDGET_TOO_SMALL", "OUT_OF_MEMORY", "DEADLINE_EXCEEDED"),
}


class Batches(Caller):
    async def why_many(
        self,
        inputs: Inputs,
        *,
        concurrency: int = 8,
        progress: bool | None = None,
        **options: Unpack[WhyOptions],
    ) -> Batch[Answer]:
        """`why` for texts, pairs, mappings, or a DataFrame with a `text` column.

        An input that is refused has its PithError in its place. If the rest would fail too, it
        raises BatchError, which holds what was finished.
        """

        def read(request: Any, reply: bytes) -> Answer:
            return Answer(request.input, explain_pb2.WhyResponse.FromString(reply))

        return await self._many(
            explain_pb2.WhyRequest, read, inputs, concurrency, progress, options
        )

    async def explain_many(
        self,
        inputs: Inputs,
        *,
        concurrency: int = 8,
        progress: bool | None = None,
        **options: Unpack[ExplainOptions],
    ) -> Batch[Explained]:
        """As `why_many`, for `explain`."""

        def read(request: Any, reply: bytes) -> Explained:
            return Explained(request.input, explain_pb2.ExplainResponse.FromString(reply))

        return await self._many(
            explain_pb2.ExplainRequest, read, inputs, concurrency, progress, options
        )

    async def _many(
        self,
        kind: type[explain_pb2.WhyRequest | explain_pb2.ExplainRequest],
        read: Callable[[Any, bytes], R],
        inputs: Inputs,
        concurrency: int,
        progress: bool | None,
        options: CallOptions,
    ) -> Batch[R]:
        if concurrency < 1:
            raise ValueError(f"concurrency cannot be {concurrency}. It must be at least 1.")
        texts, index = read_inputs(inputs)

        def request_for(place: int) -> Any:
            text, pair = texts[place]
            return make(kind, text, {**options, "text_pair": pair} if pair else options)

        def options_for(place: int) -> CallOptions:
            name = options.get("request_id")
            if not name or not REQUEST_ID.fullmatch(name):
                return options
            return cast(CallOptions, {**options, "request_id": f"{name[:52]}-{place}"})

        results: list[R | PithError] = []
        # It halves when the server is busy, and grows back by one for each window that is not.
        width = float(concurrency)
        # The calls under way, for the inputs that follow those in `results`.
        window: collections.deque[Pending] = collections.deque()

        async def finish_oldest() -> R:
            nonlocal width
            place = len(results)
            request, attempts = request_for(place), self._attempts(kind, options_for(place))
            try:
                return read(request, await window[0].reply())
            except grpc.RpcError as error:
                failure = attempts.failure(error)
            if failure.reason != "SERVER_BUSY":
                raise failure
            # This batch may be what keeps it busy, so its other calls end first.
            width = max(1, width / 2)
            for later in list(window)[1:]:
                with suppress(grpc.RpcError):
                    await later.reply()
            data = request.SerializeToString()
            return read(
                request, await self._persist(attempts, lambda rpc: self._transport.start(rpc, data))
            )

        try:
            with progress_bar(progress, total=len(texts), unit="text") as bar:
                while len(results) < len(texts):
                    started = len(results) + len(window)
                    for place in range(started, min(len(results) + int(width), len(texts))):
                        rpc = self._attempts(kind, options_for(place)).next()
                        data = request_for(place).SerializeToString()
                        window.append(self._transport.start(rpc, data))
                    try:
                        results.append(await finish_oldest())
                    except PithError as error:
                        if error.reason not in _ABOUT_ONE_INPUT:
                            raise BatchError.of(error, Batch(results, index)) from None
                        results.append(error)
                    window.popleft()
                    width = min(concurrency, width + 1 / (width + 1))
                    bar.update()
        finally:
            for pending in window:
                pending.cancel()

        batch = Batch(results, index)
        if errors := batch.errors:
            place, first = next(iter(errors.items()))
            message = f"{len(errors)} of {len(batch)} inputs were refused; see `errors`."
            warn(f"{message} The first is number {place}, from 0: {first.message}", first.reason)
        return batch
