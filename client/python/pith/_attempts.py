"""Trying a busy server again.

gRPC's own retries go by the status code, which SERVER_BUSY shares with errors that no retry cures.
"""

import random
import time

from pith._errors import PithError

FIRST_PAUSE = 0.2
LONGEST_PAUSE = 2.0


class Attempts:
    """Those of one call. A server that was busy did nothing, so any call can be made again."""

    def __init__(self, retries: int, timeout: float | None) -> None:
        self._left = retries
        self._longest = FIRST_PAUSE
        self._deadline = None if timeout is None else time.monotonic() + timeout

    def time_left(self) -> float | None:
        return None if self._deadline is None else self._deadline - time.monotonic()

    def pause_after(self, error: PithError) -> float:
        """The seconds to wait before the next attempt. Raises `error` if there is none."""
        pause = random.uniform(self._longest / 2, self._longest)
        left = self.time_left()
        if error.reason != "SERVER_BUSY" or self._left <= 0 or (left is not None and left <= pause):
            raise error from None
        self._left -= 1
        self._longest = min(2 * self._longest, LONGEST_PAUSE)
        return pause
