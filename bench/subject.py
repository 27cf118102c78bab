"""The model that is measured, and its inputs."""

import itertools
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from bench.profiles import Profile

# In the manner of SST-2, by their number of tokens under BERT's uncased vocabulary.
REVIEWS = {
    24: "a warm , funny and quietly moving film that earns its tears without losing sight of "
    "the ordinary people at its heart .",
    126: "the first hour promises a sharp little thriller , with a patient camera , a convincing "
    "small town and two leads who seem to have known each other for years . then the script loses "
    "its nerve . every question gets answered twice , the villain explains himself at tedious "
    "length , and the music tells us what to feel long before the actors have a chance to . there "
    "are still pleasures along the way , notably a tense dinner scene and some lovely winter "
    "photography , but they only remind you of the better movie that this might have been . by "
    "the time the last twist arrives , it is hard to care who did it , or why anyone bothered .",
}

ROBERTA_BASE = {
    "vocab_size": 50265,
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
}
# Its weights are far larger than the usual initial ones, so that its output depends on every token.
TINY = {
    "vocab_size": 300,
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 24,
    "initializer_range": 0.4,
}


@dataclass(frozen=True)
class Subject:
    source: str  # A folder or a Hub id.
    description: str
    text: Callable[[int], str]  # Given the number of maskable tokens.


def letters(tokens: int) -> str:
    return " ".join(itertools.islice(itertools.cycle(string.ascii_lowercase), tokens))


def write_random_roberta(folder: Path, shape: dict[str, Any]) -> None:
    """Needs no network. Its tokenizer makes one token of each of `letters`."""
    merges = [("Ġ", letter) for letter in string.ascii_lowercase]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    pieces += ["".join(merge) for merge in merges]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    transformers.RobertaTokenizer(vocab=vocabulary, merges=merges).save_pretrained(folder)
    config = transformers.RobertaConfig(
        max_position_embeddings=514, type_vocab_size=1, layer_norm_eps=1e-5, **shape
    )
    torch.manual_seed(0)
    transformers.RobertaForSequenceClassification(config).save_pretrained(folder)


def prepare(profile: Profile, scratch: Path) -> Subject:
    if profile.hub_model:
        return Subject(profile.hub_model, profile.hub_model, REVIEWS.__getitem__)
    write_random_roberta(scratch, TINY if profile.quick else ROBERTA_BASE)
    shape = "A tiny RoBERTa" if profile.quick else "RoBERTa-base's shape"
    return Subject(str(scratch), f"{shape}, with seeded random weights", letters)
