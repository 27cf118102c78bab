"""The client of a Pith server. Its messages are in `pith.v1`; the .proto files document them."""

from pith._calls.channel import Tls
from pith._calls.options import (
    CallOptions,
    ExplainOptions,
    InputOptions,
    MaskOptions,
    TrainOptions,
    WhyOptions,
)
from pith._client import AsyncClient, Client
from pith._data.examples import read_examples
from pith._errors import PithError, PithWarning
from pith._local import LocalClient, serve
from pith._results.answer import Answer
from pith._results.batch import Batch, BatchError
from pith._results.explained import Explained

__all__ = [
    "Answer",
    "AsyncClient",
    "Batch",
    "BatchError",
    "CallOptions",
    "Client",
    "ExplainOptions",
    "Explained",
    "InputOptions",
    "LocalClient",
    "MaskOptions",
    "PithError",
    "PithWarning",
    "Tls",
    "TrainOptions",
    "WhyOptions",
    "read_examples",
    "serve",
]
