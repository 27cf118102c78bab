"""Times the float32 pass and its int8 draft beside ONNX Runtime's, and measures how each ranks.

Prints Markdown tables. Run it with scripts/bench-drafts.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from bench import engines, markdown
from bench.engines import Engine, Rows
from bench.pith_process import Json

JOBS = [
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english=sst2",
    "cross-encoder/nli-MiniLM2-L6-H768=snli",
    "cross-encoder/ms-marco-MiniLM-L6-v2=boolq",
]
# Rows and tokens in each, as in the rounds of a search.
SHAPES = [(10, 5), (24, 12), (16, 60)]
MAX_TOKENS = 128
MASKS = 24

Logits = NDArray[np.floating]


@dataclass(frozen=True)
class Input:
    ids: Rows
    type_ids: Rows
    special: NDArray[np.bool_]


class Passes:
    """Pith's two passes over one model, in bench/pass_times.cc."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.draft = self._read()

    def _read(self) -> Json:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise SystemExit("pass_times stopped. Its message is above.")
        answer: Json = json.loads(line)
        return answer

    def run(self, ids: Rows, type_ids: Rows, positions: Rows, rows: Sequence[Rows]) -> Json:
        """Each row indexes the three lists, and none is shorter than the one before."""
        batch = {
            "ids": ids.tolist(),
            "type_ids": type_ids.tolist(),
            "positions": positions.tolist(),
            "tokens": np.concatenate(rows).tolist(),
            "row_starts": [0, *itertools.accumulate(map(len, rows))],
        }
        print(json.dumps(batch), file=self._process.stdin, flush=True)
        return self._read()


def read_inputs(folder: str, file: Path, count: int) -> list[Input]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = []
    for line in file.read_text().splitlines()[:count]:
        record = json.loads(line)
        encoding = tokenizer(
            record["text"],
            record.get("text_pair"),
            truncation=True,
            max_length=MAX_TOKENS,
            return_special_tokens_mask=True,
        )
        ids = np.array(encoding["input_ids"])
        type_ids = np.array(encoding.get("token_type_ids", 0 * ids))
        inputs.append(Input(ids, type_ids, np.array(encoding["special_tokens_mask"], bool)))
    return inputs


def processor_seconds(engine: Engine, ids: Rows, masks: Rows) -> float:
    start = time.process_time()
    engine(ids, masks)
    return time.process_time() - start


def time_shape(
    passes: Passes, others: dict[str, Engine], shape: tuple[int, int], repeats: int
) -> dict[str, float]:
    """Median processor seconds. The engines take turns, after one turn to warm up."""
    rows, length = shape
    positions = np.arange(length)
    ids = positions + 10
    turns = []
    for _ in range(1 + repeats):
        answer = passes.run(ids, 0 * ids, positions, [positions] * rows)
        turn = {name: answer[name]["seconds"] for name in ("float32", "draft")}
        for name, engine in others.items():
            turn[name] = processor_seconds(engine, ids, np.ones(shape, np.int64))
        turns.append(turn)
    return {name: statistics.median(turn[name] for turn in turns[1:]) for name in turns[0]}


def draw_masks(special: NDArray[np.bool_], random: np.random.Generator) -> Rows:
    """From a tenth of the tokens to all of them, by length."""
    masks = (random.random((MASKS, len(special))) < np.linspace(0.1, 1, MASKS)[:, None]) | special
    return np.asarray(masks[np.argsort(masks.sum(1))], np.int64)


def log_odds(logits: Logits, label: int) -> Logits:
    if logits.shape[1] == 1:
        return logits[:, 0]
    return np.asarray(logits[:, label] - np.logaddexp.reduce(np.delete(logits, label, 1), 1))


def rank_correlation(a: Logits, b: Logits) -> float:
    def ranks(values: Logits) -> NDArray[np.float64]:
        return np.asarray(np.sign(values[:, None] - values).sum(1), np.float64)

    return float(np.corrcoef(ranks(a), ranks(b))[0, 1])


