"""A stand-in for pith-server that splits at spaces and always chooses the longest word."""

import re
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.support.api import common_pb2, explain_pb2, explain_pb2_grpc, model_pb2, model_pb2_grpc


def _field(number, value):
    data = value.encode() if isinstance(value, str) else value
    assert len(data) < 128, "longer fields need a longer length prefix"
    return bytes([number << 3 | 2, len(data)]) + data


def refuse(context, code, reason, message="Refused."):
    """Ends the call with a google.rpc.ErrorInfo, encoded without the project's own schema."""
    info = _field(1, reason) + _field(3, _field(1, "limit") + _field(2, "512"))
    detail = _field(1, "type.googleapis.com/google.rpc.ErrorInfo") + _field(2, info)
    context.set_trailing_metadata([("grpc-status-details-bin", _field(3, detail))])
    context.abort(code, message)


def _words(text):
    return [
        common_pb2.Span(start=word.start(), end=word.end(), text=word[0])
        for word in re.finditer(r"\S+", text)
    ]


class FakeServer(explain_pb2_grpc.ExplainServiceServicer, model_pb2_grpc.ModelServiceServicer):
    def __init__(self):
        self.requests = []
        self.label = "POSITIVE"
        # Runs before each answer, and may wait or refuse.
        self.before = lambda request, context: None
        self._server = grpc.server(ThreadPoolExecutor(32))
        explain_pb2_grpc.add_ExplainServiceServicer_to_server(self, self._server)
        model_pb2_grpc.add_ModelServiceServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def stop(self):
        self._server.stop(grace=None).wait()

    def _admit(self, request, context):
        """Returns the fields that Explain, Score and Predict all answer with."""
        self.requests.append(request)
        self.before(request, context)
        classes = [
            {"label": "NEGATIVE", "probability": 0.25, "logit": -1},
            {"label": self.label, "index": 1, "probability": 0.75, "logit": 1, "selected": True},
        ]
        return {
            "prediction": {"label": self.label, "probability": 0.75, "classes": classes},
            "settings": {"model": "sst2", "unit": "UNIT_WORD"},
            "usage": {"units": len(_words(request.input.text))},
        }

    def Explain(self, request, context):
        common = self._admit(request, context)
        longest = max(_words(request.input.text), key=lambda word: len(word.text))
        found = {"metric": "METRIC_SUFFICIENCY", "fraction": 0.2, "count": 1, "spans": [longest]}
        return explain_pb2.ExplainResponse(explanations=[found], **common)

    def Score(self, request, context):
        return explain_pb2.ScoreResponse(
            scores=[{"sufficiency": 0.5, "unit_indexes": [0]} for _ in request.explanations],
            units=_words(request.input.text),
            **self._admit(request, context),
        )

    def Predict(self, request, context):
        return explain_pb2.PredictResponse(**self._admit(request, context))

    def Tokenize(self, request, context):
        settings = self._admit(request, context)["settings"]
        units = _words(request.input.text)
        tokens = [{"id": 101, "piece": "[CLS]"}]
        for i, unit in enumerate(units):
            tokens.append({"id": i, "piece": unit.text.lower(), "span": unit, "unit_index": i})
        return explain_pb2.TokenizeResponse(tokens=tokens, units=units, settings=settings)

    def ListModels(self, request, context):
        if request.page_token:
            return model_pb2.ListModelsResponse(models=[{"name": "sst2", "labels": [self.label]}])
        return model_pb2.ListModelsResponse(models=[{"name": "nli"}], next_page_token="more")

    def GetModel(self, request, context):
        if request.name != "sst2":
            refuse(context, grpc.StatusCode.NOT_FOUND, "MODEL_NOT_FOUND", "No such model.")
        model = {"name": "sst2", "head": "HEAD_SOFTMAX", "labels": [self.label]}
        return model_pb2.GetModelResponse(model=model)
