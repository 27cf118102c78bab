"""A fake server whose models add up word weights, so that every answer can be worked out."""

import itertools
import math
import random
import re

from tests.client.command.fake_server import FakeServer, refuse
from tests.client.command.support import Code
from tests.support.api import explain_pb2, model_pb2

MOST_UNITS = 200
PLAIN = ["the", "film", "plot", "cast", "is", "was", "very", "and", "it", "so", "a", "this"]
WEIGHTS = {"good": 3, "fine": 1.5, "bad": -3, "dull": -1.5}


def units_of(given):
    units = []
    for segment, text in enumerate([given.text, given.text_pair]):
        for word in re.finditer(r"\S+", text):
            start, end = (len(text[:place].encode()) for place in word.span())
            units.append(
                {"segment": segment, "byte_start": start, "byte_end": end, "text": word[0]}
            )
    return units


def reviews(count, extra=()):
    """Five plain words and one that bears the label. `extra` are put into every fourth."""
    draw = random.Random(0)
    records = []
    for index in range(count):
        word = draw.choice(list(WEIGHTS))
        words = [*draw.sample(PLAIN, 5), word, *(extra if index % 4 == 0 else ())]
        draw.shuffle(words)
        label = "pos" if WEIGHTS[word] > 0 else "neg"
        records.append({"id": f"r{index}", "text": " ".join(words), "label": label})
    return records


class BagServer(FakeServer):
    """Serves "old" and "new". A weight's key is a word, or a pair that counts if both are there."""

    def __init__(self):
        self.weights = {"old": dict(WEIGHTS), "new": dict(WEIGHTS)}
        self.labels = ["neg", "pos"]
        self.head = "HEAD_SOFTMAX"
        self.version = "1"
        # A word that Why adds to every set that is enough.
        self.padding = None
        # Among sets of one size, Why tries words in this order, and then in the text's.
        self.order = lambda word: 0
        super().__init__()

    def calls(self, kind):
        return [request for request in self.requests if type(request).__name__ == f"{kind}Request"]

    def logit(self, model, words):
        present = {word.lower() for word in words}
        return -0.1 + sum(
            weight
            for key, weight in self.weights[model].items()
            if present >= ({key} if isinstance(key, str) else set(key))
        )

    def _prediction(self, model, words):
        last = 1 / (1 + math.exp(-self.logit(model, words)))
        chances = [1 - last] * (len(self.labels) - 1) + [last]
        classes = [
            {"label": label, "index": index, "probability": chance, "selected": chance > 0.5}
            for index, (label, chance) in enumerate(zip(self.labels, chances, strict=True))
        ]
        best = max(classes, key=lambda score: score["probability"])
        return {"label": best["label"], "probability": best["probability"], "classes": classes}

    def _words(self, request, context):
        self._receive(request, context)
        words = [unit["text"] for unit in units_of(request.input)]
        if len(words) > MOST_UNITS:
            refuse(context, Code.INVALID_ARGUMENT, "INPUT_TOO_LONG", "It is too long.")
        return words

    def GetModel(self, request, context):
        if request.name not in ("", *self.weights):
            refuse(context, Code.NOT_FOUND, "MODEL_NOT_FOUND", "No such model.")
        fields = {"version": self.version, "head": self.head, "labels": self.labels}
        return model_pb2.GetModelResponse(model={"name": request.name or "old", **fields})

    def Predict(self, request, context):
        prediction = self._prediction(request.model, self._words(request, context))
        return explain_pb2.PredictResponse(prediction=prediction)

    def Score(self, request, context):
        words = self._words(request, context)
        scores = []
        for each in request.explanations:
            kept = [word for word, gone in zip(words, each.importances, strict=True) if not gone]
            assert len(words) - len(kept) == each.count
            scores.append({"removed": self._prediction(request.model, kept)})
        return explain_pb2.ScoreResponse(scores=scores)

    def Why(self, request, context):
        words = self._words(request, context)
        if not words:
            refuse(context, Code.INVALID_ARGUMENT, "NOTHING_TO_MASK", "There is nothing to mask.")
        whole = self.logit(request.model, words)
        known = {word for key in self.weights[request.model] for word in (key, *key)}
        places = [index for index, word in enumerate(words) if word.lower() in known]
        places.sort(key=lambda index: self.order(words[index]))
        sizes = range(len(places) + 1)
        sets = [each for size in sizes for each in itertools.combinations(places, size)]

        def logit(chosen, kept):
            left = [word for index, word in enumerate(words) if (index in chosen) == kept]
            return self.logit(request.model, left) * math.copysign(1, whole)

        enough = next(each for each in sets if logit(each, True) >= min(abs(whole), 1) - 1e-9)
        enough += tuple(index for index, word in enumerate(words) if word == self.padding)
        flip = next((each for each in sets if logit(each, False) < 0), ())
        prediction = self._prediction(request.model, words)
        label = request.target_label or prediction["label"]
        return explain_pb2.WhyResponse(
            prediction=prediction,
            target=prediction["classes"][self.labels.index(label)],
            units=units_of(request.input),
            enough={"unit_indexes": enough},
            flip={"unit_indexes": flip},
            warnings=self.warnings,
        )
