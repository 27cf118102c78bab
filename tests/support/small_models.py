"""Checkpoints with vocabularies of a few hundred tokens, for tests that load many."""

import json
import os
import string
from pathlib import Path
from typing import Any

import transformers
from tokenizers import pre_tokenizers

from tests.support.api import model_pb2
from tests.support.checkpoints import write_checkpoint
from tests.support.server import PATIENCE, Server
from tests.support.training import BAD, GOOD

WORDS = [*GOOD, *BAD, "acme", "bought", "globex", "the", "film", "was", "cafe", "Café", "很", "好"]
# The kind of tokenizer that each family comes with.
TOKENIZER_OF = {
    "bert": "bert",
    "distilbert": "bert",
    "electra": "bert",
    "roberta": "roberta",
    "xlm-roberta": "xlm-roberta",
    "camembert": "camembert",
    "deberta-v2": "deberta-v2",
    "modernbert": "roberta",
}
DECODER_TOKENIZER_OF = {"llama": "llama", "qwen2": "qwen2", "qwen3": "qwen2"}
CHAT_TOKENS = ["<|im_start|>", "<|im_end|>"]
_LETTERS = string.ascii_letters + string.digits + string.punctuation + "é"


def _merges_for(space: str) -> dict[tuple[str, str], None]:
    spelled = [f"{space}{word}" for word in WORDS if word.isascii()]
    return {(word[:n], word[n]): None for word in spelled for n in range(1, len(word))}


def _decoder_tokenizer(kind: str) -> Any:
    if kind == "llama":
        merges = _merges_for("▁")
        pieces = ["<unk>", "<pad>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
        pieces += ["▁", *_LETTERS]
        make, options = transformers.LlamaTokenizer, {"add_bos_token": True}
    else:
        # As in published vocabularies, some tokens join a word's end to what follows it.
        merges = _merges_for("Ġ") | dict.fromkeys([(".", "Ċ"), (".", '"'), ("Ċ", "Ċ"), ("1", "2")])
        pieces = ["<|endoftext|>", "<pad>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        make = transformers.Qwen2Tokenizer if kind == "qwen2" else transformers.GPT2Tokenizer
        options = {}
    vocabulary = {piece: i for i, piece in enumerate([*pieces, *map("".join, merges)])}
    return make(
        vocabulary, list(merges), pad_token="<pad>", extra_special_tokens=CHAT_TOKENS, **options
    )


def small_tokenizer(kind: str) -> Any:
    """A new one, since callers add tokens. Id 1 is the padding, as RoBERTa's config has it."""
    if kind in ("llama", "qwen2", "gpt2"):
        return _decoder_tokenizer(kind)
    if kind == "bert":
        pieces = ["[unused0]", "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[unused1]", *WORDS]
        pieces += [*_LETTERS, *(f"##{letter}" for letter in _LETTERS)]
        return transformers.BertTokenizer({piece: i for i, piece in enumerate(pieces)})
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if kind == "roberta":
        merges = _merges_for("Ġ")
        pieces = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
        vocabulary = {piece: i for i, piece in enumerate(pieces)}
        return transformers.RobertaTokenizer(vocabulary, list(merges))
    if kind == "deberta-v2":
        special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]"]
    if kind == "camembert":
        special += ["<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"]
    scored = [(piece, 0.0) for piece in special] + [(letter, -6.0) for letter in "▁" + _LETTERS]
    scored += [(f"▁{word}", -8.0) for word in WORDS]
    classes = {
        "xlm-roberta": transformers.XLMRobertaTokenizer,
        "camembert": transformers.CamembertTokenizer,
        "deberta-v2": transformers.DebertaV2Tokenizer,
    }
    return classes[kind](vocab=scored)


def write_small(folder: Path, family: str, tokenizer: Any = None, **settings: Any) -> Path:
    """Saves a seeded model, by default with its family's kind of tokenizer."""
    tokenizer = tokenizer or small_tokenizer((TOKENIZER_OF | DECODER_TOKENIZER_OF)[family])
    write_checkpoint(folder, family, tokenizer=tokenizer, **({"pad_token_id": 1} | settings))
    return folder


def edit_json(path: Path, **changes: Any) -> None:
    """None removes a setting."""
    settings = json.loads(path.read_text()) | changes
    for key, value in changes.items():
        if value is None:
            del settings[key]
    path.write_text(json.dumps(settings))


def files_of(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def load(server: Server, source: Path | str, name: str = "m", **fields: Any) -> Any:
    request = model_pb2.LoadModelRequest(name=name, source=str(source), **fields)
    return server.models.LoadModel(request, timeout=PATIENCE).model


def hub_environment(url: str, home: Path) -> dict[str, str]:
    """For a server that knows no Hub but the one at `url`, and has an empty cache."""
    return {"HOME": str(home), "HF_ENDPOINT": url, "PATH": os.defpath}
