"""Measures the processor time and the quality of Why and PRESET_FAST, beside other methods.

Prints Markdown tables, and writes results.md, results.json and cost.svg. They cover every row that
the output folder has for these jobs, whichever run measured it. A new build repeats only why,
lengths, fast, fast_exact and faded; and pls1000 if it is asked for with fast, since a target rests
on the ratio of their times.
"""

import argparse
import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from bench import processor
from bench.cost import figures, plot, report, server, targets
from bench.cost.jobs import JOBS, LENGTHS_JOB, Job, first_inputs, joined_inputs
from bench.cost.journal import Journal
from bench.cost.measure import Bench, Entries
from bench.cost.rows import ROWS, SMALLEST, WHY, Row
from bench.pith_process import Json

# In --rows: Why on joined texts.
LENGTHS = "lengths"


def _positive(given: str) -> int:
    if int(given) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(given)


def _data(job: Job, options: argparse.Namespace) -> Path:
    return Path(options.data, job.data, f"{options.split}.jsonl")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    rows = [*ROWS, LENGTHS]
    parser = argparse.ArgumentParser("scripts/bench-cost", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="holds SET/train.jsonl and SET/dev.jsonl")
    add("output", type=Path, help="for the journals and reports; reuse it to resume")
    add(
        "--jobs",
        nargs="+",
        choices=JOBS,
        default=list(JOBS),
        help="runs of different jobs can share the output folder at the same time",
    )
    add("--split", choices=["train", "dev"], default="dev", help="tune on train")
    add("--inputs", type=_positive, default=30, help="how many, from the start of each file")
    add(
        "--rows",
        nargs="*",
        choices=rows,
        metavar="ROW",
        help=f"what to measure, of {', '.join(rows)} (default: all); with none, it only reports",
    )
    add("--released", type=Path, metavar="DIR", help="holds the released pith-server")
    add("--lengths", type=_positive, nargs="+", default=[20, 100, 500], metavar="WORDS")
    add("--texts", type=_positive, default=6, help="how many of each length")
    add("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    for path in (_data(JOBS[name], options) for name in options.jobs):
        if not path.is_file():
            parser.error(f"{path} is missing. Put the data set there, or leave it out of --jobs.")
    if SMALLEST.name in (options.rows or ()) and not options.released:
        parser.error("the row smallest needs the released server. Give its folder as --released.")
    if options.rows is None:
        options.rows = rows
    for folder in (options.binaries, options.released):
        if folder and not (folder / "pith-server").is_file():
            parser.error(f"{folder} has no pith-server. Give the bin folder of a build.")
    return options


def _measure(bench: Bench, label: str, rows: Sequence[Row], inputs: list[Json]) -> list[Entries]:
    for number, given in enumerate(inputs, 1):
        if names := bench.measure(rows, given):
            print(f"{label}, {number} of {len(inputs)}: {' '.join(names)}", file=sys.stderr)
    return [bench.entries(given) for given in inputs]


def _job(bench: Bench, job: Job, options: argparse.Namespace) -> Json:
    rows = [row for name, row in ROWS.items() if name in options.rows]
    inputs = first_inputs(job, _data(job, options), options.inputs)
    result = figures.job(_measure(bench, job.title, rows, inputs))
    kernels = bench.build.model["draftKernels"]
    # A model that has no draft is still held to the target of its processor.
    has_vnni = "VNNI" in kernels if kernels else processor.has_vnni()
    return {
        "title": job.title,
        "model": job.source,
        "model_version": bench.build.model["version"],
        "draft_kernels": kernels,
        "server_digest": bench.build.digest,
        "released_digest": bench.released and bench.released.digest,
        **result,
        "targets": targets.judge(result, has_vnni),
    }


def _lengths(bench: Bench, job: Job, options: argparse.Namespace) -> list[Json]:
    rows = [WHY] if LENGTHS in options.rows else []
    results = []
    for words in options.lengths:
        inputs = joined_inputs(_data(job, options), words, options.texts)
        if why := figures.why(_measure(bench, f"{words} words", rows, inputs)):
            results.append({"words": words, **why})
    return results


def _run(options: argparse.Namespace) -> Json:
    results: Json = {
        "processor": processor.name(),
        "split": options.split,
        "released": options.released is not None,
        "jobs": {},
        "lengths": [],
    }
    for name in options.jobs:
        job = JOBS[name]
        with contextlib.ExitStack() as stack:
            build = stack.enter_context(server.start(options.binaries, job.source))
            released = None
            if options.released:
                released = stack.enter_context(server.start(options.released, job.source))
            journal = Journal(options.output / "journal" / f"{name}.jsonl")
            bench = Bench(job.source, build, released, journal)
            results["jobs"][name] = _job(bench, job, options)
            if name == LENGTHS_JOB:
                results["lengths"] = _lengths(bench, job, options)
    return results


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    try:
        results = _run(options)
    except server.CallError as error:
        sys.exit(f"error: {error}")
    tables = report.markdown(results)
    files = {"results.md": tables, "results.json": json.dumps(results, indent=2) + "\n"}
    if picture := plot.quality_svg(list(results["jobs"].values())):
        files["cost.svg"] = picture
    for name, content in files.items():
        (options.output / name).write_text(content, encoding="utf-8")
    print(tables, end="")


if __name__ == "__main__":
    main()
