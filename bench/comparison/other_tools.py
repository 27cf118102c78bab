"""One importance per unit from shap and from Captum, for the label that the model predicts."""

import json
import subprocess
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import shap
import torch
from captum.attr import IntegratedGradients
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from bench.pith_process import Json

Array = Any


def partition(units: list[Json], score: Callable[[list[Json]], Json], budget: int) -> list[float]:
    """shap's Partition explainer. Its masks run through Score, so it hides units as Pith does.

    `score` answers a list of Candidates with a ScoreResponse that has their sufficiency.
    """

    def probabilities(masks: Iterable[Array]) -> Array:
        reply = score([{"importances": mask.tolist(), "count": len(units)} for mask in masks])
        whole = reply["target"]["probability"]
        return np.array([whole - each["sufficiency"] for each in reply["scores"]])

    if len(units) == 1:  # shap cannot build a tree of one leaf.
        return [float(np.diff(probabilities(np.array([[0.0], [1.0]])))[0])]
    masker = shap.maskers.Partition(np.zeros((1, len(units))), clustering=_tree(units))
    explainer = shap.PartitionExplainer(probabilities, masker)
    found = explainer(np.ones((1, len(units))), max_evals=budget, silent=True)
    return list(map(float, found.values[0]))


class Partition:
    """`partition` over the `pith score` command."""

    def __init__(self, score_command: list[str], budget: int) -> None:
        self._command = [*score_command, "--metrics", "sufficiency", "--input", "-"]
        self._budget = budget

    def __call__(self, record: Json, tokenized: Json) -> list[float]:
        pipe = subprocess.PIPE
        with subprocess.Popen(self._command, stdin=pipe, stdout=pipe, text=True) as scorer:

            def score(sets: list[Json]) -> Json:
                assert scorer.stdin is not None
                assert scorer.stdout is not None
                print(json.dumps(record | {"explanations": sets}), file=scorer.stdin, flush=True)
                reply: Json = json.loads(scorer.stdout.readline())
                return reply

            return partition(tokenized["units"], score, self._budget)


def _tree(units: list[Json]) -> Array:
    """The hierarchy that shap's masker for text would give these units."""
    text = ""
    offsets = []
    for before, unit in zip([None, *units], units, strict=False):
        place = (unit.get("segment", 0), unit.get("start", 0))
        if before is not None and (before.get("segment", 0), before["end"]) != place:
            text += " "
        offsets.append((len(text), len(text) + len(unit["text"])))
        text += unit["text"]

    def tokenize(given: str, return_offsets_mapping: bool = True) -> Json:
        # shap also asks about the empty text, and about its mask token.
        spans = offsets if given == text else [(0, len(given))] * bool(given)
        return {"input_ids": [given[start:end] for start, end in spans], "offset_mapping": spans}

    return shap.maskers.Text(tokenize, mask_token="...").clustering(text)


class Gradients:
    """Captum's Integrated Gradients on transformers, from the mask token's word embedding."""

    def __init__(self, source: str, steps: int) -> None:
        self._model = AutoModelForSequenceClassification.from_pretrained(source).eval()
        self._model.requires_grad_(False)
        self._mask_id = AutoTokenizer.from_pretrained(source).mask_token_id
        self._steps = steps

    def __call__(self, record: Json, tokenized: Json) -> list[float]:
        tokens = tokenized["tokens"]
        ids = [token.get("id", 0) for token in tokens]
        hidden = [self._mask_id if "unitIndex" in t else t.get("id", 0) for t in tokens]
        types = torch.tensor([[token.get("typeId", 0) for token in tokens]])
        has_types = hasattr(self._model.config, "type_vocab_size")

        def probabilities(words: Array) -> Array:
            extra = {"token_type_ids": types.expand(len(words), -1)} if has_types else {}
            logits = self._model(inputs_embeds=words, **extra).logits
            return logits.sigmoid() if logits.shape[-1] == 1 else logits.softmax(-1)

        embed = self._model.get_input_embeddings()
        words, baseline = embed(torch.tensor([ids])), embed(torch.tensor([hidden]))
        by_token = IntegratedGradients(probabilities).attribute(
            words.requires_grad_(),
            baseline,
            target=int(probabilities(words).argmax()),
            n_steps=self._steps,
            internal_batch_size=max(1024 // len(ids), 1),
        )
        importances = [0.0] * len(tokenized["units"])
        for token, value in zip(tokens, by_token[0].sum(-1).tolist(), strict=True):
            if "unitIndex" in token:
                importances[token["unitIndex"]] += value
        return importances
