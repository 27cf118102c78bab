"""The models, and the inputs that they explain."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.pith_process import Json


@dataclass(frozen=True)
class Job:
    title: str
    # The data set's folder.
    data: str
    # A Hub id or a folder.
    source: str
    protected_segments: tuple[int, ...] = ()


JOBS = {
    "reviews": Job("Reviews", "sst2", "distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    "nli": Job("NLI", "snli", "cross-encoder/nli-MiniLM2-L6-H768"),
    "rerank": Job("Rerank", "boolq", "cross-encoder/ms-marco-MiniLM-L6-v2", (0,)),
}
# The job whose texts are joined to make longer ones.
LENGTHS_JOB = "reviews"


def _records(path: Path) -> Iterator[Json]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def first_inputs(job: Job, path: Path, count: int) -> list[Json]:
    """The file's first records, as Input messages."""
    return [
        {
            "text": record["text"],
            "textPair": record.get("text_pair", ""),
            "protectedSegments": list(job.protected_segments),
            "overflow": "OVERFLOW_TRUNCATE",
        }
        for record in itertools.islice(_records(path), count)
    ]


def _joined(texts: Iterator[str], words: int) -> str | None:
    """The next texts, cut after `words` words. Punctuation between spaces is not a word."""
    pieces = []
    for piece in (piece for text in texts for piece in text.split()):
        pieces.append(piece)
        words -= any(map(str.isalnum, piece))
        if words == 0:
            return " ".join(pieces)
    return None


def joined_inputs(path: Path, words: int, count: int) -> list[Json]:
    """Inputs of exactly `words` words, each from records of one label. The labels take turns.

    No record is used twice, so a small file gives fewer than `count`.
    """
    by_label: dict[str, list[str]] = {}
    for record in _records(path):
        by_label.setdefault(record["label"], []).append(record["text"])
    turns = itertools.cycle([iter(texts) for texts in by_label.values()])
    texts = (_joined(turn, words) for turn in itertools.islice(turns, count))
    return [{"text": text, "overflow": "OVERFLOW_WINDOWS"} for text in texts if text]
