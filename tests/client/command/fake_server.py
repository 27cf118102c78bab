"""A stand-in for pith-server that splits at spaces and always chooses the longest word."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.support.api import (
    common_pb2,
    explain_pb2,
    explain_pb2_grpc,
    model_pb2,
    model_pb2_grpc,
    train_pb2,
    train_pb2_grpc,
)


def _field(number, value):
    data = value.encode() if isinstance(value, str) else value
    assert len(data) < 128, "longer fields need a longer length prefix"
    return bytes([number << 3 | 2, len(data)]) + data


def refuse(context, code, reason, message="Refused.", **values):
    """Ends the call with a google.rpc.ErrorInfo, encoded without the project's own schema."""
    info = _field(1, reason)
    for name, value in (values or {"limit": "512"}).items():
        info += _field(3, _field(1, name) + _field(2, value))
    detail = _field(1, "type.googleapis.com/google.rpc.ErrorInfo") + _field(2, info)
    context.set_trailing_metadata([("grpc-status-details-bin", _field(3, detail))])
    context.abort(code, message)


def _words(text):
    return [
        common_pb2.Span(start=word.start(), end=word.end(), text=word[0])
        for word in re.finditer(r"\S+", text)
    ]


RECORD = {
    "job_id": "j1",
    "settings": {
        "base_model": "b",
        "output_model": "m",
        "recipe": "RECIPE_COUNTERFACTUAL",
        "epochs": 2,
    },
    "epochs": [
        {"number": 1, "loss": 0.5, "accuracy": 0.7},
        {"number": 2, "loss": 0.25, "accuracy": 0.9},
    ],
    "best_epoch": 2,
    "accuracies": [{"accuracy": 0.9}, {"removed_fraction": 0.8, "accuracy": 0.625}],
}


def job(state, **fields):
    return train_pb2.Job(id="j1", state=f"JOB_STATE_{state}", settings=RECORD["settings"], **fields)


RUNNING = job(
    "RUNNING",
    progress={
        "step": 5,
        "total_steps": 10,
        "loss": 0.5,
        "examples_per_second": 80,
        "time_left": {"seconds": 90},
    },
    epochs=RECORD["epochs"][:1],
)
SUCCEEDED = job("SUCCEEDED", epochs=RECORD["epochs"], model_version="3", result=RECORD)


class FakeTrainer(train_pb2_grpc.TrainServiceServicer):
    """Stores data sets, and accepts any job as "j1"."""

    def __init__(self, receive):
        self._receive = receive
        self.datasets = {}
        self.chunks = []
        # The training and validation examples of the last job.
        self.examples = self.validation = None
        # Gives the states that one WatchJob call sends.
        self.watch = lambda context: [RUNNING, SUCCEEDED]

    def UploadDataset(self, chunks, context):
        self.chunks = list(chunks)
        assert [chunk.last for chunk in self.chunks] == [False] * (len(self.chunks) - 1) + [True]
        examples = [example for chunk in self.chunks for example in chunk.examples]
        digest = hashlib.sha256(b"".join(example.SerializeToString() for example in examples))
        key = digest.hexdigest()[:8]
        self.datasets[key] = examples
        return train_pb2.UploadDatasetResponse(dataset={"id": key})

    def ListDatasets(self, request, context):
        listed = [{"id": key, "examples": len(value)} for key, value in self.datasets.items()]
        return train_pb2.ListDatasetsResponse(datasets=listed)

    def DeleteDataset(self, request, context):
        if self.datasets.pop(request.id, None) is None:
            refuse(context, grpc.StatusCode.NOT_FOUND, "DATASET_NOT_FOUND")
        return train_pb2.DeleteDatasetResponse()

    def Train(self, request, context):
        self._receive(request, context)
        if request.train_dataset not in self.datasets:
            refuse(context, grpc.StatusCode.NOT_FOUND, "DATASET_NOT_FOUND")
        self.examples = self.datasets[request.train_dataset]
        self.validation = self.datasets.get(request.validation_dataset)
        return train_pb2.TrainResponse(job=job("QUEUED"))

    def WatchJob(self, request, context):
        for state in self.watch(context):
            yield train_pb2.WatchJobResponse(job=state)

    def GetJob(self, request, context):
        self._receive(request, context)
        return train_pb2.GetJobResponse(job=SUCCEEDED)

    def ListJobs(self, request, context):
        if request.page_token:
            return train_pb2.ListJobsResponse(jobs=[SUCCEEDED])
        return train_pb2.ListJobsResponse(jobs=[RUNNING], next_page_token="more")

    def CancelJob(self, request, context):
        self._receive(request, context)
        return train_pb2.CancelJobResponse(job=job("CANCELLED"))

    def DeleteJob(self, request, context):
        self._receive(request, context)
        return train_pb2.DeleteJobResponse()


