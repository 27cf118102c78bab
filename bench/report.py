"""The benchmark's results as files: JSON, Markdown and a plot."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from bench import plot
from bench.markdown import Cells, table
from bench.pith_process import Json
from bench.profiles import TARGET_MASKS_PER_CORE_SECOND, TARGET_PREDICTIONS_PER_GRADIENT

PLOT = "throughput.svg"


def _number(value: float) -> str:
    """To three significant digits, or more if they come before the point."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def _time(seconds: float) -> str:
    return f"{_number(seconds)} s" if seconds >= 1 else f"{_number(1000 * seconds)} ms"


def _times(ratio: float, target: float | None = None) -> str:
    return f"{_number(ratio)}×" + (f" ({target:g}×)" if target else "")


def _share(share: float, target: float | None = None) -> str:
    return f"{share:.0%}" + (f" ({target:.0%})" if target else "")


def _point(row: Json) -> Cells:
    return {key.capitalize(): row[key] for key in ("callers", "tokens", "metric", "budget")}


def _latency(row: Json) -> Cells:
    return {
        "Median": _time(row["median_ms"] / 1000),
        "99th percentile": _time(row["p99_ms"] / 1000),
        "Samples": row["samples"],
        "Explanations/s": _number(row["explanations_per_second"]),
    }


def _work(row: Json) -> Cells:
    return {"Passes": f"{row['passes']:,.0f}", "Computed tokens": f"{row['computed_tokens']:,.0f}"}


def _megabytes(size: int | None) -> str:
    return "unknown" if size is None else f"{round(size / 1e6):,} MB"


def _footprint(row: Json) -> Cells:
    sizes = {"Peak": row["peak_bytes"], "Above idle": row["peak_bytes"] - row["idle_bytes"]}
    if row["device_bytes"] is not None:
        sizes["On the GPU"] = row["device_bytes"]
    return {name: _megabytes(size) for name, size in sizes.items()}


def _baseline(timing: Json) -> str:
    shared = f", {timing['searches']} searches a batch" if timing["searches"] > 1 else ""
    return f"{_time(timing['seconds'])} ({timing['timed_share']:.0%}{shared})"


def _ratios(part: Json) -> Iterator[str]:
    rows = part["rows"]
    yield "## Ratios"
    yield "Of median latency for one caller, and of throughput for more. Targets are in brackets."
    yield table(
        _point(row)
        | {
            "Against plain": _times(row["against_plain"], row["targets"]["against_plain"]),
            "Against tuned": _times(row["against_tuned"], row["targets"]["against_tuned"]),
            "Share of floor": _share(row["share_of_floor"], row["targets"]["share_of_floor"]),
            "Share of strict floor": _share(row["share_of_strict_floor"]),
        }
        for row in rows
    )
    yield "## Pith"
    yield table(_point(row) | _latency(row) | _work(row) | _footprint(row) for row in rows)
    yield "## Time for one explanation"
    yield "In brackets is the share of a baseline's masks that was timed; the rest is scaled."
    yield table(
        _point(row)
        | {"Pith": _time(row["seconds_per_explanation"])}
        | {
            "Plain" if name == "plain" else f"Tuned, {name}": _baseline(timing)
            for name, timing in row["baselines"].items()
        }
        | {"Floor": _time(row["floor_seconds"]), "Strict floor": _time(row["strict_floor_seconds"])}
        for row in rows
    )
    yield "## Matrix rate"
    yield "Each library's best shape. The floors use the first."
    best: dict[str, Json] = {}
    for rate in sorted(part["matrix_rates"], key=lambda rate: -rate["flops"]):
        best.setdefault(rate["library"], rate)
    yield table(
        {
            "Library": library,
            "Shape": " × ".join(map(str, rate["shape"])),
            "GFLOP/s": _number(rate["flops"] / 1e9),
        }
        for library, rate in best.items()
    )


def _callers(part: Json) -> Iterator[str]:
    yield "## Batching across requests"
    yield f"![Throughput against callers]({PLOT})"
    yield table(
        _point(on)
        | {
            "Explanations/s, on": _number(on["explanations_per_second"]),
            "Explanations/s, off": _number(off["explanations_per_second"]),
            "Gain": _times(on["explanations_per_second"] / off["explanations_per_second"]),
            "Median, on": _time(on["median_ms"] / 1000),
            "Median, off": _time(off["median_ms"] / 1000),
            "Tokens a batch, on": f"{on['tokens_per_batch']:,.0f}",
            "Tokens a batch, off": f"{off['tokens_per_batch']:,.0f}",
        }
        for on, off in ((row["on"], row["off"]) for row in part["rows"])
    )


