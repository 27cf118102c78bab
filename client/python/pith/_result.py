"""What the results of `why` and `explain` share."""

from dataclasses import dataclass
from typing import Generic, TypeVar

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
