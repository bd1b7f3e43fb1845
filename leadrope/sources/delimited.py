"""The rows of a text or CSV file, without its empty ones and its comments."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from leadrope.errors import SourceError

MAX_BYTES = 200_000_000
TABLES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
SAMPLE = 200

COMMENT = re.compile(r"#(?! of )[ #]")
_WRAPPING = ("sep=", "```")


class Cells(NamedTuple):
    number: int
    cells: list[str]


def rows_of(path: Path, separator: str | None, *, strict: bool = True, comments: bool = False) -> Iterator[Cells]:
    """Without a separator, each line is one cell. With `comments`, rows that begin like one are kept."""
    reader = csv.reader(_lines(path), delimiter=separator or ",", skipinitialspace=True, strict=strict)
    rows = ((reader.line_num, row) for row in reader) if separator else enumerate(map(_whole, _lines(path)), 1)
    try:
        for number, row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells) and not cells[0].startswith(_WRAPPING) and (comments or not COMMENT.match(cells[0])):
                yield Cells(number, cells)
    except csv.Error as error:
        if strict:
            raise SourceError(
                f"Cannot read line {reader.line_num} of `{path}`: {error}. Look for a stray quote."
            ) from None


def sample_of(path: Path, separator: str | None) -> list[list[str]]:
    """The first rows, with a separator that may be the wrong one."""
    return [row.cells for row in islice(rows_of(path, separator, strict=False), SAMPLE)]


def columns_of(path: Path, header: list[str], row: Cells) -> dict[str, str]:
    """By their names. A column without one is left out where it is empty."""
    if any(row.cells[len(header) :]):
        raise SourceError(
            f"Line {row.number} of `{path}` has {len(row.cells)} cells, and the header {len(header)}. "
            "Put quotes around a cell that holds the separator."
        )
    columns: dict[str, str] = {}
    for number, (name, cell) in enumerate(zip(header, [*row.cells, *[""] * len(header)], strict=False), 1):
        if name or cell:
            columns[name if name and name not in columns else f"{name or 'column'} {number}"] = cell
    return columns


def _whole(line: str) -> list[str]:
    text = line.strip().rstrip(",;\t ")
    return [text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text]


def _lines(path: Path) -> Iterator[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SourceError(f"`{path}` is over {MAX_BYTES // 10**6} MB. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise SourceError(f"`{path}` is not UTF-8. Save it as UTF-8; in Excel, choose `CSV UTF-8`.") from None
    except OSError as error:
        raise SourceError(f"Cannot read `{path}`: {error.strerror}.") from None
