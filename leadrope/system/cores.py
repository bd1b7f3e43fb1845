"""Lets background work stand back while a model runs: a pass waits for its slowest thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_changed = threading.Condition()
_claims = 0
_SETTLED = 0.1  # Passes follow each other more closely than this.


@contextmanager
def claimed() -> Iterator[None]:
    global _claims
    with _changed:
        _claims += 1
        _changed.notify_all()
    try:
        yield
    finally:
        with _changed:
            _claims -= 1


def are_free() -> bool:
    """Takes a moment to tell."""
    with _changed:
        return not _claims and not _changed.wait(_SETTLED)
