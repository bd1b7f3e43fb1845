"""A time limit that threads share."""

import math
import time


class Deadline:
    """A moment after which work is abandoned. Any thread may bring it forward to now."""

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self._within = within
        self._at = math.inf if seconds is None else time.monotonic() + seconds

    @property
    def passed(self) -> bool:
        return self.seconds_left == 0

    @property
    def seconds_left(self) -> float:
        own = max(self._at - time.monotonic(), 0)
        return min(own, self._within.seconds_left) if self._within else own

    def cancel(self) -> None:
        self._at = -math.inf
