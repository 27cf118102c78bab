"""The benchmark's parts. Each returns plain data, and starts the servers that it needs."""

import contextlib
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import transformers

from bench import engines, floor, load, matrix_rate
from bench.baselines import Baseline, Timing
from bench.pith_process import Json
from bench.profiles import Point, Profile
from bench.subject import Subject

LOGIT_TOLERANCES = {"float32": 1e-3, "float16": 0.05}


@dataclass(frozen=True)
class Setup:
    profile: Profile
    subject: Subject
    device: str
    binaries: Path
    cache: Path
    server_flags: Sequence[str]

    def server(self) -> contextlib.AbstractContextManager[load.Server]:
        return load.start(self.binaries, self.device, self.subject, self.server_flags)


def say(message: str) -> None:
    print(f"==> {message}", file=sys.stderr, flush=True)


def _measure(setup: Setup, server: load.Server, point: Point, batching: bool = True) -> Json:
    say(
        f"{point.tokens} tokens, {point.metric}, budget {point.budget}, callers {point.callers}"
        + ("" if batching else ", batching off")
    )
    return asdict(point) | server.measure(point, setup.profile.load_seconds, batching)


def _measure_alone(setup: Setup, point: Point) -> Json:
    """On a new server, which holds no memory from other loads."""
    with setup.server() as server:
        return _measure(setup, server, point)


def _make_baselines(setup: Setup) -> dict[str, Baseline]:
    source, device = setup.subject.source, setup.device
    baselines = {
        "plain": Baseline(engines.plain(source, device), levels_together=False),
        "transformers": Baseline(
            engines.tuned(source, device, setup.profile.tuned_dtype), levels_together=True
        ),
    }
    if setup.profile.onnx and engines.has_onnx():
        baselines["onnxruntime"] = Baseline(engines.onnx(source, setup.cache), levels_together=True)
    elif setup.profile.onnx:
        say("ONNX Runtime is missing, so it is left out. `scripts/setup bench` installs it.")
    return baselines


def _check_agreement(baselines: dict[str, Baseline], ids: Sequence[int], tolerance: float) -> None:
    """A graph optimiser can silently change what a mask means."""
    row = np.array([ids], dtype=np.int64)
    masks = np.array([np.arange(len(ids)) % step == 0 for step in (1, 2, 3)], dtype=np.int64)
    expected = baselines["plain"].engine(row, masks)
    for name, baseline in baselines.items():
        if not np.allclose(baseline.engine(row, masks), expected, rtol=0, atol=tolerance):
            raise RuntimeError(f"the {name} baseline's logits differ from the plain one's")


def _compare(
    setup: Setup, server: load.Server, baselines: dict[str, Baseline], point: Point, ids: list[int]
) -> Json:
    """Times each baseline before Pith and after it. The faster counts."""
    seconds = setup.profile.baseline_seconds
    before = {name: each.time_best_batch(point, ids, seconds) for name, each in baselines.items()}
    row = _measure(setup, server, point)
    timings: dict[str, Timing] = {}
    for name, first in before.items():
        second = baselines[name].time(point, ids, seconds, first.searches)
        timings[name] = min(first, second, key=lambda timing: timing.seconds)
    return row | {"baselines": {name: asdict(timing) for name, timing in timings.items()}}


def _add_ratios(row: Json, operations: floor.Operations, flops: float) -> Json:
    one_caller = row["callers"] == 1
    pith = row["median_ms"] / 1000 if one_caller else 1 / row["explanations_per_second"]
    seconds = {name: timing["seconds"] for name, timing in row["baselines"].items()}
    plain = seconds.pop("plain")
    return row | {
        "seconds_per_explanation": pith,
        "operations": asdict(operations),
        "floor_seconds": operations.kept / flops,
        "strict_floor_seconds": operations.strict / flops,
        "against_plain": plain / pith,
        "against_tuned": min(seconds.values()) / pith,
        "share_of_floor": operations.kept / flops / pith,
        "share_of_strict_floor": operations.strict / flops / pith,
    }


def ratios(setup: Setup) -> Json:
    """Pith against plain, tuned and the floor."""
    points = setup.profile.ratios
    tokenizer = transformers.AutoTokenizer.from_pretrained(setup.subject.source)
    shape = floor.Shape.from_config(transformers.AutoConfig.from_pretrained(setup.subject.source))
    ids = [tokenizer(setup.subject.text(point.tokens))["input_ids"] for point in points]
    baselines = _make_baselines(setup)
    _check_agreement(baselines, ids[0], LOGIT_TOLERANCES[setup.profile.tuned_dtype])

    rates = matrix_rate.measure(setup.profile, setup.device)
    with setup.server() as server:
        rows = [_compare(setup, server, baselines, *each) for each in zip(points, ids, strict=True)]
    rates += matrix_rate.measure(setup.profile, setup.device)

    flops = max(rate["flops"] for rate in rates)
    for index, (point, row) in enumerate(zip(points, rows, strict=True)):
        operations = floor.count_operations(shape, point, row["passes"], row["computed_tokens"])
        rows[index] = _add_ratios(row, operations, flops)
    return {"matrix_rates": rates, "rows": rows}


def callers(setup: Setup) -> Json:
    """Throughput against callers, with batching on and off."""
    with setup.server() as server:
        rows = [
            {"on": _measure(setup, server, point), "off": _measure(setup, server, point, False)}
            for point in setup.profile.callers
        ]
    return {"rows": rows}


def budget(setup: Setup) -> Json:
    """Time and memory at ten times the budget."""
    rows = [
        {
            "base": _measure_alone(setup, point),
            "tenfold": _measure_alone(setup, replace(point, budget=10 * point.budget)),
        }
        for point in setup.profile.budget
    ]
    return {"rows": rows}


def memory(setup: Setup) -> Json:
    """Memory with the longest input, for one caller and for many."""
    return {"rows": [_measure_alone(setup, point) for point in setup.profile.memory]}


def _rows_printed_by(command: Sequence[str]) -> Json:
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {"rows": [json.loads(line) for line in output.splitlines()]}


def host(setup: Setup) -> Json:
    """Search and scheduler with a free model."""
    command = [str(setup.binaries / "host_path"), f"--seconds={setup.profile.host_seconds}"]
    if setup.profile.quick:
        command.append("--budget=80")
    return _rows_printed_by(command)


def gradients(setup: Setup) -> Json:
    """A gradient's time and memory on the CPU."""
    command = [str(setup.binaries / "gradient_pass"), f"--model={setup.subject.source}"]
    if setup.profile.quick:
        command.append("--repeats=1")
    return _rows_printed_by(command)


PARTS: dict[str, Callable[[Setup], Json]] = {
    part.__name__: part for part in (ratios, callers, budget, memory, host, gradients)
}
