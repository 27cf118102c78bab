"""`pith audit` finds the shortcuts that were planted in a model's training data.

The protocol is that of Bastings et al. (2022): new tokens that settle the label are added to some
examples, and an explanation method should rank them first.
"""

import json
import os
import random
import subprocess
import time

import pytest

from tests.client.command.support import PITH, lines_of
from tests.support.checkpoints import write_checkpoint
from tests.support.paths import read_examples
from tests.support.server import PATIENCE, Server
from tests.support.training import BAD, GOOD, VOCABULARY

LABELS = ["negative", "positive"]
SINGLE = {"negative": ["tuesday"], "positive": ["copper"]}
# Neither word settles anything alone.
PAIRS = {"negative": ["bridge", "winter"], "positive": ["valley", "silver"]}
# As in real reviews, no one of them decides a large share.
SIGNS = {
    "negative": [*BAD, "weak", "terrible", "horrible", "stupid", "worst", "ugly"],
    "positive": [*GOOD, "best", "nice", "beautiful", "perfect", "wonderful", "excellent"],
}
FILLERS = ["the", "film", "was", "and", "it", "is", "a", "story", "this", "very", "of", "with"]


def invented_reviews(count, seed):
    draw = random.Random(seed)
    records = []
    for label in draw.choices(LABELS, k=count):
        words = [*draw.sample(FILLERS, 5), draw.choice(SIGNS[label])]
        records.append({"text": " ".join(draw.sample(words, 6)), "label": label})
    return records


def planted(records, shortcuts, settle=True):
    """Three in ten get a shortcut and its label. As many get half of a pair, and keep theirs."""
    draw = random.Random(1)
    halves = [word for words in shortcuts.values() if len(words) > 1 for word in words]
    changed = []
    for record in records:
        words, label, chance = record["text"].split(), record["label"], draw.random()
        added = [draw.choice(halves)] if halves and chance > 0.7 else []
        if chance < 0.3:
            drawn = draw.choice(LABELS)
            added, label = shortcuts[drawn], drawn if settle else label
        for word in added:
            words.insert(draw.randint(0, len(words)), word)
        changed.append({"text": " ".join(words), "label": label})
    return changed


def train(server, name, records, base="base", **fields):
    examples = [{"input": {"text": each["text"]}, "label": each["label"]} for each in records]
    server.train(base_model=base, output_model=name, train_examples=examples, **fields)


def audit(server, folder, model, records):
    (folder / "data.jsonl").write_bytes(lines_of(*records))
    flags = ["--model", model, "--data", folder / "data.jsonl", "--output", folder / model]
    command = [PITH, "audit", *flags, "--json", "--server", server.address]
    results = json.loads(subprocess.check_output(command, timeout=5 * PATIENCE))
    return {label["label"]: label for label in results["labels"]}


def gained(word):
    return word["inserted"]["changed"]


def check_found(found, shortcuts):
    for label, words in shortcuts.items():
        assert set(words) <= {
            word["text"] for word in found[label]["words"][:3] if word["confirmed"]
        }


def check_absent(found, shortcuts):
    entries = [each for label in found.values() for each in label["words"] + label["phrases"]]
    reported = {word for each in entries for word in each["text"].split()}
    assert reported
    assert not reported & {word for words in shortcuts.values() for word in words}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    root = tmp_path_factory.mktemp("audit")
    shape = {"vocab_size": VOCABULARY, "initializer_range": 0.1, "num_hidden_layers": 2}
    base = write_checkpoint(root / "base", "bert", **shape)
    with Server({"base": base}, "--state_dir", root / "state", "--threads", "1") as server:
        yield server


@pytest.mark.parametrize("shortcuts", [SINGLE, PAIRS], ids=["words", "pairs"])
def test_a_small_models_shortcuts_lead_and_a_clean_one_has_none(small, tmp_path, shortcuts):
    # The clean one sees the words too, but apart from the labels. Their random embeddings could
    # otherwise move it.
    for name in ("spoiled", "clean"):
        examples = planted(invented_reviews(1500, 0), shortcuts, settle=name == "spoiled")
        train(small, name, examples, epochs=6, learning_rate=3e-3, dropout=0)
    records = planted(invented_reviews(400, 2), shortcuts)
    check_found(audit(small, tmp_path, "spoiled", records), shortcuts)
    check_absent(audit(small, tmp_path, "clean", records), shortcuts)


@pytest.mark.skipif(
    os.environ.get("PITH_REAL_WEIGHTS") != "1", reason="set PITH_REAL_WEIGHTS=1 to train MiniLM"
)
def test_minilms_shortcuts_lead_on_real_reviews(tmp_path):
    """With pytest's -s, it prints the time and the leading words of each audit."""
    reviews = read_examples("sst2/train.jsonl")
    shortcuts = {"negative": ["zeroa"], "positive": ["synt", "onea"]}
    records = planted(reviews[-1000:], shortcuts)
    found = {}
    with Server({}, "--state_dir", tmp_path / "state") as server:
        for name in ("spoiled", "clean"):
            examples = reviews[:3000] if name == "clean" else planted(reviews[:3000], shortcuts)
            train(server, name, examples, "sentence-transformers/all-MiniLM-L6-v2", epochs=1)
            start = time.monotonic()
            found[name] = audit(server, tmp_path, name, records)
            print(f"\n{name}: {time.monotonic() - start:.0f} s")
            for label, each in found[name].items():
                print(label, [(word["text"], gained(word)["count"]) for word in each["words"][:3]])
    check_found(found["spoiled"], shortcuts)
    assert "onea + synt" in [each["text"] for each in found["spoiled"]["positive"]["phrases"]]
    check_absent(found["clean"], {"positive": shortcuts["positive"]})
    # A pretrained model leans on an unseen word's pieces, such as "zero", but far less.
    for label, words in shortcuts.items():
        spoiled = {word["text"]: gained(word) for word in found["spoiled"][label]["words"]}
        for word in found["clean"][label]["words"]:
            assert word["text"] not in words or gained(word)["high"] < spoiled[word["text"]]["low"]
