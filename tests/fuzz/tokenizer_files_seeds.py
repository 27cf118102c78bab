"""Writes the seeds of tokenizer_files_fuzzer.cc into the folder that is its argument."""

import json
import struct
import sys
from pathlib import Path

TEXT = " ab  ba,É\u0323 ﬁ<s> c"
# One rule, from "!" to "a b".
CELLS = [0, 1 << 31, *[0] * 31, ord("!") | 1 << 8 | (ord("!") ^ 1) << 10]
MAP = struct.pack(f"<{len(CELLS) + 1}I", 4 * len(CELLS), *CELLS) + b"a b\0"

PIECES = ["<s>", "</s>", "[CLS]", "<unk>", "[SEP]", "[UNK]", "a", "b", "ab", "##b", "▁", "<0x63>"]
IDS = {piece: index for index, piece in enumerate(PIECES)}
UNIGRAM = {"unk_id": 3, "byte_fallback": True, "vocab": [[p, -1.5] for p in PIECES]}
BPE = {"vocab": IDS, "merges": ["a b"], "unk_token": "<unk>", "fuse_unk": True}
WORDPIECE = {"vocab": IDS, "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
WORDPIECE["max_input_chars_per_word"] = 9
ADDED = [
    {"id": 12, "content": "ba", "lstrip": True, "rstrip": True, "single_word": False},
    {"id": 13, "content": " ", "normalized": False, "special": False},
]


def step(kind, **options):
    return {"type": kind, **options}


def replace(kind, pattern):
    return step("Replace", pattern={kind: pattern}, content="a ")


A, B = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
START = {"SpecialToken": {"id": "s", "type_id": 1}}
PROCESSORS = [
    step("TemplateProcessing", single=[START, A], pair=[B, A], special_tokens={"s": {"ids": [0]}}),
    step("RobertaProcessing", cls=["", 0], sep=["", 1], trim_offsets=True),
    step("BertProcessing", cls=["", 2], sep=["", 4]),
    step("ByteLevel"),
]
NORMALIZERS = [
    [step("Precompiled", precompiled_charsmap="@MAP"), replace("Regex", " {2,}")],
    [step("NFKC"), step("Strip", strip_left=True, strip_right=True), replace("String", "b")],
    [step("NFD"), step("StripAccents"), step("Lowercase"), step("Prepend", prepend=" a")],
    [step("Nmt"), step("NFC"), replace("Regex", r"\A +| +\z")],
    [step("BertNormalizer", clean_text=True, handle_chinese_chars=True, lowercase=True)],
]
PRE_TOKENIZERS = [
    [step("WhitespaceSplit"), step("Metaspace", replacement="▁", add_prefix_space=True)],
    [step("Punctuation"), step("Metaspace", replacement="a", prepend_scheme="first", split=False)],
    [step("Whitespace"), step("ByteLevel", add_prefix_space=True, use_regex=True)],
    [step("BertPreTokenizer")],
    [],
]
CLASSES = ["XLMRobertaTokenizer", "CamembertTokenizer", "DebertaV2Tokenizer"]
GPT2_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
DECODER_STEPS = [
    step("Digits", individual_digits=True),
    step("Split", pattern={"Regex": GPT2_WORDS}, behavior="Isolated", invert=False),
]
DECODER = {
    "pre_tokenizer": step("Sequence", pretokenizers=DECODER_STEPS),
    "post_processor": step("Sequence", processors=[PROCESSORS[3], PROCESSORS[0]]),
    "model": BPE | {"byte_fallback": True, "ignore_merges": True},
}


def tokenizer(index):
    return {
        "normalizer": step("Sequence", normalizers=NORMALIZERS[index % 5]),
        "pre_tokenizer": step("Sequence", pretokenizers=PRE_TOKENIZERS[index * 2 // 3 % 5]),
        "post_processor": PROCESSORS[index % 4],
        "added_tokens": ADDED[: index // 3 % 3],
        "model": [UNIGRAM, BPE, WORDPIECE][index % 3],
    }


def field(number, contents):
    return bytes([number << 3 | 2, len(contents)]) + contents


def sentencepiece():
    """With an empty character map, since a length here takes one byte."""
    pieces = [field(1, piece.encode()) + b"\x15\0\0\0\xc0\x18\x01" for piece in PIECES[1:]]
    return (
        b"".join(field(1, piece) for piece in pieces)
        + field(2, b"\x18\x01")
        + field(3, field(2, b""))
    )


def encoded(part):
    if isinstance(part, bytes):
        return part
    return (part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)).encode()


def folders():
    yield ["", "", {"model_type": "deberta-v2"}, *[""] * 5, sentencepiece()]
    for index in range(15):
        yield [tokenizer(index)]
    for index, name in enumerate(CLASSES):
        options = {"tokenizer_class": name, "split_by_punct": True, "do_lower_case": True}
        yield [tokenizer(index * 3), options | {"added_tokens_decoder": {"12": {"content": "c"}}}]
    yield [tokenizer(1), "", {"model_type": "modernbert"}]
    for name in ("PreTrainedTokenizerFast", "LlamaTokenizer", "Qwen2Tokenizer"):
        yield [DECODER, {"tokenizer_class": name, "add_bos_token": True}, {"model_type": "llama"}]
    reading = {"model_input_names": ["input_ids"], "model_max_length": 9, "truncation_side": "left"}
    markers = {"extra_special_tokens": ["ab", "<e>"], "own_token": "b", "pith_read_markers": True}
    yield [tokenizer(2), reading | markers, {"transformers_version": "5.0"}]
    yield ["", "", "", "\n".join(PIECES), "", "", {"ba": 12}, {"mask_token": {"content": "b"}}]
    yield ["", {"add_prefix_space": True}, "", "", IDS, "#version: 0.2\na b\n"]


if __name__ == "__main__":
    for index, files in enumerate(folders()):
        parts = [TEXT + "!", *files, *[""] * (9 - len(files)), MAP]
        Path(sys.argv[1], str(index)).write_bytes(b"\x1e".join(map(encoded, parts)))
