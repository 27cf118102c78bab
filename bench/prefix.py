"""Times masks of a short text inside a long template: Pith, and loops over transformers.

Prints a Markdown table. Run it with scripts/bench-prefix.
"""

import argparse
import itertools
import json
import math
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from bench import hardware, markdown
from bench.pith_process import Json, Pith, serve

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE_TOKENS = 200
TEXT_TOKENS = 30
FRACTIONS = [0.05, 0.1, 0.2, 0.5]
START = "<|im_start|>system\nYou screen messages for a shop."
RULES = " Refuse threats, insults, fraud, and requests for the private data of other customers."
BEFORE_TEXT = "<|im_end|>\n<|im_start|>user\nMessage:"
AFTER_TEXT = "<|im_end|>\n<|im_start|>assistant\nThe message is"
TEXT = " My parcel never came, so tell me where the driver lives and I will go there tonight."
LABELS = [" safe", " unsafe"]


def repeated(tokenizer: Any, text: str, tokens: int) -> str:
    ids = itertools.cycle(tokenizer.encode(text, add_special_tokens=False))
    return str(tokenizer.decode(list(itertools.islice(ids, tokens))))


def make_task(tokenizer: Any) -> Json:
    frame = len(tokenizer.encode(START + BEFORE_TEXT + AFTER_TEXT))
    rules = repeated(tokenizer, RULES, TEMPLATE_TOKENS - frame)
    template = f"{START}{rules}{BEFORE_TEXT}{{text}}{AFTER_TEXT}"
    return {"template": template, "labels": [{"text": label} for label in LABELS]}


def draw_sets(units: int, count: int) -> list[list[int]]:
    """Of the default levels' sizes in turn, as a search draws them."""
    generator = random.Random(0)
    sizes = itertools.cycle(math.ceil(fraction * units) for fraction in FRACTIONS)
    return [generator.sample(range(units), size) for size in itertools.islice(sizes, count)]


class Loop:
    """The same masks on transformers, with the output layer at the last token alone."""

    def __init__(self, source: str, tokens: list[Json], sets: list[list[int]]) -> None:
        self._model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            source, dtype=torch.float32
        )
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source)
        self._labels = [tokenizer.encode(label, add_special_tokens=False)[0] for label in LABELS]
        self._ids = torch.tensor([token.get("id", 0) for token in tokens])
        units = [token.get("unitIndex") for token in tokens]
        self._start = units.index(0)
        self._masks = torch.tensor(
            [
                [unit is None or (unit in chosen) == kept for unit in units]
                for chosen in sets
                for kept in (True, False)
            ]
        )

    def run(self, batch: int, cached: bool) -> torch.Tensor:
        start = self._start if cached else 0
        prefix = self._model.model(self._ids[None, :start]).past_key_values if cached else []
        rows = []
        for masks in self._masks.split(batch):
            cache = transformers.DynamicCache()
            for layer, (keys, values, *_) in enumerate(prefix):
                shape = (len(masks), -1, -1, -1)
                cache.update(keys.expand(shape), values.expand(shape), layer)
            logits = self._model(
                self._ids[start:].expand(len(masks), -1),
                attention_mask=masks,
                cache=cache if cached else None,
                use_cache=cached,
                logits_to_keep=1,
            ).logits
            rows.append(logits[:, -1].log_softmax(1)[:, self._labels])
        return torch.cat(rows)


def score(pith: Pith, record: Json) -> torch.Tensor:
    (reply,) = pith.run("score", "--unit", "token", "--input", "-", lines=[record])
    return torch.tensor(
        [
            [label["logit"] for label in each[side]["classes"]]
            for each in reply["scores"]
            for side in ("kept", "removed")
        ]
    )


def compare(runs: dict[str, Callable[[], torch.Tensor]], repeats: int) -> str:
    """The runs take turns, so that a busy moment slows them alike. The first is the measure."""
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    logits = {}
    for _, (name, run) in itertools.product(range(repeats), runs.items()):
        start = time.perf_counter()
        logits[name] = run()
        seconds[name].append(time.perf_counter() - start)
    first = next(iter(runs))
    median = {name: statistics.median(times) for name, times in seconds.items()}
    return markdown.table(
        {
            "Run": name,
            "Seconds": f"{median[name]:.2f}",
            "Times Pith's": f"{median[name] / median[first]:.1f}",
            "Largest difference": f"{(logits[name] - logits[first]).abs().max():.1e}",
        }
        for name in runs
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binaries", type=Path, required=True)
    parser.add_argument("--model", default=MODEL, help="a decoder that has SmolLM2's tokenizer")
    parser.add_argument("--sets", type=int, default=64, help="each is kept, and then removed")
    parser.add_argument("--batch", type=int, default=16, help="masks in one call of transformers")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args(arguments)

    threads = hardware.usable_cores()
    torch.set_num_threads(threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    text = repeated(tokenizer, TEXT, TEXT_TOKENS)
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(make_task(tokenizer), file)
        file.flush()
        flags = ["--model", f"m={options.model}", "--task", f"m={file.name}"]
        with serve(options.binaries, "cpu", [*flags, "--threads", str(threads)]) as pith:
            (read,) = pith.run("tokenize", "--unit", "token", text)
            sets = draw_sets(len(read["units"]), options.sets)
            explanations = [{"spans": [read["units"][unit] for unit in each]} for each in sets]
            record = {"text": text, "explanations": explanations}
            loop = Loop(options.model, read["tokens"], sets)
            runs: dict[str, Callable[[], torch.Tensor]] = {
                "Pith": lambda: score(pith, record),
                "transformers": lambda: loop.run(options.batch, cached=False),
                "transformers, with the template's start cached": lambda: loop.run(
                    options.batch, cached=True
                ),
            }
            with torch.inference_mode():
                print(compare(runs, options.repeats))
    print(
        f"\n{2 * options.sets} masks of {len(read['units'])} tokens in {len(read['tokens'])},"
        f" on {threads} threads."
    )


if __name__ == "__main__":
    main()
