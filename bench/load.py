"""Puts a server under load, and records what that costs it."""

import contextlib
import json
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.pith_process import Json, Pith, serve
from bench.profiles import LEVEL_PERCENTS, Point
from bench.subject import Subject

MEMORY_POLL_SECONDS = 0.1
WARM_UP_BUDGET = 40


def generator_command(
    pith: Pith, text: str, point: Point, seconds: float, batching: bool = True
) -> list[str]:
    request = {
        "input": {"text": text},
        "metrics": [f"METRIC_{point.metric.upper()}"],
        "fractions": [percent / 100 for percent in LEVEL_PERCENTS],
        "budgetPerMetric": point.budget,
        "unit": "UNIT_TOKEN",
        "reproducible": not batching,
    }
    return [
        str(pith.binaries / "load_generator"),
        f"--server={pith.address}",
        f"--request={json.dumps(request)}",
        f"--callers={point.callers}",
        f"--min_calls={point.min_calls}",
        f"--seconds={seconds}",
    ]


@dataclass(frozen=True)
class Server:
    pith: Pith
    subject: Subject
    gpu: bool
    idle_bytes: int

    def measure(self, point: Point, seconds: float, batching: bool = True) -> Json:
        """The load generator's figures, with the server's batches and memory."""
        self._forget_peak()
        warm_up = replace(point, callers=1, min_calls=1, budget=min(point.budget, WARM_UP_BUDGET))
        self._generate(warm_up, seconds / 10, batching)
        before = self.pith.metrics()
        result = self._generate(point, seconds, batching)
        after = self.pith.metrics()

        def mean(histogram: str) -> float:
            total, count = f"{histogram}_sum", f"{histogram}_count"
            return (after[total] - before[total]) / (after[count] - before[count])

        return result | {
            "requests_per_batch": mean("pith_batch_requests"),
            "tokens_per_batch": mean("pith_batch_tokens"),
            "idle_bytes": self.idle_bytes,
            # LibTorch keeps what it has taken from a GPU, so this is a peak too.
            "device_bytes": after["pith_device_memory_bytes"] if self.gpu else None,
        }

    def _forget_peak(self) -> None:
        """Where the kernel cannot, the peak covers the server's whole life: an upper bound."""
        with contextlib.suppress(OSError):
            Path(f"/proc/{self.pith.pid}/clear_refs").write_text("5")

    def _generate(self, point: Point, seconds: float, batching: bool) -> Json:
        text = self.subject.text(point.tokens)
        command = generator_command(self.pith, text, point, seconds, batching)
        peak, output = 0, None
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as generator:
            while output is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    output, _ = generator.communicate(timeout=MEMORY_POLL_SECONDS)
                peak = max([peak, *self.pith.memory().values()])
        if generator.returncode != 0:
            raise RuntimeError("the load generator failed; its message is above")
        result: Json = json.loads(output)
        if result["units"] != point.tokens:
            raise RuntimeError(f"the text has {result['units']} tokens, not {point.tokens}")
        return result | {"peak_bytes": peak}


@contextlib.contextmanager
def start(binaries: Path, device: str, subject: Subject, flags: Sequence[str]) -> Iterator[Server]:
    # One caller offers all the load, and none of it may be refused.
    limits = ["--caller_share", "1", "--max_admitted_tokens", str(10**12)]
    with serve(binaries, device, ["--model", f"bench={subject.source}", *limits, *flags]) as pith:
        yield Server(pith, subject, device != "cpu", pith.memory()["VmRSS"])
        # It has nothing to save, and an orderly stop takes seconds.
        os.kill(pith.pid, signal.SIGKILL)