def agreement(
    inputs: Sequence[Input], run: Callable[[Input, Rows], tuple[Logits, Logits]]
) -> markdown.Cells:
    """`run` gives the float32 and the int8 logits of an input's masks."""
    random = np.random.default_rng(0)
    correlations = []
    errors: list[float] = []
    for each in inputs:
        exact, rough = run(each, draw_masks(each.special, random))
        label = int(exact[-1].argmax())
        exact, rough = log_odds(exact, label), log_odds(rough, label)
        correlations.append(rank_correlation(exact, rough))
        errors.extend(np.abs(exact - rough))
    return {
        "Rank correlation, mean": f"{np.mean(correlations):.3f}",
        "Lowest": f"{min(correlations):.3f}",
        "Error in log-odds, median": f"{np.median(errors):.3f}",
        "99th percentile": f"{np.percentile(errors, 99):.2f}",
    }


def measure(
    job: str, options: argparse.Namespace
) -> tuple[list[markdown.Cells], list[markdown.Cells]]:
    """Rows for the table of times, and for that of rankings."""
    source, _, data = job.rpartition("=")
    folder = source
    if not Path(source).is_dir():
        patterns = ["*.json", "*.txt", "*.model", "model.safetensors"]
        folder = huggingface_hub.snapshot_download(source, allow_patterns=patterns)
    inputs = read_inputs(folder, options.data / data / "dev.jsonl", options.inputs)
    others = {}
    if not options.without_onnx:
        others["ONNX Runtime float32"] = engines.onnx(folder, options.cache)
        others["ONNX Runtime int8"] = engines.onnx(folder, options.cache, int8=True)

    command = [options.binaries / "pass_times", f"--model={folder}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        passes = Passes(run)
        if not passes.draft["kernels"]:
            raise SystemExit(f"{source} has no draft on this machine.")

        def on_pith(each: Input, masks: Rows) -> tuple[Logits, Logits]:
            rows = [np.flatnonzero(mask) for mask in masks]
            answer = passes.run(each.ids, each.type_ids, np.arange(len(each.ids)), rows)
            exact, draft = (answer[name]["logits"] for name in ("float32", "draft"))
            return np.reshape(exact, (MASKS, -1)), np.reshape(draft, (MASKS, -1))

        def on_onnx(each: Input, masks: Rows) -> tuple[Logits, Logits]:
            exact, rough = others.values()  # Neither takes token types.
            return exact(each.ids, masks), rough(each.ids, masks)

        times: list[markdown.Cells] = []
        for shape in SHAPES:
            seconds = time_shape(passes, others, shape, options.repeats)
            times.append(
                {"Model": source, "Rows of tokens": "{} of {}".format(*shape)}
                | {f"{name}, ms": f"{1000 * value:.1f}" for name, value in seconds.items()}
                | {"Draft against float32": f"{seconds['float32'] / seconds['draft']:.2f}"}
            )
        draft = {"Model": source, "int8": f"Draft, {passes.draft['kernels']}"}
        trial = {"Trial at load": f"{passes.draft['trial']:.3f}"}
        rankings = [draft | agreement(inputs, on_pith) | trial]
        if others:
            rankings.append({"Model": source, "int8": "ONNX Runtime"} | agreement(inputs, on_onnx))
    return times, rankings


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-drafts", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="holds SET/dev.jsonl")
    parser.add_argument("--jobs", nargs="+", default=JOBS, metavar="SOURCE=SET")
    parser.add_argument("--inputs", type=int, default=20, help="of each set, for the rankings")
    parser.add_argument("--repeats", type=int, default=7, help="of each timing")
    parser.add_argument(
        "--without_onnx", action="store_true", help="for families that its optimiser lacks"
    )
    parser.add_argument("--binaries", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if min(options.inputs, options.repeats) < 1:
        parser.error("--inputs and --repeats must be at least 1.")
    if not all("=" in job for job in options.jobs):
        parser.error("each of --jobs must be of the form SOURCE=SET.")

    torch.set_num_threads(1)  # ONNX Runtime's sessions follow it.
    results = [measure(job, options) for job in options.jobs]
    for rows in zip(*results, strict=True):
        print(markdown.table(itertools.chain(*rows)), end="\n\n")


if __name__ == "__main__":
    main()
