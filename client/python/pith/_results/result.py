"""What the results of `why` and `explain` share."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from google.protobuf import json_format

from pith._results import exports
from pith.v1 import common_pb2, explain_pb2

Response = TypeVar("Response", explain_pb2.WhyResponse, explain_pb2.ExplainResponse)


@dataclass(frozen=True, repr=False)
class Result(Generic[Response]):
    """A reply, with the input that its spans refer to."""

    input: common_pb2.Input
    response: Response

    @property
    def label(self) -> str:
        """The one that was explained."""
        return self.response.target.label

    @property
    def probability(self) -> float:
        return self.response.target.probability

    def to_dict(self) -> dict[str, Any]:
        """The response in protobuf's JSON form with zero values shown, and its `input`."""
        # The option for zero values is the second, under another name in each protobuf.
        shown: dict[str, Any] = json_format.MessageToDict(self.response, True)
        return {"input": json_format.MessageToDict(self.input), **shown}

    def to_json(self) -> str:
        """`to_dict()`, on one line."""
        return json.dumps(self.to_dict())

    def to_shap(self) -> Any:
        """The importances as a shap.Explanation, for its plots. They are not Shapley values."""
        return exports.to_shap(*self._pieces())

    def _pieces(self) -> tuple[list[str], list[float]]:
        return exports.pieces(self.input, self.response.units, self._importances())

    def _importances(self) -> Sequence[float]:
        raise NotImplementedError

    def _about_input(self) -> dict[str, Any]:
        """The first columns of a row in a batch's table."""
        pair = {"text_pair": self.input.text_pair} if self.input.text_pair else {}
        about = {"label": self.label, "probability": self.probability}
        return {"text": self.input.text, **pair, **about}
