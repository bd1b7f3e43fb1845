"""What a polite client owes each host: time between requests, and a wait when it asks for one."""

import threading
import time
from collections import defaultdict
from contextlib import suppress
from email.utils import parsedate_to_datetime

from leadrope.errors import SourceError


class Unavailable(SourceError):
    """A failure that may pass: no network, a time-out, or a server that is busy or broken."""


class RateLimit:
    """Hands out turns, host by host. Threads may share it."""

    def __init__(self) -> None:
        self._next = defaultdict[str, float](float)
        self._lock = threading.Lock()

    def wait(self, host: str, gap: float, deadline: float, patience: float = 0) -> None:
        """Return when it is the caller's turn; the one after it comes `gap` seconds later.

        Raises if the turn is past both the deadline and `patience` seconds from now.
        """
        while True:
            with self._lock:
                now = time.monotonic()
                if (turn := self._next[host]) <= now:
                    self._next[host] = now + gap
                    return
            if turn > max(deadline, now + patience):
                raise Unavailable(f"{host} asks for a wait of {turn - now:.0f} s")
            time.sleep(turn - now)

    def hold(self, host: str, seconds: float) -> None:
        with self._lock:
            self._next[host] = max(self._next[host], time.monotonic() + seconds)


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, whether as a number or a date."""
    if header and header.strip().isdecimal():
        return float(header)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(header or "").timestamp() - time.time(), 0)
    return None
