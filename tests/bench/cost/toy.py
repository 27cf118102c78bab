"""A stand-in for a server, whose model adds up the weights of the words that it is shown."""

import itertools
import math

from bench.cost.rows import FRACTIONS, METRICS

WEIGHTS = {"superb": 6.0, "good": 2.0, "dull": -3.0}
BIAS = -1.0
# The cost of a call, in Predict calls.
COSTS = {"Predict": 1, "Why": 8, "PRESET_FAST": 20}


def words_of(given):
    return given["text"].split()


def spans_of(indexes):
    """The toy's offsets count words."""
    return [{"start": index, "end": index + 1} for index in indexes]


def prediction(words, head):
    probability = 1 / (1 + math.exp(-BIAS - sum(WEIGHTS.get(word, 0) for word in words)))
    each = [probability] if head == "HEAD_SIGMOID" else [1 - probability, probability]
    classes = [{"index": i, "probability": p, "selected": p >= 0.5} for i, p in enumerate(each)]
    return {"classes": classes}


class ToyServer:
    """Why and GOAL_SMALLEST answer with `sets`. Every other search takes the first words."""

    def __init__(self, digest="a", head="HEAD_SOFTMAX", predict_seconds=0.01, sets=None):
        self.digest = digest
        self.model = {"version": "1", "draftKernels": ""}
        self.head = head
        self.predict_seconds = predict_seconds
        self.sets = {"enough": [0], "flip": [0]} if sets is None else sets
        self.knows_presets = True

    def timed(self, name, request):
        cost = COSTS.get(request.get("preset", name)) or request.get("budgetPerMetric", 3)
        return self.call(name, request), cost * self.predict_seconds

    def call(self, name, request):
        words = words_of(request["input"])
        target = max(prediction(words, self.head)["classes"], key=lambda c: c["probability"])
        preset = self.knows_presets and request.get("preset") or "PRESET_UNSPECIFIED"
        reply = {
            "target": target,
            "settings": {"head": self.head, "preset": preset},
            "usage": {"rounds": 5, "units": len(words), "inputTokens": len(words) + 2},
        }
        if name == "Score":
            reply["scores"] = [self._score(words, target, e) for e in request["explanations"]]
        elif name == "Why":
            reply |= {name: self._found(name) for name in ("enough", "flip")}
        elif request.get("goal") == "GOAL_SMALLEST":
            found = zip(METRICS.values(), map(self._found, ("enough", "flip")), strict=True)
            reply["explanations"] = [{"metric": m, "smallest": f, **f} for m, f in found]
        elif name == "Explain":
            reply["explanations"] = [
                {"metric": metric, "spans": spans_of(range(math.ceil(fraction * len(words))))}
                for metric, fraction in itertools.product(METRICS.values(), FRACTIONS)
            ]
        return reply

    def _found(self, name):
        return {"found": name in self.sets, "spans": spans_of(self.sets.get(name, []))}

    def _score(self, words, target, candidate):
        chosen = {span["start"] for span in candidate["spans"]}
        kept = prediction([w for i, w in enumerate(words) if i in chosen], self.head)
        removed = prediction([w for i, w in enumerate(words) if i not in chosen], self.head)
        falls = (
            target["probability"] - each["classes"][target["index"]]["probability"]
            for each in (kept, removed)
        )
        return {"kept": kept, "removed": removed, **dict(zip(METRICS, falls, strict=True))}
