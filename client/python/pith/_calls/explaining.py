"""The methods of ExplainService."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import aclosing
from typing import Any, Unpack

from pith._calls.caller import Caller
from pith._calls.options import ExplainOptions, InputOptions, MaskOptions, UnitOptions, WhyOptions
from pith._calls.requests import make, of_call
from pith._results.answer import Answer
from pith._results.explained import Explained
from pith.v1 import explain_pb2


class Explaining(Caller):
    async def why(self, text: str, **options: Unpack[WhyOptions]) -> Answer:
        """The fewest words that are enough for the decision, and the fewest that flip it."""
        request = make(explain_pb2.WhyRequest, text, options)
        return Answer(
            request.input, await self.call(request, explain_pb2.WhyResponse, **of_call(options))
        )

    async def explain(self, text: str, **options: Unpack[ExplainOptions]) -> Explained:
        """The best set of each size for sufficiency, comprehensiveness or both."""
        request = make(explain_pb2.ExplainRequest, text, options)
        response = await self.call(request, explain_pb2.ExplainResponse, **of_call(options))
        return Explained(request.input, response)

    async def explain_stream(
        self, text: str, **options: Unpack[ExplainOptions]
    ) -> AsyncGenerator[Explained, None]:
        """The best result so far, whenever it improves. The last is what `explain` returns."""
        request = make(explain_pb2.ExplainRequest, text, options)
        wrapped = explain_pb2.ExplainStreamRequest(request=request)
        replies = self._stream(wrapped, explain_pb2.ExplainStreamResponse, options)
        async with aclosing(replies):
            async for reply in replies:
                yield Explained(request.input, reply.response)

    async def score(
        self,
        text: str,
        explanations: Sequence[explain_pb2.Candidate | Mapping[str, Any]],
        **options: Unpack[MaskOptions],
    ) -> explain_pb2.ScoreResponse:
        """Measures explanations from any source."""
        request = make(explain_pb2.ScoreRequest, text, {"explanations": explanations, **options})
        return await self.call(request, explain_pb2.ScoreResponse, **of_call(options))

    async def predict(
        self, text: str, **options: Unpack[InputOptions]
    ) -> explain_pb2.PredictResponse:
        request = make(explain_pb2.PredictRequest, text, options)
        return await self.call(request, explain_pb2.PredictResponse, **of_call(options))

    async def tokenize(
        self, text: str, **options: Unpack[UnitOptions]
    ) -> explain_pb2.TokenizeResponse:
        request = make(explain_pb2.TokenizeRequest, text, options)
        return await self.call(request, explain_pb2.TokenizeResponse, **of_call(options))
