"""Pith's tokenizers give the ids, types, words and offsets that Hugging Face's give."""

import json
import random
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer

from tests.support.paths import BUILD, read_examples

UNCASED = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
CASED = "google-bert/bert-base-cased"
ROBERTA = "FacebookAI/roberta-base"
MODELS = [UNCASED, CASED, ROBERTA]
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


def run_pith(folder, inputs):
    family = "roberta" if "roberta" in (folder / "config.json").read_text() else "bert"
    lines = [json.dumps(dict(zip(["text", "text_pair"], i, strict=False))) for i in inputs]
    result = subprocess.run(
        [BUILD / "tests/bin/tokenize_lines", folder, family],
        input="\n".join(lines),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def assert_same(reference, folder, inputs, offsets=True):
    for texts, line in zip(inputs, run_pith(folder, inputs), strict=True):
        expected, actual = reference.encode(*texts), json.loads(line)
        assert actual["ids"] == expected.ids, ascii(texts)
        assert actual["type_ids"] == expected.type_ids, ascii(texts)
        assert actual["words"] == expected.word_ids, ascii(texts)
        if offsets:
            assert actual["offsets"] == list(chain.from_iterable(expected.offsets)), ascii(texts)


def use_as_written(tokenizer, folder):
    tokenizer.save(str(folder / "tokenizer.json"))
    update_json(folder / "config.json", tokenizer_class="PreTrainedTokenizerFast")


@pytest.mark.parametrize("model", MODELS)
def test_every_text_of_the_data_sets(model, tmp_path):
    # Documents recur, so each example is reduced to those of its texts that are new.
    seen, inputs = set(), []
    for example in read_examples("*/*.jsonl"):
        texts = [example[key] for key in ["text", "text_pair"] if key in example]
        if new := tuple(text for text in texts if text not in seen):
            inputs.append(new)
            seen.update(new)
    folder = download(model, tmp_path)
    assert_same(reference_for(folder), folder, inputs)


@pytest.mark.parametrize("model", MODELS)
def test_generated_unicode_from_every_form_of_the_files(model, tmp_path):
    published = download(model, tmp_path / "published")
    inputs = generate(4000)
    assert_same(reference_for(published), published, inputs)

    expected = run_pith(published, inputs)
    older = only_older_files(model, tmp_path / "older")
    assert run_pith(older, inputs) == expected
    saved = saved_again(AutoTokenizer.from_pretrained(published), model, tmp_path / "saved")
    assert run_pith(saved, inputs) == expected


@pytest.mark.parametrize("family", ["wordpiece", "bpe"])
def test_each_code_point_is_classified_and_normalised_alike(family, tmp_path):
    # All the planes with more than ideographs or private use, and a sample of the others.
    codes = chain(range(0xD800), range(0xE000, 0x20000), range(0x2F800, 0x2FA20))
    codes = chain(codes, range(0xE0000, 0xE0200), range(0x20000, sys.maxunicode, 251))
    characters = list(map(chr, codes))
    if family == "wordpiece":
        # A real vocabulary would hide most differences behind [UNK].
        pieces = dict.fromkeys(["[UNK]", *characters, *map(chr, range(0x20000, 0x2A700))])
        vocabulary = {piece: index for index, piece in enumerate(pieces)}
        tokenizer = Tokenizer(models.WordPiece(vocabulary, continuing_subword_prefix=""))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        probes = [f"a{c}a " for c in characters]
    else:
        alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
        tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(alphabet)}, []))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        probes = [f"a{c}1{c}!" for c in characters]
    use_as_written(tokenizer, tmp_path)
    inputs = [("".join(probes[i : i + 32]),) for i in range(0, len(probes), 32)]
    assert_same(tokenizer, tmp_path, inputs)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (CASED, {"do_lower_case": True, "strip_accents": False}),
        (CASED, {"strip_accents": True, "tokenize_chinese_chars": False}),
        (UNCASED, {"cls_token": "[unused1]", "unk_token": "[unused2]"}),
        (ROBERTA, {"trim_offsets": False}),
        (ROBERTA, {"add_prefix_space": True}),
    ],
)
def test_tokenizer_config_outranks_tokenizer_json(model, options, tmp_path):
    folder = download(model, tmp_path)
    update_json(folder / "tokenizer_config.json", **options)
    # Hugging Face gives a prefix space the offsets of the character after it.
    offsets = "add_prefix_space" not in options
    assert_same(reference_for(folder), folder, generate(500), offsets)


@pytest.mark.parametrize("model", [UNCASED, ROBERTA])
def test_added_tokens(model, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(download(model, tmp_path / "published"))
    tokenizer.add_tokens(
        [
            *["Covid", "covid-19", "新冠", "the"],
            AddedToken("ing", single_word=True),
            AddedToken("<Left>", lstrip=True, normalized=False),
            AddedToken("<right>", rstrip=True),
        ]
    )
    tokenizer.add_special_tokens({"extra_special_tokens": ["<e1>"]})
    folder = saved_again(tokenizer, model, tmp_path / "saved")
    typed = ["Covid", "CÓVID", "covid-19", "新冠", "ing", "<Left>", "<left>", "<right>", "<e1>"]
    inputs = generate(2000, FRAGMENTS + typed * 3)
    # On RoBERTa, Hugging Face also trims tabs and line breaks from an added token's offsets.
    assert_same(reference_for(folder), folder, inputs, offsets=model != ROBERTA)


@pytest.mark.parametrize("model", [UNCASED, ROBERTA])
@pytest.mark.parametrize("listed_in", ["added_tokens.json", "tokenizer_config.json"])
def test_added_tokens_beside_the_older_files(model, listed_in, tmp_path):
    folder = only_older_files(model, tmp_path)
    size = json.loads((folder / "config.json").read_text())["vocab_size"]
    added = {"covid-19": size + 1, "Covid": size}
    if listed_in == "tokenizer_config.json":
        added = {"added_tokens_decoder": {i: {"content": token} for token, i in added.items()}}
    update_json(folder / listed_in, **added)
    inputs = generate(300, FRAGMENTS + ["Covid", "covid", "covid-19"] * 5)
    assert_same(reference_for(folder), folder, inputs)


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        (CASED, {}),
        (CASED, {"post_processor": processors.BertProcessing(("[SEP]", 102), ("[CLS]", 101))}),
        (CASED, {"normalizer": normalizers.BertNormalizer(clean_text=False)}),
        (ROBERTA, {}),
        (ROBERTA, {"post_processor": processors.ByteLevel(trim_offsets=False)}),
        (ROBERTA, {"pre_tokenizer": pre_tokenizers.ByteLevel(False, use_regex=False)}),
    ],
)
def test_tokenizer_json_is_followed_when_the_class_has_no_steps_of_its_own(model, steps, tmp_path):
    tokenizer = Tokenizer.from_file(str(download(model, tmp_path) / "tokenizer.json"))
    for name, step in steps.items():
        setattr(tokenizer, name, step)
    use_as_written(tokenizer, tmp_path)
    tokenizer.encode_special_tokens = True
    assert_same(tokenizer, tmp_path, generate(500))
