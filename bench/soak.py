"""Overloads a server for long, and reports how each call ended, its health and its memory."""

import argparse
import asyncio
import collections
import itertools
import json
import random
import statistics
import subprocess
import time
from pathlib import Path

import pith
from bench.pith_process import Json, Pith, serve

WORDS = "the plot is thin but its two leads are charming and I left the cinema smiling".split()  # noqa: SIM905
# A call that takes this long counts as hanging.
PATIENCE = 120


async def explain(client: pith.AsyncClient, draw: random.Random) -> None:
    text = " ".join(draw.choices(WORDS, k=draw.randint(6, 18)))
    method = draw.choice(["parallel_local_search", "guided_search"])
    await client.explain(text, method=method, budget_per_metric=24)


async def sustainable_rate(address: str, seconds: float) -> float:
    """Calls a second, from eight callers who each wait for their answer."""
    start = time.monotonic()

    async def keep_calling(client: pith.AsyncClient, draw: random.Random) -> int:
        calls = 0
        while time.monotonic() < start + seconds:
            await explain(client, draw)
            calls += 1
        return calls

    async with pith.AsyncClient(address) as client:
        counts = await asyncio.gather(*(keep_calling(client, random.Random(i)) for i in range(8)))
    return sum(counts) / (time.monotonic() - start)


async def offer(address: str, rate: float, seconds: float, deadline: float | None) -> Json:
    """Starts calls at `rate` whatever happens. A tenth are cancelled, and a tenth are hasty."""
    draw = random.Random(0)
    durations: dict[str, list[float]] = collections.defaultdict(list)

    async def call(patient: pith.AsyncClient, hasty: pith.AsyncClient, kind: float) -> None:
        start = time.monotonic()
        try:
            async with asyncio.timeout(draw.uniform(0, 0.5) if kind < 0.1 else PATIENCE):
                await explain(hasty if kind > 0.9 else patient, draw)
            end = "OK"
        except TimeoutError:
            end = "CANCELLED" if kind < 0.1 else "HUNG"
        except pith.PithError as error:
            end = error.reason or error.code.name
        durations[end].append(time.monotonic() - start)

    async with (
        pith.AsyncClient(address, timeout=deadline, retries=0) as patient,
        pith.AsyncClient(address, timeout=0.25, retries=0) as hasty,
        asyncio.TaskGroup() as calls,
    ):
        start = time.monotonic()
        for number in range(int(rate * seconds)):
            await asyncio.sleep(max(start + number / rate - time.monotonic(), 0))
            calls.create_task(call(patient, hasty, draw.random()))
        offered = int(rate * seconds) / (time.monotonic() - start)
    ends = {
        end: {"calls": len(times), "median_seconds": statistics.median(times), "most": max(times)}
        for end, times in durations.items()
    }
    return {"offered_per_second": offered, "ends": ends}


async def soak(server: Pith, seconds: float, factor: float, deadline: float | None = None) -> Json:
    rate = await sustainable_rate(server.address, seconds / 30)
    load = asyncio.create_task(offer(server.address, factor * rate, seconds, deadline))
    health, megabytes = [], []
    while not load.done():
        command = server.command("health", "--timeout", "3s", "--retries", "0")
        probe = await asyncio.create_subprocess_exec(*command, stdout=subprocess.DEVNULL)
        health.append(await probe.wait() == 0)
        megabytes.append(server.memory()["VmRSS"] / 1e6)
        await asyncio.wait([load], timeout=min(2, seconds / 20))
    bounds = [len(megabytes) * tenth // 10 for tenth in range(11)]
    metrics = server.metrics()
    return {
        "sustained_per_second": rate,
        **load.result(),
        "health_checks": len(health),
        "failed_health_checks": health.count(False),
        "peak_megabytes_by_tenth": [
            round(max(megabytes[a:b]), 1) for a, b in itertools.pairwise(bounds) if a < b
        ],
        "left_open": {name: metrics[name] for name in ("pith_open_calls", "pith_admitted_tokens")},
    }


def main() -> None:
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    parser.add_argument("--model", default="cross-encoder/ms-marco-MiniLM-L6-v2", metavar="SOURCE")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--factor", type=float, default=10, help="times the sustainable load")
    parser.add_argument("--deadline", type=float, default=2, help="of a call; 0 is none")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("flags", nargs="*", help="more for the server, after --")
    options = parser.parse_args()
    flags = ["--model", f"model={options.model}", *options.flags]
    with serve(options.binaries, options.device, flags) as server:
        run = soak(server, options.seconds, options.factor, options.deadline or None)
        print(json.dumps(asyncio.run(run), indent=2))


if __name__ == "__main__":
    main()
