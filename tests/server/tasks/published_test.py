"""The example tasks on published weights, which PITH_REAL_WEIGHTS=1 downloads.

With pytest's -s, each comparison prints the largest difference that it saw.
"""

import json
import os

import pytest
import torch
import transformers

from tests.support.checkpoints import NLI, SMOLLM, logits_of, tokens_of
from tests.support.parity import check_random_masks
from tests.support.paths import ROOT
from tests.support.prompted import Prompted
from tests.support.server import Server

pytestmark = pytest.mark.skipif(
    os.environ.get("PITH_REAL_WEIGHTS") != "1", reason="set PITH_REAL_WEIGHTS=1 to download models"
)

EXAMPLES = ROOT / "examples"
REFUND = "I was charged twice for my order last week, please refund me."


def example(name):
    return json.loads((EXAMPLES / "tasks" / f"{name}.json").read_text())


@pytest.fixture(scope="module")
def published():
    with Server({"smol": SMOLLM, "nli": NLI}, "--threads", "1") as server:
        assert "kernels are off" not in server.log()
        yield server


@pytest.fixture(scope="module")
def smol():
    return Prompted(SMOLLM, torch.float64)


def test_a_prompt_equals_transformers_whole_and_masked(published, smol):
    form = example("smollm2-sentiment")
    text = {"text": "The plot is thin, but its 2 leads are unputdownably charming."}
    largest = max(
        check_random_masks(published, smol.of(form), "smol", text, masks=2, task=form, replace=each)
        for each in ("REPLACE_ATTENTION_MASK", "REPLACE_SLICE_OUT")
    )
    print(f"\n{SMOLLM}: {largest:.1e}")


def test_an_answer_rests_on_the_invented_fact(published, smol):
    form = example("smollm2-answer")
    given = {
        "text": (EXAMPLES / "passages.txt").read_text().strip(),
        "text_pair": "Who built the Varnholm lighthouse?",
    }
    fields = {"model": "smol", "task": form, "unit": "UNIT_SENTENCE"}
    protected = given | {"protected_segments": [1]}
    reply = published.why(protected, **fields)
    for found in (reply.enough, reply.flip):
        assert ["Quarrenden" in span.text for span in found.spans] == [True]
    removed = tokens_of(published.tokenize(protected, **fields), reply.flip.unit_indexes)
    # A sum of as many log-probabilities as the answer has tokens.
    tolerance = 1e-4 * len(smol.label_ids(form)[0])
    for prediction, hidden in ((reply.prediction, []), (reply.flip.prediction, removed)):
        expected = smol.of(form).logits(**given, removed=hidden)
        assert logits_of(prediction) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("multi_label", [False, True])
def test_zero_shot_equals_the_pipeline(published, multi_label):
    form = example("nli-topics") | {"multi_label": multi_label}
    classify = transformers.pipeline("zero-shot-classification", NLI, device="cpu")
    texts = [label["text"] for label in form["labels"]]
    hypothesis = form["template"].format(label="{}")
    result = classify(REFUND, texts, hypothesis_template=hypothesis, multi_label=multi_label)
    expected = [result["scores"][result["labels"].index(text)] for text in texts]
    prediction = published.why(REFUND, model="nli", task=form).prediction
    actual = [score.probability for score in prediction.classes]
    assert actual == pytest.approx(expected, abs=1e-5)
    assert prediction.label == "billing"
    print(f"\n{NLI}: {max(abs(a - b) for a, b in zip(actual, expected, strict=True)):.1e}")
