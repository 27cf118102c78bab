from collections.abc import Iterable

import grpc

from pith.wire import error_details_pb2


class PithError(Exception):
    """A failed call. Programs should read `reason`, such as "INPUT_TOO_LONG", and `values`."""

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
