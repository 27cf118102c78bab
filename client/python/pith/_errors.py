import inspect
import warnings
from collections.abc import Iterable

import grpc

from pith._results.text import inert
from pith.wire import error_details_pb2


class PithError(Exception):
    """A failed call or job. Programs read `reason`, such as "INPUT_TOO_LONG", and `values`."""

    def __init__(
        self, code: grpc.StatusCode, message: str, trailers: Iterable[tuple[str, str | bytes]] = ()
    ) -> None:
        super().__init__(code, message)
        found = dict(trailers)
        info = error_details_pb2.ErrorInfo()
        if isinstance(details := found.get("grpc-status-details-bin"), bytes):
            for detail in error_details_pb2.Status.FromString(details).details:
                if detail.type_url.endswith("/google.rpc.ErrorInfo"):
                    info.ParseFromString(detail.value)
        self.code = code
        self.message = message
        self.reason = info.reason
        self.values = dict(info.metadata)
        self.request_id = str(found.get("x-request-id", ""))

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


class PithWarning(UserWarning):
    """Something about a job, its data or a batch that did not stop the work."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason


def error_of(code: grpc.StatusCode, reason: str, message: str, **values: str) -> PithError:
    error = PithError(code, message)
    error.reason, error.values = reason, values
    return error


def warn(message: str, reason: str = "") -> None:
    """Issues a PithWarning, at the line that called into this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("pith."):
        frame, level = frame.f_back, level + 1
    warnings.warn(PithWarning(inert(message), reason), stacklevel=level)
