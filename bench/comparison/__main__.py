"""Compares Guided Search with other methods; docs/guided-search.md has the method."""

import argparse
import hashlib
import json
import shutil
from collections.abc import Callable
from pathlib import Path

from bench.comparison import summary
from bench.comparison.other_tools import Gradients, Partition
from bench.comparison.subjects import SUBJECTS, Subject, long_inputs, obtain_model
from bench.pith_process import Json, Pith, serve

BUDGET = 1000
# Scoring the sets takes an evaluation for each of the four levels.
LEFT_FOR_TOOLS = BUDGET - 4
GUIDED = ["guided_search@250", f"guided_search@{BUDGET}"]
Tool = Callable[[Json, Json], list[float]]


def stored(tool: Tool, folder: Path, record: Json, tokenized: Json) -> list[float]:
    """Runs `tool` unless an earlier run has left its answer in `folder`."""
    key = json.dumps([tokenized["settings"]["modelVersion"], tokenized["tokens"]])
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(tool(record, tokenized)))
        path.with_suffix(".part").rename(path)
    importances: list[float] = json.loads(path.read_text())
    return importances


def compare(pith: Pith, subject: Subject, source: str, options: argparse.Namespace) -> list[Json]:
    """One run for each of GUIDED, which it tests against all the others."""
    folder = options.output / options.split / subject.name
    tools: dict[str, Tool] = {
        f"shap_partition@{BUDGET}": Partition(
            pith.command("score", *subject.flags()), LEFT_FOR_TOOLS
        ),
        f"captum_ig@{2 * options.steps + 4}": Gradients(source, options.steps),
    }
    path = options.data / subject.name / f"{options.split}.jsonl"
    records = [
        record | {"tools": {n: stored(t, folder / n, record, tokens) for n, t in tools.items()}}
        for record, tokens in long_inputs(pith, subject, path, options.inputs)
    ]
    baselines = [f"parallel_local_search@{budget}" for budget in options.local_search]

    def evaluate(output: Path, methods: list[str]) -> Json:
        arguments = ["evaluate", "methods", *subject.flags(), "--data", "-", "--output", output]
        arguments += ["--importances_field", "tools", "--methods", ",".join(methods)]
        return pith.run(*arguments, lines=records)[0]

    # Each build of the server searches anew, starting from a copy of the baselines' journal.
    evaluate(folder / "baselines", baselines)
    build = hashlib.sha256((pith.binaries / "pith-server").read_bytes()).hexdigest()[:12]
    own = folder / f"build-{build}"
    if not own.exists():
        shutil.copytree(folder / "baselines", own)
    return [evaluate(own, [*guided, *baselines]) for guided in (GUIDED, GUIDED[::-1])]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/compare", description=__doc__)
    parser.add_argument("data", type=Path, help="holds SET/train.jsonl and SET/dev.jsonl")
    parser.add_argument("output", type=Path, help="for models and reports; reuse it to resume")
    parser.add_argument("--sets", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--split", choices=["train", "dev"], default="dev", help="tune on train")
    parser.add_argument("--inputs", type=int, default=30)
    parser.add_argument("--steps", type=int, default=LEFT_FOR_TOOLS // 2, help="for Captum")
    parser.add_argument("--local_search", type=int, nargs="+", default=[BUDGET], metavar="BUDGET")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", default="0", help="cores for the server; 0 is all")
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    for path in (options.data / name / f"{options.split}.jsonl" for name in options.sets):
        if not path.is_file():
            parser.error(f"{path} is missing. Put the data set there, or leave it out of --sets.")

    runs: list[dict[str, Json]] = [{} for _ in GUIDED]
    for subject in (SUBJECTS[name] for name in options.sets):
        source = obtain_model(subject, options)
        flags = ["--threads", options.threads, "--model", f"{subject.name}={source}"]
        with serve(options.binaries, options.device, flags) as pith:
            for run, result in zip(runs, compare(pith, subject, source, options), strict=True):
                run[subject.name] = result
    print("\n\n".join([summary.means(runs[0]), *map(summary.leads, runs)]))


if __name__ == "__main__":
    main()
