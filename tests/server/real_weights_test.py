"""Logits on published weights. Set PITH_REAL_WEIGHTS=1 to download them: about 4 GB.

With pytest's -s, each test prints the largest difference that it saw.
"""

import os

import pytest
import torch
import transformers

from tests.support.checkpoints import REPLACES, SST2, Reference
from tests.support.parity import PAIR, check_random_masks
from tests.support.server import Server

pytestmark = pytest.mark.skipif(
    os.environ.get("PITH_REAL_WEIGHTS") != "1", reason="set PITH_REAL_WEIGHTS=1 to download models"
)

MIXED = {"text": "Le dîner était froid, 但是服务很好. Спасибо!"}
# Longer than ModernBERT's window and DeBERTa's exact buckets.
LONG = {
    "text": " ".join(f"On day {day} the soup was cold but the bread was good." for day in range(13))
}
CLASSIFIERS = [SST2, "cross-encoder/ms-marco-MiniLM-L6-v2", "cross-encoder/nli-deberta-v3-small"]
ENCODERS = [
    ("google-bert/bert-base-multilingual-cased", {}),
    ("FacebookAI/roberta-base", {}),
    ("FacebookAI/xlm-roberta-base", {}),
    ("almanach/camembert-base", {}),
    ("google/electra-small-discriminator", {}),
    ("microsoft/deberta-v3-small", {}),
    ("answerdotai/ModernBERT-base", {"classifier_pooling": "cls"}),
    ("answerdotai/ModernBERT-base", {"classifier_pooling": "mean"}),
]


def skip_unless_reachable(source):
    try:
        transformers.AutoConfig.from_pretrained(source)
    except OSError:
        pytest.skip(f"{source} cannot be downloaded")


def compare(actual, reference, **inputs):
    return max(abs(a - b) for a, b in zip(actual, reference.logits(**inputs), strict=True))


class Float64Reference:
    """transformers in float64, which also notes how far transformers in float32 is from it."""

    def __init__(self, source):
        self.exact, self.rounded = Reference(source), Reference(source)
        self.exact.model.double()
        self.rounding = 0

    def logits(self, **inputs):
        exact = self.exact.logits(**inputs)
        self.rounding = max(self.rounding, compare(exact, self.rounded, **inputs))
        return exact


def check(source, title, kind=Reference):
    reference = kind(source)
    cases = [(PAIR, replace) for replace in REPLACES] + [(MIXED, REPLACES[0]), (LONG, REPLACES[0])]
    with Server({"real": source}, "--threads", "1") as server:
        largest = max(
            check_random_masks(
                server, reference, "real", text, masks=1, compare=compare, replace=replace
            )
            for text, replace in cases
        )
        assert "kernels are off" not in server.log()
    print(f"\n{title}: {largest:.1e}")
    return largest, reference


@pytest.mark.parametrize("source", CLASSIFIERS)
def test_a_published_classifier_equals_transformers(source):
    skip_unless_reachable(source)
    assert check(source, source)[0] <= 1e-4


@pytest.mark.parametrize(("source", "settings"), ENCODERS)
def test_a_published_encoder_with_a_seeded_head_equals_transformers(tmp_path, source, settings):
    skip_unless_reachable(source)
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        source, num_labels=3, dtype=torch.float32, **settings
    )
    # A fresh head is so small that it would hide the encoder's errors.
    for layer in model.classifier.modules():
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.normal_(layer.weight, std=2 / layer.in_features**0.5)
    model.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(tmp_path)
    if "ModernBERT" in source:
        # A few masked inputs magnify float32's rounding, whoever computes them.
        largest, reference = check(tmp_path, f"{source} {settings}", Float64Reference)
        print(f"transformers in float32: {reference.rounding:.1e}")
        assert largest <= max(1e-4, reference.rounding)
    else:
        assert check(tmp_path, source)[0] <= 1e-4
    (tmp_path / "model.safetensors").unlink()
