"""Keeps the native parsers at a distance: a small PDF or workbook can unpack to more memory than there is."""

import atexit
from collections.abc import Callable
from typing import Any, TypeVar

from leadrope.sources.document import Unreadable
from leadrope.system.worker import Worker, WorkerDied

T = TypeVar("T")
_worker = Worker(max_bytes=3e9)
atexit.register(_worker.close)


def isolated(parse: Callable[..., T], *arguments: Any) -> T:
    try:
        return _worker.run(parse, *arguments)
    except WorkerDied as error:
        raise Unreadable(f"{error}. Split it") from None
