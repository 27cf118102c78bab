"""Keeps several calls in flight, and fewer while the server is busy."""

import heapq
from collections.abc import AsyncGenerator, Callable

import grpc

from pith._calls.attempts import Attempts
from pith._calls.transport import Pending, Transport
from pith._errors import PithError

# Refusals that say nothing about the other inputs.
_ABOUT_ONE_INPUT = {
    *("INPUT_TOO_LONG", "INPUT_EMPTY", "TEXT_TOO_LARGE", "NOTHING_TO_MASK", "INVALID_SPAN"),
    *("OUTPUT_NOT_FINITE", "TOO_MANY_LANGUAGE_MODEL_PASSES", "REPLY_TOO_LARGE"),
    *("REQUEST_TOO_LARGE", "BUDGET_TOO_SMALL", "OUT_OF_MEMORY", "DEADLINE_EXCEEDED"),
    # A task may need a second text, or forbid one.
    *("INVALID_TEMPLATE", "CONFLICTING_FIELDS"),
}


async def run_window(
    transport: Transport,
    count: int,
    concurrency: int,
    prepare: Callable[[int], tuple[Attempts, bytes]],
) -> AsyncGenerator[tuple[int, bytes | PithError], None]:
    """Yields each call's place with its reply or refusal, as they come.

    A failure that the rest would meet too is raised, once the calls before it have ended.
    """
    waiting = list(range(count))  # A heap.
    running: dict[int, tuple[Attempts, Pending]] = {}
    retrying: dict[int, Attempts] = {}
    ended = transport.mailbox()
    # It halves when the server is busy, and grows back by one for each window that is not.
    width = float(concurrency)
    fatal: tuple[int, PithError] | None = None

    def start(place: int) -> None:
        attempts, request = prepare(place)
        attempts = retrying.pop(place, attempts)
        pending = transport.start(attempts.next(), request)
        running[place] = attempts, pending
        pending.add_done_callback(lambda _: ended.put(place))

    try:
        while running or waiting:
            while waiting and len(running) < int(width) and not fatal:
                start(heapq.heappop(waiting))
            if fatal and all(place > fatal[0] for place in running):
                break
            was_alone = len(running) == 1 and width < 2
            place = await ended.get()
            attempts, pending = running.pop(place)
            try:
                result: bytes | PithError = await pending.reply()
                width = min(concurrency, width + 1 / width)
            except grpc.RpcError as error:
                result = attempts.failure(error)
                if result.reason == "SERVER_BUSY":
                    width = max(1, width / 2)
                    # Otherwise these calls may be what keeps it busy, and it costs no attempt.
                    if was_alone:
                        await transport.sleep(attempts.pause_after(error))
                        retrying[place] = attempts
                    heapq.heappush(waiting, place)
                    continue
                if result.reason not in _ABOUT_ONE_INPUT:
                    if not fatal or place < fatal[0]:
                        fatal = place, result
                    continue
            yield place, result
        if fatal:
            raise fatal[1]
    finally:
        for _, pending in running.values():
            pending.cancel()
