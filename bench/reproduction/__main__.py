"""Reproduces the paper's experiments; docs/reproduction.md has the method and the results."""

import argparse
from pathlib import Path

from bench.pith_process import serve
from bench.reproduction import summary
from bench.reproduction.experiments import EXPERIMENTS, Experiments
from bench.reproduction.sizes import SETS, SHORT_SETS, SIZES

FILES = ["train.jsonl", "dev.jsonl"]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/reproduce", description=__doc__)
    parser.add_argument("data", type=Path, help="holds SET/train.jsonl and SET/dev.jsonl")
    parser.add_argument("output", type=Path, help="for models and reports; reuse it to resume")
    parser.add_argument("--size", choices=SIZES, default="laptop")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--experiments", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    parser.add_argument("--inputs", type=int, help="compare methods on at most this many")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", default="0", help="cores for the server; 0 is all")
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for path in (options.data / name / file for name in options.sets for file in FILES):
        if not path.is_file():
            parser.error(f"{path} is missing. Put the data set there, or leave it out of --sets.")

    size = SIZES[options.size]
    if options.inputs is not None:
        size = size.with_at_most(options.inputs)
    output = options.output / options.size
    for name in options.sets:
        flags = ["--threads", options.threads]
        if size.language_model and name in SHORT_SETS:
            flags += ["--language_model", size.language_model]
        with serve(options.binaries, options.device, flags, output / name / "state") as pith:
            Experiments(pith, size, name, options.data / name, output / name).run(
                options.experiments
            )
    print(f"The tables are in {summary.write(output)}, and each experiment has a report.html.")


if __name__ == "__main__":
    main()
