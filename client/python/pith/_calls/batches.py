"""Many inputs, with several calls in flight."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, TypeVar, Unpack, cast

from google.protobuf.message import Message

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
from pith.v1 import common_pb2, explain_pb2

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
        kinds = explain_pb2.WhyRequest, explain_pb2.WhyResponse
        return await self._many(*kinds, Answer, inputs, concurrency, progress, options)

    async def explain_many(
        self,
        inputs: Inputs,
        *,
        concurrency: int = 8,
        progress: bool | None = None,
        **options: Unpack[ExplainOptions],
    ) -> Batch[Explained]:
        """As `why_many`, for `explain`."""
        kinds = explain_pb2.ExplainRequest, explain_pb2.ExplainResponse
        return await self._many(*kinds, Explained, inputs, concurrency, progress, options)

    async def _many(
        self,
        kind: type[explain_pb2.WhyRequest | explain_pb2.ExplainRequest],
        response: type[Message],
        result: Callable[[common_pb2.Input, Any], R],
        inputs: Inputs,
        concurrency: int,
        progress: bool | None,
        options: CallOptions,
    ) -> Batch[R]:
        if concurrency < 1:
            raise ValueError(f"concurrency cannot be {concurrency}. It must be at least 1.")
        texts, index = read_inputs(inputs)

        sent: dict[int, common_pb2.Input] = {}

        def prepare(place: int) -> tuple[Attempts, bytes]:
            text, pair = texts[place]
            fields = {**options, "text_pair": pair} if pair else options
            request: Any = make(kind, text, fields, _KEYWORDS)
            sent[place] = request.input
            own = options
            if (name := options.get("request_id")) and REQUEST_ID.fullmatch(name):
                own = cast(CallOptions, {**options, "request_id": f"{name[:52]}-{place}"})
            return self._attempts(kind, own), request.SerializeToString()

        results: dict[int, R | PithError] = {}

        def finished() -> Batch[R]:
            places = itertools.takewhile(results.__contains__, itertools.count())
            return Batch([results[place] for place in places], index)

        try:
            with progress_bar(progress, total=len(texts), unit="text") as bar:
                replies = run_window(self._transport, len(texts), concurrency, prepare)
                async with aclosing(replies):
                    async for place, reply in replies:
                        if isinstance(reply, PithError):
                            results[place] = reply
                        else:
                            results[place] = result(sent[place], response.FromString(reply))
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