def _budget(part: Json) -> Iterator[str]:
    yield "## Ten times the budget"
    yield table(
        _point(run)
        | _work(run)
        | {
            "Median": _time(run["median_ms"] / 1000),
            "Growth of work": _times(run["computed_tokens"] / row["base"]["computed_tokens"]),
            "Growth of time": _times(run["median_ms"] / row["base"]["median_ms"]),
        }
        | _footprint(run)
        for row in part["rows"]
        for run in (row["base"], row["tenfold"])
    )


def _memory(part: Json) -> Iterator[str]:
    yield "## Memory"
    yield "On the CPU, the target is under 1,000 MB above idle."
    yield table(_point(row) | _footprint(row) for row in part["rows"])


def _host(part: Json) -> Iterator[str]:
    yield "## Search and scheduler with a free model"
    yield f"The target is {TARGET_MASKS_PER_CORE_SECOND:,} masks a second on one core."
    yield table(
        {
            "Units": row["units"],
            "Metric": row["metric"],
            "Masks per CPU second": f"{row['masks_per_cpu_second']:,}",
            "Share of target": _share(row["masks_per_cpu_second"] / TARGET_MASKS_PER_CORE_SECOND),
        }
        for row in part["rows"]
    )


def _gradients(part: Json) -> Iterator[str]:
    yield "## One gradient on one CPU core"
    yield (
        "A forward and a backward pass, in predictions' time, and its peak memory above idle. "
        f"The target is at most {TARGET_PREDICTIONS_PER_GRADIENT} predictions."
    )
    yield table(
        {
            "Tokens": row["tokens"],
            "Prediction": _time(row["prediction_seconds"]),
            "Gradient": _times(row["predictions"]),
            "Gradient on LibTorch": _times(row["libtorch_predictions"]),
            "Memory": _megabytes(row["peak_bytes"]),
            "Memory on LibTorch": _megabytes(row["libtorch_peak_bytes"]),
        }
        for row in part["rows"]
    )


def _heading(results: Json) -> Iterator[str]:
    hardware = results["hardware"]
    yield "# Benchmark"
    if results["quick"]:
        yield "**A quick run checks the benchmark itself. Its figures mean nothing.**"
    facts = {
        "Model": results["model"],
        "GPU": hardware["gpu"] or "none used",
        "CPU": f"{hardware['cpu']} ({hardware['instructions']}), {hardware['threads']} threads, "
        f"{hardware['memory_bytes'] / 1e9:.0f} GB",
        "Load average at the start": f"{hardware['load_average']:.2f}",
        "Libraries": ", ".join(" ".join(each) for each in hardware["versions"].items()),
        "Server flags": " ".join(results["server_flags"]) or "the defaults",
        "Duration": _time(sum(part["seconds"] for part in results["parts"].values())),
    }
    yield "\n".join(f"- {name}: {fact}" for name, fact in facts.items())


_SECTIONS = {
    "ratios": _ratios,
    "callers": _callers,
    "budget": _budget,
    "memory": _memory,
    "host": _host,
    "gradients": _gradients,
}


def markdown(results: Json) -> str:
    blocks = list(_heading(results))
    for name, part in results["parts"].items():
        blocks += _SECTIONS[name](part)
    return "\n\n".join(blocks) + "\n"


def write(results: Json, folder: Path) -> None:
    (folder / "results.json").write_text(json.dumps(results, indent=2) + "\n", encoding="utf-8")
    (folder / "results.md").write_text(markdown(results), encoding="utf-8")
    (folder / PLOT).unlink(missing_ok=True)
    if part := results["parts"].get("callers"):
        hardware = results["hardware"]
        device = hardware["gpu"] or f"{hardware['threads']} CPU threads"
        load = "{tokens} tokens, {metric}, budget {budget}".format_map(part["rows"][0]["on"])
        svg = plot.throughput_svg(part["rows"], f"{load}, on {device}")
        (folder / PLOT).write_text(svg, encoding="utf-8")
