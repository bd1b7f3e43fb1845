"""The review's table as a file that can only be read."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leadrope.collect.journal import Entry, Journal
from leadrope.collect.origins import file_of
from leadrope.collect.table.data import about, details, summary
from leadrope.collect.table.page import FOLDER, page
from leadrope.errors import JobError, UsageError
from leadrope.system.disk import replacing

_MARK = b'<meta name="generator" content="leadrope report">'
_BLOCK = 500  # The script reads a block's evidence only when one of its rows is looked at.


def is_report(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return _MARK in file.read(500)
    return False


def check_report(path: Path) -> None:
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder `{path.parent}`.")
    if path.exists() and path.stat().st_size and not is_report(path):
        raise JobError(f"`{path}` exists and is not a report, and is left as it is. Name another file.")


def write_report(path: Path, output: Path, journal: Journal) -> None:
    check_report(path)
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page(output.name, FOLDER / "report.js", data=_blocks(path, output, journal)))


def _blocks(path: Path, output: Path, journal: Journal) -> Iterator[tuple[str, Any]]:
    yield "job", about(output, journal)
    names = journal.header.names
    rows = (
        (summary(entry, row, names) | _link(entry, output, path), details(row, names))
        for entry in journal.entries()
        for row in entry.joined()
    )
    while block := list(islice(rows, _BLOCK)):
        yield from zip(("rows", "details"), zip(*block, strict=True), strict=True)


def _link(entry: Entry, output: Path, report: Path) -> dict[str, str]:
    """A file's is relative, so that it holds when both are moved."""
    if not (file := file_of(entry, output.parent)):
        return {}
    with suppress(ValueError):  # On Windows, another drive has no path from here.
        return {"file": "./" + quote(os.fsencode(os.path.relpath(file, report.parent).replace(os.sep, "/")))}
    return {"file": file.as_uri()}
