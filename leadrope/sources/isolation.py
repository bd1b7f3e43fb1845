"""Keeps the native parsers at a distance: a small PDF or workbook can unpack to more memory than there is."""

import atexit
from collections.abc import Callable
from typing import Any, TypeVar

from leadrope.sources.document import Unreadable
from leadrope.system.worker import Worker, WorkerDied

T = TypeVar("T")
_GIGABYTES = 3
_worker = Worker(max_bytes=_GIGABYTES * 1e9)
atexit.register(_worker.close)


class ParserCrashed(Unreadable):
    """The machine may be to blame, so the file is worth trying again."""


def isolated(parse: Callable[..., T], *arguments: Any) -> T:
    try:
        return _worker.run(parse, *arguments)
    except WorkerDied as error:
        raise ParserCrashed(str(error)) from None
    except MemoryError:
        raise Unreadable(f"it needs more memory than there is, or over {_GIGABYTES} GB. Split it") from None