class FakeServer(explain_pb2_grpc.ExplainServiceServicer, model_pb2_grpc.ModelServiceServicer):
    def __init__(self):
        self.requests = []
        self.label = "POSITIVE"
        # Runs before each answer, and may wait or refuse.
        self.before = lambda request, context: None
        self.warnings = []
        # Gives the reply to one Why call.
        self.why = lambda request: explain_pb2.WhyResponse()
        # May change a reply of Explain before it is sent.
        self.amend = lambda request, response: None
        # Gives the pieces that one DownloadModel call sends.
        self.download = lambda context: []
        self.trainer = FakeTrainer(self._receive)
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        """After stop(), comes back at the same address."""
        self._server = grpc.server(ThreadPoolExecutor(32))
        train_pb2_grpc.add_TrainServiceServicer_to_server(self.trainer, self._server)
        explain_pb2_grpc.add_ExplainServiceServicer_to_server(self, self._server)
        model_pb2_grpc.add_ModelServiceServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port(self.address)}"
        self._server.start()

    def stop(self):
        self._server.stop(grace=None).wait()

    def _receive(self, request, context):
        self.requests.append(request)
        self.before(request, context)

    def _admit(self, request, context):
        """Returns the fields that Explain, Score and Predict all answer with."""
        self._receive(request, context)
        classes = [
            {"label": "NEGATIVE", "probability": 0.25, "logit": -1},
            {"label": self.label, "index": 1, "probability": 0.75, "logit": 1, "selected": True},
        ]
        return {
            "prediction": {"label": self.label, "probability": 0.75, "classes": classes},
            "settings": {"model": "sst2", "unit": "UNIT_WORD"},
            "usage": {"units": len(_words(request.input.text))},
        }

    def Why(self, request, context):
        self._receive(request, context)
        return self.why(request)

    def Explain(self, request, context):
        common = self._admit(request, context)
        longest = max(_words(request.input.text), key=lambda word: len(word.text))
        found = {"metric": "METRIC_SUFFICIENCY", "fraction": 0.2, "count": 1, "spans": [longest]}
        response = explain_pb2.ExplainResponse(
            explanations=[found], warnings=self.warnings, **common
        )
        self.amend(request, response)
        return response

    def Score(self, request, context):
        return explain_pb2.ScoreResponse(
            scores=[{"sufficiency": 0.5, "unit_indexes": [0]} for _ in request.explanations],
            units=_words(request.input.text),
            warnings=self.warnings,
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
            model = {"name": "sst2", "loaded": True, "labels": [self.label]}
            return model_pb2.ListModelsResponse(models=[model])
        stored = (
            [{"name": "nli", "stored_versions": ["1", "4"]}] if request.include_unloaded else []
        )
        return model_pb2.ListModelsResponse(models=stored, next_page_token="more")

    def GetModel(self, request, context):
        if request.name != "sst2":
            refuse(context, grpc.StatusCode.NOT_FOUND, "MODEL_NOT_FOUND", "No such model.")
        model = {"name": "sst2", "head": "HEAD_SOFTMAX", "labels": [self.label]}
        model |= {"loaded": True, "stored_versions": ["2", "3"], "training": RECORD}
        model |= {"draft_kernels": "AVX2"}
        return model_pb2.GetModelResponse(model=model)

    def LoadModel(self, request, context):
        self._receive(request, context)
        return model_pb2.LoadModelResponse(model={"name": request.name, "loaded": True})

    def UnloadModel(self, request, context):
        self._receive(request, context)
        return model_pb2.UnloadModelResponse()

    def DeleteModel(self, request, context):
        self._receive(request, context)
        return model_pb2.DeleteModelResponse()

    def DownloadModel(self, request, context):
        self._receive(request, context)
        for piece in self.download(context):
            yield model_pb2.DownloadModelResponse(version="3", **piece)
