"""Many inputs, with several calls in flight."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, TypeVar, Unpack, cast

from pith._calls.attempts import REQUEST_ID, Attempts
from pith._calls.caller import Caller
from pith._calls.options import CallOptions, ExplainOptions, WhyOptions
from pith._calls.requests import make
from pith._calls.window import run_window
from pith._data.inputs import Inputs, read_inputs
from pith._errors import PithError, warn
from pith._progress import progress_bar
from pith._results.answer import Answer
from pith._results.batch import Batch, BatchError
from pith._results.explained import Explained
from pith.v1 import explain_pb2

R = TypeVar("R", Answer, Explained)

_KEYWORDS = ("concurrency", "progress")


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
            return make(kind, text, {**options, "text_pair": pair} if pair else options, _KEYWORDS)

        def prepare(place: int) -> tuple[Attempts, bytes]:
            own = options
            if (name := options.get("request_id")) and REQUEST_ID.fullmatch(name):
                own = cast(CallOptions, {**options, "request_id": f"{name[:52]}-{place}"})
            return self._attempts(kind, own), request_for(place).SerializeToString()

        results: dict[int, R | PithError] = {}

        def finished() -> Batch[R]:
            places = itertools.takewhile(results.__contains__, itertools.count())
            return Batch([results[place] for place in places], index)

        try:
            with progress_bar(progress, total=len(texts), unit="text") as bar:
                replies = run_window(self._transport, len(texts), concurrency, prepare)
                async with aclosing(replies):
                    async for place, reply in replies:
                        results[place] = (
                            read(request_for(place), reply) if isinstance(reply, bytes) else reply
                        )
                        bar.update()
        except PithError as error:
            raise BatchError.of(error, finished()) from None
        except (KeyboardInterrupt, asyncio.CancelledError) as error:
            vars(error)["finished"] = done = finished()
            error.add_note(f"The first {len(done)} results are in this exception's `finished`.")
            raise

        batch = finished()
        if errors := batch.errors:
            place, first = next(iter(errors.items()))
            message = f"{len(errors)} of {len(batch)} inputs were refused; see `errors`."
            warn(f"{message} The first is number {place}, from 0: {first.message}", first.reason)
        return batch
