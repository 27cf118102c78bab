"""Runs Pith's tokenizers and Hugging Face's on the same inputs."""

import json
import random
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

from tests.support.paths import BUILD, read_examples

FAMILIES = {"bert": "wordpiece", "distilbert": "wordpiece", "electra": "wordpiece"}
FAMILIES |= {"roberta": "bpe", "modernbert": "bpe", "llama": "bpe", "qwen2": "bpe", "qwen3": "bpe"}
OLDER_FILES = ["vocab.txt", "vocab.json", "merges.txt"]

FRAGMENTS = [
    *["the", " The", "unputdownable", "Café", "Cafe\u0301", "İΣΑΣ", "ǅ", "ß", "한국어", "हिन्दी"],
    *[
        "很好吃",
        "すしガ",
        "ไก่",
        "مَرْحَبًا",
        "👍🏽",
        "👩\u200d👧",
        "❤\ufe0f",
        "12",
        "3.5",
        "½",
        "a" * 60,
    ],
    *[" ", " ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\u200b", "\x00", "\x85", "\ufffd"],
    *["'s", "'ll", "'S", "'", "...", "-", "##", "\u0316\u0301", "\U0001d16d\U0001d165"],
    *["[SEP]", "[MASK]", "[UNK]", "</s>", "<pad>", " <mask>"],
]


def generate(count, fragments=FRAGMENTS):
    """Seeded inputs, a third of them pairs, that mix awkward fragments with any code point."""
    rng = random.Random(0)

    def fragment():
        if rng.random() < 0.8:
            return rng.choice(fragments)
        code = rng.randrange(rng.choice([0x250, 0x3400, 0x20000, sys.maxunicode + 1]))
        return "?" if 0xD800 <= code <= 0xDFFF else chr(code)

    def text(shortest):
        return "".join(fragment() for _ in range(rng.randint(shortest, 12)))

    return [(text(0), text(1)) if i % 3 == 0 else (text(0),) for i in range(count)]


def download(model, folder):
    patterns = ["config.json", "tokenizer*.json", *OLDER_FILES]
    snapshot = Path(snapshot_download(model, allow_patterns=patterns))
    folder.mkdir(exist_ok=True)
    for path in chain.from_iterable(map(snapshot.glob, patterns)):
        shutil.copyfile(path, folder / path.name)
    return folder


def only_older_files(model, folder):
    (download(model, folder) / "tokenizer.json").unlink(missing_ok=True)
    return folder


def saved_again(tokenizer, model, folder):
    tokenizer.save_pretrained(folder)
    shutil.copyfile(download(model, folder / "original") / "config.json", folder / "config.json")
    return folder


def update_json(path, **fields):
    before = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    path.write_text(json.dumps(before | fields), encoding="utf-8")


def reference_for(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    tokenizer.encode_special_tokens = True  # Read typed special tokens as plain text.
    return tokenizer


def run_pith(folder, inputs, fields=("text", "text_pair")):
    model_type = json.loads((folder / "config.json").read_text()).get("model_type")
    family = FAMILIES.get(model_type, "unigram")
    lines = [json.dumps(dict(zip(fields, i, strict=False))) for i in inputs]
    result = subprocess.run(
        [BUILD / "tests/bin/tokenize_lines", folder, family],
        input="\n".join(lines),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.split("\n")[:-1]


def assert_same(reference, folder, inputs, offsets=True):
    """`offsets` says whether to compare those too. It may be a function of an input's texts."""
    for texts, line in zip(inputs, run_pith(folder, inputs), strict=True):
        expected, actual = reference.encode(*texts), json.loads(line)
        assert actual["ids"] == expected.ids, ascii(texts)
        assert actual["type_ids"] == expected.type_ids, ascii(texts)
        assert actual["words"] == expected.word_ids, ascii(texts)
        if offsets(texts) if callable(offsets) else offsets:
            assert actual["offsets"] == list(chain.from_iterable(expected.offsets)), ascii(texts)


def use_as_written(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    update_json(folder / "config.json", tokenizer_class="PreTrainedTokenizerFast")


def data_set_inputs(pattern="*/*.jsonl"):
    # Documents recur, so each example is reduced to those of its texts that are new.
    seen, inputs = set(), []
    for example in read_examples(pattern):
        texts = [example[key] for key in ["text", "text_pair"] if key in example]
        if new := tuple(text for text in texts if text not in seen):
            inputs.append(new)
            seen.update(new)
    return inputs


def most_characters():
    # All the planes with more than ideographs or private use, and a sample of the others.
    codes = chain(range(0xD800), range(0xE000, 0x20000), range(0x2F800, 0x2FA20))
    codes = chain(codes, range(0xE0000, 0xE0200), range(0x20000, sys.maxunicode, 251))
    return list(map(chr, codes))


def in_batches(probes):
    return [("".join(probes[i : i + 32]),) for i in range(0, len(probes), 32)]
