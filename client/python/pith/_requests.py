"""Turns keyword arguments into the API's requests."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

from google.protobuf.message import Message

from pith.v1 import common_pb2

Request = TypeVar("Request", bound=Message)


class TaskOptions(TypedDict, total=False):
    """The fields of the API's Task. A label is its text, or a mapping with `name` and `text`."""

    template: str
    labels: Sequence[str | Mapping[str, str]]
    multi_label: bool
    add_special_tokens: bool
    entailment_label: str


class InputOptions(TypedDict, total=False):
    """Each option is the API's field of that name. An enum's value goes without its prefix."""

    model: str
    model_version: str
    task: TaskOptions | common_pb2.Task
    text_pair: str
    overflow: Literal["refuse", "truncate", "windows"]
    max_tokens: int
    windows: Mapping[str, float]
    protected_segments: Sequence[int]
    protected_spans: Sequence[common_pb2.Span]


class _RemovalOptions(InputOptions, total=False):
    unit: Literal["token", "word", "sentence"]
    replace: Literal["attention_mask", "mask_token", "slice_out", "zero_vector", "marginalize"]
    marginalize: Mapping[str, Any]
    target_label: str
    threshold: float
    seed: int
    reproducible: bool


class WhyOptions(_RemovalOptions, total=False):
    tolerance: float
    budget: int
    time_limit: datetime.timedelta
    draft: bool


class MaskOptions(_RemovalOptions, total=False):
    metrics: Sequence[Literal["sufficiency", "comprehensiveness"]]


class ExplainOptions(MaskOptions, total=False):
    preset: Literal["fast"]
    draft: bool
    method: str  # Such as "guided_search" or "lime".
    fractions: Sequence[float]
    counts: Sequence[int]
    goal: Literal["levels", "smallest"]
    tolerance: float
    budget_per_metric: int
    time_limit: datetime.timedelta
    early_stopping: Mapping[str, float]
    trace: bool
    parallel_local_search: Mapping[str, int]
    integrated_gradients: Mapping[str, int]
    anchors: Mapping[str, float]


def make(kind: type[Request], text: str, options: Mapping[str, Any]) -> Request:
    given = {"text": text, **options}
    if isinstance(task := given.get("task"), Mapping):
        given["task"] = _make_task(task)
    names = [name for name in given if name in common_pb2.Input.DESCRIPTOR.fields_by_name]
    of_input = {name: given.pop(name) for name in names}
    return _build(kind, given | {"input": _build(common_pb2.Input, of_input)})


def _make_task(fields: Mapping[str, Any]) -> common_pb2.Task:
    labels = fields.get("labels", ())
    if isinstance(labels, str | Mapping):
        raise TypeError("A task's labels are a list, of texts or of mappings with name and text.")
    listed = [{"name": label} if isinstance(label, str) else label for label in labels]
    return _build(common_pb2.Task, {**fields, "labels": listed})


def _build(kind: type[Request], values: Mapping[str, Any]) -> Request:
    fields = dict(values)
    for name, value in values.items():
        if name not in kind.DESCRIPTOR.fields_by_name:
            raise TypeError(f"{kind.__name__} has no option {name!r}.")
        if (enum := kind.DESCRIPTOR.fields_by_name[name].enum_type) is None:
            continue
        numbers = {v.name.partition("_")[2].lower(): v.number for v in enum.values if v.number}
        words = [value] if isinstance(value, str) else list(value)
        if unknown := [word for word in words if word not in numbers]:
            raise ValueError(f"{name} cannot be {unknown[0]!r}. Choose from {', '.join(numbers)}.")
        fields[name] = numbers[value] if isinstance(value, str) else [numbers[w] for w in words]
    return kind(**fields)
