"""What one case costs the server, and the small calls beside it."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from google.protobuf.duration_pb2 import Duration

from bench.limits.cases import MODEL, Caller, Case, text
from bench.pith_process import Json, Pith

SMALL_CALL_PAUSE = 0.01


@contextlib.contextmanager
def _small_calls(caller: Caller) -> Iterator[list[float]]:
    """The seconds that each of a stream of small Predict calls takes."""
    seconds: list[float] = []
    done = threading.Event()

    def keep_calling() -> None:
        while not seconds or not done.wait(SMALL_CALL_PAUSE):
            start = time.monotonic()
            caller.client.predict("A good story", model=MODEL)
            seconds.append(time.monotonic() - start)

    with ThreadPoolExecutor(1) as pool:
        calls = pool.submit(keep_calling)
        try:
            yield seconds
        finally:
            done.set()
        calls.result()


def longest_batches(caller: Caller, words: int) -> Json:
    """The seconds of one pass over an input of `words`, and of one gradient."""
    given = text(words).text
    whole = caller.client.predict(given, model=MODEL).usage.compute_time
    both = caller.client.explain(given, model=MODEL, method="vanilla_gradient", counts=[1])
    one = whole.ToNanoseconds() / 1e9
    return {"pass": one, "gradient": both.response.usage.compute_time.ToNanoseconds() / 1e9 - one}


def measure(server: Pith, caller: Caller, bystander: Caller, case: Case, words: int) -> Json:
    with contextlib.suppress(OSError):
        Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # Forgets the peak.
    before = server.memory()["VmRSS"]
    with _small_calls(bystander) as small:
        start = time.monotonic()
        usage = case.run(caller, words)
        seconds = time.monotonic() - start
    return {
        "seconds": seconds,
        "model_seconds": usage and usage.compute_time.ToNanoseconds() / 1e9,
        "gradients": bool(usage and usage.backward_passes),
        "peak_bytes": max(server.memory().values()) - before,
        "small_calls": len(small),
        "small_p99": sorted(small)[int(0.99 * len(small))],
    }


def overrun(caller: Caller, case: Case, words: int, limit: float) -> float | None:
    """How many seconds after its time limit the call ends, if it takes one."""
    if case.run_limited is None:
        return None
    duration = Duration()
    duration.FromNanoseconds(int(limit * 1e9))
    start = time.monotonic()
    case.run_limited(caller, words, duration)
    return max(time.monotonic() - start - limit, 0)
