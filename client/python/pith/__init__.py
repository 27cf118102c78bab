"""The client of a Pith server. Its messages are in `pith.v1`; the .proto files document them."""

from pith._answer import Answer
from pith._channel import Tls
from pith._client import AsyncClient, Client
from pith._errors import PithError
from pith._explained import Explained
from pith._requests import ExplainOptions, InputOptions, MaskOptions, WhyOptions

__all__ = [
    "Answer",
    "AsyncClient",
    "Client",
    "ExplainOptions",
    "Explained",
    "InputOptions",
    "MaskOptions",
    "PithError",
    "Tls",
    "WhyOptions",
]
