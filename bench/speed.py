"""Measures Explain through gRPC, against transformers and against the hardware's limit.

Prints Markdown tables, and saves them with the figures as JSON and a plot. Run it with
scripts/bench.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

from bench import hardware, report, subject
from bench.parts import PARTS, Setup, say
from bench.pith_process import Json
from bench.profiles import PROFILES, make_quick


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        required=True,
        help="default: build/bench-results/TIME",
    )
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=list(PARTS),
        default=list(PARTS),
        metavar="PART",
        help=" ".join(f"{name}: {part.__doc__}" for name, part in PARTS.items()),
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--profile", choices=list(PROFILES), help="default: the device's")
    parser.add_argument("--threads", type=int, help="for Pith and the baselines; default: all")
    parser.add_argument(
        "--server_flag",
        action="append",
        default=[],
        metavar="FLAG",
        help="one more for pith-server, as in --server_flag=--max_batch_tokens=1024",
    )
    parser.add_argument(
        "--quick", action="store_true", help="check the benchmark itself, with a tiny model"
    )
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)

    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", options.device):
        parser.error(f"--device is {options.device}. Use auto, cpu, cuda or cuda:N.")
    if options.threads is not None and options.threads < 1:
        parser.error("--threads must be at least 1.")
    if options.device == "auto":
        options.device = "cuda" if torch.cuda.is_available() else "cpu"
    options.profile = options.profile or ("cpu" if options.device == "cpu" else "gpu")
    if options.profile == "gpu" and options.device == "cpu" and not options.quick:
        parser.error("the gpu profile would take days on a CPU. Add --quick to check that it runs.")
    return options


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_options(arguments)
    profile = PROFILES[options.profile]
    if options.quick:
        profile = make_quick(profile)
    flags = options.server_flag + ([f"--threads={options.threads}"] if options.threads else [])
    torch.set_num_threads(options.threads or hardware.usable_cores())
    if options.device != "cpu":
        torch.cuda.set_device(torch.device(options.device).index or 0)
    options.output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        machine = hardware.describe(options.device)
        model = subject.prepare(profile, Path(scratch))
        setup = Setup(profile, model, options.device, options.binaries, options.cache, flags)
        results: Json = {
            "profile": profile.name,
            "quick": profile.quick,
            "model": model.description,
            "hardware": machine,
            "server_flags": flags,
            "parts": {},
        }
        for name in options.parts:
            say(f"Measuring {name}")
            start = time.perf_counter()
            results["parts"][name] = PARTS[name](setup) | {"seconds": time.perf_counter() - start}
            # After every part, so that a run that is cut short leaves what it had.
            report.write(results, options.output)
    print(report.markdown(results), end="")
    say(f"Saved in {options.output}")


if __name__ == "__main__":
    main()
