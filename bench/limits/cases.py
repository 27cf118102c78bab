"""Every RPC and method, as work of a given size."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import grpc
from google.protobuf.duration_pb2 import Duration

import pith
from pith.v1 import common_pb2, explain_pb2, model_pb2, train_pb2

MODEL = "long"
WORDS = ["the", "good", "film", "was", "not", "cold", "and", "very", "long", "story"]
# The least that every method accepts.
BUDGET = 44
LARGE_BUDGET = 1000


@dataclass(frozen=True)
class Caller:
    client: pith.Client
    channel: grpc.Channel  # For the methods with streams.
    folder: Path  # The model's.

    def stream(self, method: str, *requests: bytes) -> list[bytes]:
        call: grpc.StreamStreamMultiCallable[bytes, bytes]
        call = self.channel.stream_stream(f"/pith.v1.{method}")
        return list(call(iter(requests)))


@dataclass(frozen=True)
class Case:
    name: str
    # Takes a size, in words of input, and returns the reply's usage if it has one.
    run: Callable[[Caller, int], explain_pb2.Usage | None]
    # The same with a large budget and a time limit.
    run_limited: Callable[[Caller, int, Duration], object] | None = None


def text(words: int) -> common_pb2.Input:
    return common_pb2.Input(text=" ".join(random.Random(0).choices(WORDS, k=words)))


def _explain(caller: Caller, request: explain_pb2.ExplainRequest) -> explain_pb2.Usage:
    request.model = MODEL
    return caller.client.call(request, explain_pb2.ExplainResponse).usage


def _method(name: str) -> Case:
    def run(caller: Caller, words: int, limit: Duration | None = None) -> explain_pb2.Usage:
        request = explain_pb2.ExplainRequest(
            input=text(words),
            method=name,
            budget_per_metric=LARGE_BUDGET if limit else BUDGET,
            time_limit=limit,
        )
        if name == "METHOD_EXHAUSTIVE_SEARCH":
            request.counts.append(1)
            request.budget_per_metric = words
        return _explain(caller, request)

    return Case(name.removeprefix("METHOD_").replace("_", " ").title(), run, run)


def _smallest(caller: Caller, words: int, limit: Duration | None = None) -> explain_pb2.Usage:
    budget = LARGE_BUDGET if limit else BUDGET
    request = explain_pb2.ExplainRequest(
        input=text(words), goal="GOAL_SMALLEST", budget_per_metric=budget, time_limit=limit
    )
    return _explain(caller, request)


def _why(caller: Caller, words: int, limit: Duration | None = None) -> explain_pb2.Usage:
    budget = LARGE_BUDGET if limit else BUDGET
    request = explain_pb2.WhyRequest(
        model=MODEL, input=text(words), budget=budget, time_limit=limit
    )
    return caller.client.call(request, explain_pb2.WhyResponse).usage


def _explain_stream(caller: Caller, words: int) -> explain_pb2.Usage:
    inner = explain_pb2.ExplainRequest(model=MODEL, input=text(words), budget_per_metric=BUDGET)
    request = explain_pb2.ExplainStreamRequest(request=inner).SerializeToString()
    last = caller.stream("ExplainService/ExplainStream", request)[-1]
    return explain_pb2.ExplainStreamResponse.FromString(last).response.usage


def _score(caller: Caller, words: int) -> explain_pb2.Usage:
    """80 explanations, each with as many whole-text spans as there are words."""
    given = text(words)
    spans = [common_pb2.Span(start=0, end=len(given.text))] * words
    explanations = [explain_pb2.Candidate(spans=spans)] * 80
    request = explain_pb2.ScoreRequest(model=MODEL, input=given, explanations=explanations)
    return caller.client.call(request, explain_pb2.ScoreResponse).usage


def _predict(caller: Caller, words: int) -> explain_pb2.Usage:
    return caller.client.predict(text(words).text, model=MODEL).usage


def _predict_windows(caller: Caller, words: int) -> explain_pb2.Usage:
    long_text = text(20 * words).text
    return caller.client.predict(long_text, model=MODEL, overflow="windows", max_tokens=512).usage


def _tokenize(caller: Caller, words: int) -> None:
    request = explain_pb2.TokenizeRequest(model=MODEL, input=text(words))
    caller.client.call(request, explain_pb2.TokenizeResponse)


def _examples(count: int) -> list[train_pb2.Example]:
    return [train_pb2.Example(input=text(8), label=str(number % 2)) for number in range(count)]


def _data_sets(caller: Caller, size: int) -> None:
    """Uploads 50 examples for each unit of size, lists the data set and deletes it."""
    parts = [train_pb2.UploadDatasetRequest(examples=_examples(size)).SerializeToString()] * 50
    last = train_pb2.UploadDatasetRequest(last=True).SerializeToString()
    caller.stream("TrainService/UploadDataset", *parts, last)
    call = caller.client.call
    for dataset in call(train_pb2.ListDatasetsRequest(), train_pb2.ListDatasetsResponse).datasets:
        call(train_pb2.DeleteDatasetRequest(id=dataset.id), train_pb2.DeleteDatasetResponse)


def _jobs(caller: Caller, size: int) -> None:
    """Trains one job and cancels another, then downloads the model and deletes everything."""
    call = caller.client.call
    request = train_pb2.TrainRequest(
        base_model=MODEL, output_model="trained", train_examples=_examples(size // 4), epochs=1
    )
    done, doomed = (call(request, train_pb2.TrainResponse).job.id for _ in range(2))
    call(train_pb2.CancelJobRequest(id=doomed), train_pb2.CancelJobResponse)
    caller.stream("TrainService/WatchJob", train_pb2.WatchJobRequest(id=done).SerializeToString())
    call(train_pb2.GetJobRequest(id=done), train_pb2.GetJobResponse)
    download = model_pb2.DownloadModelRequest(name="trained").SerializeToString()
    caller.stream("ModelService/DownloadModel", download)
    call(
        model_pb2.DeleteModelRequest(name="trained", all_versions=True),
        model_pb2.DeleteModelResponse,
    )
    for job in call(train_pb2.ListJobsRequest(), train_pb2.ListJobsResponse).jobs:
        call(train_pb2.DeleteJobRequest(id=job.id), train_pb2.DeleteJobResponse)


def _models(caller: Caller, size: int) -> None:
    """Loads, describes and unloads a model for every 800 units of size."""
    call = caller.client.call
    for number in range(max(size // 800, 1)):
        name = f"copy-{number}"
        call(
            model_pb2.LoadModelRequest(name=name, source=str(caller.folder)),
            model_pb2.LoadModelResponse,
        )
        call(model_pb2.GetModelRequest(name=name), model_pb2.GetModelResponse)
        call(model_pb2.ListModelsRequest(), model_pb2.ListModelsResponse)
        call(model_pb2.UnloadModelRequest(name=name), model_pb2.UnloadModelResponse)


CASES = [
    Case("Predict", _predict),
    Case("Predict in windows", _predict_windows),
    Case("Tokenize", _tokenize),
    Case("Score", _score),
    Case("Why", _why, _why),
    Case("ExplainStream", _explain_stream),
    Case("Smallest set", _smallest, _smallest),
    *(_method(name) for name in explain_pb2.Method.keys()[1:]),
    Case("Data sets", _data_sets),
    Case("Jobs", _jobs),
    Case("Models", _models),
]
