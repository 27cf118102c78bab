"""The models and inputs that the methods are compared on."""

import argparse
import itertools
import json
from dataclasses import dataclass
from pathlib import Path

from bench.pith_process import Json, Pith, serve

# With fewer, Exhaustive Search fits a budget of 4000.
FEWEST_UNITS = 13


@dataclass(frozen=True)
class Subject:
    name: str
    # A Hub id, or the name of the subject whose model it starts from.
    base: str
    # Flags of `pith train`. Without any, the base is explained as it is.
    training: tuple[str, ...] = ()
    reading: tuple[str, ...] = ("--truncate",)

    def flags(self) -> list[str]:
        """For every command that reads its inputs."""
        return ["--model", self.name, "--unit", "token", *self.reading]


SUBJECTS = {
    subject.name: subject
    for subject in (
        Subject("sst2", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
        Subject("snli", "sentence-transformers/all-MiniLM-L6-v2", ("--epochs", "1")),
        # From MiniLM itself, one epoch learns only to say yes.
        Subject(
            "boolq",
            "snli",
            ("--epochs", "1", "--batch_size", "8", "--labels", "no,yes", "--balance_classes"),
            ("--max_tokens", "128", "--protect", "text"),
        ),
    )
}


def obtain_model(subject: Subject, options: argparse.Namespace) -> str:
    """Returns its source. Trains it unless an earlier run has left it in the output folder."""
    if not subject.training:
        return subject.base
    folder = options.output.resolve() / "models" / subject.name
    if not folder.exists():
        base = subject.base
        if base in SUBJECTS:
            base = obtain_model(SUBJECTS[base], options)
        folder.parent.mkdir(parents=True, exist_ok=True)
        state = folder.with_name(f"{subject.name}-state")
        flags = ["--threads", options.threads, "--model_root", str(folder.parent)]
        with serve(options.binaries, options.device, flags, state) as pith:
            arguments = ["--base", base, "--data", options.data / subject.name / "train.jsonl"]
            arguments += ["--output", subject.name, "--request_id", subject.name, "--unit", "token"]
            pith.run("train", *arguments, *subject.training, *subject.reading)
            pith.run("models", "download", subject.name, "--output", folder)
    return str(folder)


def long_inputs(pith: Pith, subject: Subject, path: Path, count: int) -> list[tuple[Json, Json]]:
    """The first `count` records with enough units, each with what Tokenize says of it."""
    found: list[tuple[Json, Json]] = []
    with path.open() as lines:
        while len(found) < count:
            records = [json.loads(line) for line in itertools.islice(lines, count)]
            if not records:
                break
            replies = pith.run("tokenize", *subject.flags(), "--input", "-", lines=records)
            pairs = zip(records, replies, strict=True)
            found += [pair for pair in pairs if len(pair[1]["units"]) >= FEWEST_UNITS]
    return found[:count]
