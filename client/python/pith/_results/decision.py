"""Predictions in the terms of a decision: a label, a side of a threshold, or a plain score."""

import math
from collections.abc import Callable

from pith.v1 import common_pb2, explain_pb2

# What a checkpoint's only output is called when its authors gave it no name.
_UNNAMED_OUTPUT = "LABEL_0"
# Below this, a float soon loses its digits.
_LEAST_LIKELIHOOD = 1e-300


class Decision:
    """That which `response` explains. `label` writes a label's name."""

    def __init__(self, response: explain_pb2.WhyResponse, label: Callable[[str], str]) -> None:
        settings = response.settings
        self._response = response
        self._label = label
        self._is_regression = settings.head == common_pb2.HEAD_REGRESSION
        self._is_likelihood = settings.head == common_pb2.HEAD_LIKELIHOOD
        self._threshold = 0.5 if settings.head == common_pb2.HEAD_SIGMOID else None
        if settings.HasField("threshold"):
            self._threshold = settings.threshold
        self._is_by_label = self._threshold is None and not self._is_regression
        self.is_plain_score = self._threshold is None and self._is_regression
        self.is_why_not = self._is_by_label and not response.target.selected

    def verdict(self) -> str:
        """For the whole input."""
        target = self._response.target
        if self._threshold is not None:
            limit = f"{self._threshold:g}" if self._is_regression else f"{100 * self._threshold:g}%"
            if self._is_likelihood:
                limit = self._value(self._threshold, self._response.settings.log_threshold)
            return f"{self._score(target, 'Score')} of {limit}."
        if self.is_plain_score:
            return f"{self._score(target, 'Score')}."
        predicted = self.outcome(self._response.prediction)
        if not self.is_why_not:
            return predicted
        probability = self._value(target.probability)
        return f"{predicted} Why not {self._label(target.label)} ({probability})?"

    def outcome(self, prediction: common_pb2.Prediction) -> str:
        """To end a sentence."""
        for score in prediction.classes:
            if score.index == self._response.target.index and not self._is_by_label:
                return f"{self._score(score, 'score')}."
        return f"{self._label(prediction.label)}, {self._value(prediction.probability)}."

    def other_labels(self) -> str | None:
        """Where a threshold lets several labels apply, those that do besides the target."""
        others = [
            f"{self._label(score.label)} at {self._value(score.probability, score.logit)}"
            for score in self._response.prediction.classes
            if score.selected and score.index != self._response.target.index
        ]
        if self._threshold is None or not others:
            return None
        return f"Other labels above the threshold: {', '.join(others)}."

    def _score(self, score: common_pb2.ClassScore, unnamed: str) -> str:
        name = f"{self._label(score.label)} at"
        if len(self._response.prediction.classes) == 1 and score.label == _UNNAMED_OUTPUT:
            name = unnamed
        side = f", {'above' if score.selected else 'below'} the threshold"
        value = self._value(score.probability, score.logit)
        return f"{name} {value}{'' if self.is_plain_score else side}"

    def _value(self, probability: float, logit: float = 0) -> str:
        if self._is_regression:
            return f"{probability:z.4f}"
        if probability >= 0.9995:
            return "over 99.9%"
        if self._is_likelihood and probability < _LEAST_LIKELIHOOD:
            return f"1e{logit / math.log(10):.0f}" if logit < 0 else "under 1e-300"
        if self._is_likelihood and probability < 0.0005:
            return f"{probability:.1e}"
        return "under 0.1%" if probability < 0.0005 else f"{probability:.1%}"
