"""The keyword arguments of the methods, for type checkers and editors."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from pith.v1 import common_pb2

Seconds = float | datetime.timedelta
Unit = Literal["token", "word", "sentence"]
Metric = Literal["sufficiency", "comprehensiveness"]
Head = Literal["softmax", "sigmoid", "regression"]


class TaskOptions(TypedDict, total=False):
    """The fields of the API's Task. A label is its text, or a mapping with `name` and `text`."""

    template: str
    labels: Sequence[str | Mapping[str, str]]
    multi_label: bool
    add_special_tokens: bool
    entailment_label: str


class CallOptions(TypedDict, total=False):
    """What every method takes."""

    # In place of the client's. None is no limit.
    timeout: Seconds | None
    # Names the call in the server's log: up to 64 letters, digits, "-" and "_".
    request_id: str


class InputOptions(CallOptions, total=False):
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


class UnitOptions(InputOptions, total=False):
    unit: Unit


class _RemovalOptions(UnitOptions, total=False):
    replace: Literal["attention_mask", "mask_token", "slice_out", "zero_vector", "marginalize"]
    marginalize: Mapping[str, Any]
    target_label: str
    threshold: float
    seed: int
    reproducible: bool


class WhyOptions(_RemovalOptions, total=False):
    tolerance: float
    budget: int
    time_limit: Seconds
    draft: bool


class MaskOptions(_RemovalOptions, total=False):
    metrics: Metric | Sequence[Metric]


class ExplainOptions(MaskOptions, total=False):
    preset: Literal["fast"]
    draft: bool
    method: str  # Such as "guided_search" or "lime".
    fractions: float | Sequence[float]
    counts: int | Sequence[int]
    goal: Literal["levels", "smallest"]
    tolerance: float
    budget_per_metric: int
    time_limit: Seconds
    early_stopping: Mapping[str, float]
    trace: bool
    parallel_local_search: Mapping[str, int]
    integrated_gradients: Mapping[str, int]
    anchors: Mapping[str, float]


class TrainOptions(CallOptions, total=False):
    """The fields of TrainRequest. With the same `request_id`, a second call finds the same job."""

    recipe: Literal["standard", "counterfactual", "counterfactual_full_range"]
    replace: Literal["attention_mask", "mask_token", "slice_out", "zero_vector"]
    unit: Unit
    protected_segments: Sequence[int]
    max_tokens: int
    validation_fraction: float
    labels: Sequence[str | int]
    class_weights: Mapping[Any, float]
    balance_classes: bool
    selection: Literal["accuracy", "macro_f1"]
    head: Head
    epochs: int
    batch_size: int
    learning_rate: float
    warmup_fraction: float
    weight_decay: float
    max_gradient_norm: float
    dropout: float
    seed: int
    store_only: bool
    min_score: float


class LoadOptions(CallOptions, total=False):
    """The fields of LoadModelRequest."""

    source: str
    version: str
    head: Head
    read_markers: bool
    task: TaskOptions | common_pb2.Task
