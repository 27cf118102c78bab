"""Measures training: Standard against CT, speed against transformers, and sharing with Explain.

Prints Markdown tables. Run it with scripts/bench-training.
"""

import argparse
import itertools
import json
import random
import statistics
import subprocess
import time
from datetime import datetime
from pathlib import Path

from bench import plain_training
from bench.pith_process import Json, Pith, serve

REMOVED_PERCENTS = [20, 50, 80]
MASKS_PER_EXAMPLE = 5
SHARING_SECONDS = 25


def read_lines(path: Path) -> list[Json]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def accuracies(pith: Pith, model: str, examples: list[Json]) -> list[float]:
    """In percent: unmasked, then with each share removed. All models get the same masks."""
    generator = random.Random(0)
    source = ["--model", model, "--input", "-"]
    lines = []
    for example, reply in zip(examples, pith.run("tokenize", *source, lines=examples), strict=True):
        words = reply["units"]
        explanations = [
            {"spans": generator.sample(words, len(words) - percent * len(words) // 100)}
            for percent in REMOVED_PERCENTS
            for _ in range(MASKS_PER_EXAMPLE)
        ]
        lines.append(example | {"explanations": explanations})

    hits: list[list[bool]] = [[] for _ in range(1 + len(REMOVED_PERCENTS))]
    replies = pith.run("score", *source, "--metrics", "sufficiency", lines=lines)
    for example, reply in zip(examples, replies, strict=True):
        hits[0].append(reply["prediction"]["label"] == example["label"])
        for index, score in enumerate(reply["scores"]):
            hits[1 + index // MASKS_PER_EXAMPLE].append(score["kept"]["label"] == example["label"])
    return [100 * statistics.fmean(each) for each in hits]


def job_speed(job: Json) -> float:
    """Over the whole job: validation, checkpoints and publishing count as training time."""
    took = datetime.fromisoformat(job["endTime"]) - datetime.fromisoformat(job["startTime"])
    return (
        int(job["settings"]["trainExamples"])
        * int(job["settings"]["epochs"])
        / took.total_seconds()
    )


def compare_recipes(pith: Pith, options: argparse.Namespace) -> None:
    removed = [f"{percent}% removed" for percent in REMOVED_PERCENTS]
    print_header("Data", "Recipe", "Unmasked", *removed, "Examples/s", "transformers", "Ratio")
    for name, recipe in itertools.product(options.sets, ["standard", "counterfactual"]):
        train_file = options.data / name / "train.jsonl"
        model = f"{name}-{recipe}"
        flags = [
            "--base",
            options.base,
            "--data",
            train_file,
            "--output",
            model,
            "--recipe",
            recipe,
        ]
        (job,) = pith.run(
            "train", *flags, *(["--epochs", options.epochs] if options.epochs else [])
        )
        (served,) = pith.run("models", "show", model)
        plain = plain_training.examples_per_second(
            options.base,
            read_lines(train_file),
            job["settings"],
            served["device"],
            options.plain_steps,
        )
        scores = accuracies(pith, model, read_lines(options.data / name / "dev.jsonl"))
        speed = job_speed(job)
        cells = [f"{number:.1f}" for number in (*scores, speed, plain)]
        print_row(name, recipe, *cells, f"{speed / plain:.2f}")


def median_latency(pith: Pith, model: str, budget: int, texts: list[str]) -> float:
    """In milliseconds, of one caller who sends each text as soon as the last is answered."""
    flags = ["--model", model, "--budget", budget, "--input", "-"]
    command = pith.command("explain", *flags)
    latencies = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as caller:
        assert caller.stdin is not None
        assert caller.stdout is not None
        end = time.perf_counter() + SHARING_SECONDS
        for text in itertools.cycle(texts):
            start = time.perf_counter()
            if start > end:
                break
            print(json.dumps({"text": text}), file=caller.stdin, flush=True)
            if "explanations" not in json.loads(caller.stdout.readline()):
                raise RuntimeError("Explain failed; its message is above")
            latencies.append(time.perf_counter() - start)
        caller.stdin.close()
    return 1000 * statistics.median(latencies)


def measure_sharing(pith: Pith, options: argparse.Namespace) -> None:
    folder = options.data / options.sets[0]
    model = f"{options.sets[0]}-counterfactual"
    # One text of median length, so that the medians compare equal work.
    dev = sorted((example["text"] for example in read_lines(folder / "dev.jsonl")), key=len)
    texts = [dev[len(dev) // 2]]
    budgets = [1000, 100, 8]
    idle = [median_latency(pith, model, budget, texts) for budget in budgets]

    flags = ["--base", options.base, "--data", folder / "train.jsonl", "--epochs", 1000]
    (job,) = pith.run("train", *flags, "--output", "background", "--detach")

    def progress() -> tuple[int, float]:
        return int(pith.run("jobs", "show", job["id"])[0]["progress"]["step"]), time.perf_counter()

    def steps_per_second(since: tuple[int, float]) -> float:
        step, now = progress()
        return (step - since[0]) / (now - since[1])

    while (mark := progress())[0] < 3:
        time.sleep(0.5)
    time.sleep(SHARING_SECONDS)
    alone = steps_per_second(mark)

    print_header(
        "Budget", "Idle, ms", "Beside the job, ms", "Ratio", "The job's share of its speed"
    )
    for budget, before in zip(budgets, idle, strict=True):
        mark = progress()
        busy = median_latency(pith, model, budget, texts)
        kept = steps_per_second(mark) / alone
        print_row(budget, f"{before:.0f}", f"{busy:.0f}", f"{busy / before:.2f}", f"{kept:.0%}")
    pith.run("jobs", "cancel", job["id"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-training", description=__doc__)
    parser.add_argument("data", type=Path, help="holds SET/train.jsonl and SET/dev.jsonl")
    parser.add_argument("--sets", nargs="+", default=["sst2", "snli"])
    parser.add_argument("--base", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--epochs", type=int, help="default: the server's")
    parser.add_argument("--plain_steps", type=int, default=25, help="timed steps of transformers")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    with serve(options.binaries, options.device) as pith:
        compare_recipes(pith, options)
        measure_sharing(pith, options)


if __name__ == "__main__":
    main()
