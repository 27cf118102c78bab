"""A fake server whose models add up word weights, so that scores differ by input and method."""

import math
import random

from tests.client.command.fake_server import FakeServer, _words, refuse
from tests.client.command.support import Code
from tests.support.api import common_pb2, explain_pb2, model_pb2

MAX_WORDS = 40
SALIENCE = {
    explain_pb2.METHOD_LIME,
    explain_pb2.METHOD_VANILLA_GRADIENT,
    explain_pb2.METHOD_INTEGRATED_GRADIENTS,
}
ROUNDS = 5
PRESET_BUDGET = 48


def weight(model, word):
    """Shared by all models but for a little noise."""
    return random.Random(word).gauss(0, 1) + random.Random(model + word).gauss(0, 0.3)


def sigmoid(logit):
    return 1 / (1 + math.exp(-logit))


def reviews(count):
    """Labelled texts of 4 to 15 words."""
    draw = random.Random(1)
    words = "a the film plot cast is was not very dull witty flat warm slow fine bad"
    records = []
    for i in range(count):
        text = draw.sample(words.split(), 4 + i % 12)
        label = "pos" if sum(weight("truth", word) for word in text) > 0 else "neg"
        records.append({"id": f"r{i}", "text": " ".join(text), "label": label})
    return records


class ToyServer(FakeServer):
    """Serves any name but "missing". Those that start with "ct" had Counterfactual Training."""

    def __init__(self):
        self.labels = ["neg", "pos"]
        self.head = "HEAD_SOFTMAX"
        self.version = "1"
        self.language_model = "mlm"
        self.reads_markers = False
        self.draft_kernels = ""
        # Each request that was answered, with its response.
        self.answered = []
        super().__init__()

    def calls(self, kind):
        return [request for request in self.requests if type(request).__name__ == f"{kind}Request"]

    def GetModel(self, request, context):
        if request.name == "missing":
            refuse(context, Code.NOT_FOUND, "MODEL_NOT_FOUND", "No such model.")
        recipe = "COUNTERFACTUAL" if request.name.startswith("ct") else "STANDARD"
        model = {
            "name": request.name or "only",
            "version": self.version,
            "head": self.head,
            "labels": self.labels,
            "device": "cpu",
            "precision": "float32",
            "reads_markers": self.reads_markers,
            "draft_kernels": self.draft_kernels,
            "default_replace": "REPLACE_ATTENTION_MASK",
            "training": {
                "settings": {"recipe": f"RECIPE_{recipe}", "replace": "REPLACE_MASK_TOKEN"}
            },
        }
        return model_pb2.GetModelResponse(model=model)

    def _units(self, request, context):
        self._receive(request, context)
        units = _words(request.input.text)
        if len(units) > MAX_WORDS and request.input.overflow != common_pb2.OVERFLOW_TRUNCATE:
            refuse(context, Code.INVALID_ARGUMENT, "INPUT_TOO_LONG", "It is too long.")
        return units[:MAX_WORDS]

    def _prediction(self, logit):
        return {"label": self.labels[logit > 0], "probability": sigmoid(abs(logit))}

    def _answer(self, request, response):
        self.answered.append((request, response))
        return response

    def Tokenize(self, request, context):
        response = explain_pb2.TokenizeResponse(units=self._units(request, context))
        if "<e1>" in request.input.text and not self.reads_markers:
            response.warnings.add(reason="MARKER_READ_AS_TEXT", message="A marker was split.")
        return response

    def Score(self, request, context):
        weights = [weight(request.model, unit.text) for unit in self._units(request, context)]
        settings = {}
        if request.replace == common_pb2.REPLACE_MARGINALIZE:
            if not self.language_model:
                refuse(context, Code.FAILED_PRECONDITION, "NO_LANGUAGE_MODEL", "It has no MLM.")
            settings = {
                "language_model": self.language_model,
                "marginalize": {
                    "completions": request.marginalize.completions or 10,
                    "weights": request.marginalize.weights or "COMPLETION_WEIGHTS_LIKELIHOOD",
                },
            }
        # Each removed word leaves a bias that depends on the function, unless the model had CT.
        bias = 0 if request.model.startswith("ct") else 0.15 * request.replace
        scores = []
        for candidate in request.explanations:
            removed = [weights[i] for i, chosen in enumerate(candidate.importances) if chosen > 0]
            assert len(removed) == candidate.count
            logit = sum(weights) - sum(removed) + bias * len(removed)
            drop = sigmoid(sum(weights)) - sigmoid(logit)
            scores.append({"removed": self._prediction(logit), "comprehensiveness": drop})
        prediction = self._prediction(sum(weights))
        response = explain_pb2.ScoreResponse(
            prediction=prediction, scores=scores, settings=settings
        )
        return self._answer(request, response)

    def Explain(self, request, context):
        units = self._units(request, context)
        weights = [weight(request.model, unit.text) for unit in units]
        prediction = self._prediction(sum(weights))
        if sum(weights) <= 0:
            weights = [-w for w in weights]
        fractions = request.fractions or [0.2, 0.5]
        metrics = request.metrics or [explain_pb2.METRIC_SUFFICIENCY]
        budget = request.budget_per_metric or (PRESET_BUDGET if request.preset else 1000)
        sizes = [math.ceil(fraction * len(units)) for fraction in fractions]
        exhaustive = request.method == explain_pb2.METHOD_EXHAUSTIVE_SEARCH
        if exhaustive and max(math.comb(len(units), k) for k in sizes) > budget // len(sizes):
            refuse(context, Code.INVALID_ARGUMENT, "BUDGET_TOO_SMALL", "Too many sets.")

        response = explain_pb2.ExplainResponse(
            prediction=prediction,
            target=prediction,
            settings={
                "model": request.model,
                "unit": "UNIT_WORD",
                "method": request.method,
                "budget_per_metric": budget,
            },
            usage={
                "units": len(units),
                "evaluations": budget * len(metrics),
                "passes": budget + len(units),
                "computed_tokens": budget * len(units),
                "compute_time": {"nanos": 10_000_000 * len(units)},
            },
        )
        for metric in metrics:
            for fraction, size in zip(fractions, sizes, strict=True):
                found = response.explanations.add(metric=metric, fraction=fraction, count=size)
                _search(request, weights, budget, found)
                found.spans.extend(units[i] for i in found.unit_indexes)
            if request.method in SALIENCE:
                response.saliences.add(metric=metric, importances=weights)
        if request.method in SALIENCE:
            response.units.extend(units)
        self.amend(request, response)
        return self._answer(request, response)


def _search(request, weights, budget, found):
    """Keeps the best of a few noisy rankings. Later methods of the enum are noisier."""
    draw = random.Random(f"{request.method} {request.input.text} {found.count}")
    exact = request.method == explain_pb2.METHOD_EXHAUSTIVE_SEARCH
    noise = 0 if exact else 0.3 * request.method
    whole, best = sum(weights), -math.inf
    rounds = 1 if request.method in SALIENCE else ROUNDS
    for number in range(1, rounds + 1):
        ranking = sorted(range(len(weights)), key=lambda i: draw.gauss(-weights[i], noise))
        chosen = ranking[: found.count]
        if (total := sum(weights[i] for i in chosen)) > best:
            best, found.unit_indexes[:] = total, sorted(chosen)
        logit = best if found.metric == explain_pb2.METRIC_SUFFICIENCY else whole - best
        found.score, found.weight_of_evidence = sigmoid(whole) - sigmoid(logit), whole - logit
        if request.trace:
            found.trace.add(evaluations=budget * number // rounds, score=found.score)
