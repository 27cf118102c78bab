"""One call's deadline, name and retries.

gRPC's own retries go by the status code, which SERVER_BUSY shares with errors that no retry cures.
"""

import math
import random
import re
import time
from typing import Any

import grpc

from pith._calls.transport import Rpc
from pith._errors import PithError

FIRST_PAUSE = 0.2
LONGEST_PAUSE = 2.0
REQUEST_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Attempts:
    """A server that was busy did nothing, so any call can be made again."""

    def __init__(
        self,
        path: str,
        metadata: tuple[tuple[str, str], ...],
        retries: int,
        timeout: float | None,
        request_id: str | None,
    ) -> None:
        if request_id and not REQUEST_ID.fullmatch(request_id):
            raise ValueError(
                f'request_id cannot be {request_id!r}. Use up to 64 letters, digits, "-" and "_".'
            )
        self._path = path
        self._request_id = request_id or ""
        self._metadata = (*metadata, ("x-request-id", request_id)) if request_id else metadata
        self._left = retries
        self._longest = FIRST_PAUSE
        self._timeout = timeout
        self._deadline = (
            None if timeout is None or timeout == math.inf else time.monotonic() + timeout
        )

    def next(self) -> Rpc:
        return Rpc(self._path, self._time_left(), self._metadata)

    def failure(self, error: grpc.RpcError) -> PithError:
        status: Any = error
        failure = PithError(status.code(), status.details() or "", status.trailing_metadata() or ())
        failure.request_id = failure.request_id or self._request_id
        if failure.code == grpc.StatusCode.DEADLINE_EXCEEDED and not failure.reason:
            failure.reason = "DEADLINE_EXCEEDED"
            if self._timeout is not None:
                failure.values["timeout"] = f"{self._timeout:g}"
                advice = ", or give the search a time_limit, which returns its best answer so far"
                is_search = self._path.endswith(("/Why", "/Explain", "/ExplainStream"))
                failure.message = (
                    f"The call did not end within its timeout of {self._timeout:.3g} s. Raise "
                    f"that{advice if is_search else ''}."
                )
        return failure

    def pause_after(self, error: grpc.RpcError) -> float:
        """The seconds to wait before the next attempt. Raises PithError if there is none."""
        failure = self.failure(error)
        pause = random.uniform(self._longest / 2, self._longest)
        left = self._time_left()
        out_of_time = left is not None and left <= pause
        if failure.reason != "SERVER_BUSY" or self._left <= 0 or out_of_time:
            raise failure from None
        self._left -= 1
        self._longest = min(2 * self._longest, LONGEST_PAUSE)
        return pause

    def _time_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()
