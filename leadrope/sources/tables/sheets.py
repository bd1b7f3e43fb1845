"""The tables in a text file or a workbook, as text."""

import logging
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.delimited import SEPARATORS, rows_of, sample_of
from leadrope.sources.tables.header import Row, is_quantity, split
from leadrope.sources.tables.totals import without_totals
from leadrope.sources.tables.workbooks import worksheets

log = logging.getLogger("leadrope")

TEXTS, WORKBOOKS = (".csv", ".tsv", ".txt", ".tab"), (".xlsx", ".xlsm", ".xls", ".ods")
MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES, MAX_COLUMNS = 100_000_000, 30_000_000, 300


class Sheet(NamedTuple):
    name: str
    place: str
    """For messages."""
    header: Row
    rows: list[Row]
    separator: str = ""


def sheets_in(path: Path) -> list[Sheet]:
    is_text = path.suffix.lower() in TEXTS
    if path.stat().st_size > (limit := MAX_TEXT_BYTES if is_text else MAX_WORKBOOK_BYTES):
        raise SourceError(f"`{path}` is over {limit // 10**6} MB. Save it as Parquet, which has no limit.")
    return [_of_text(path)] if is_text else _of_workbook(path)


def _of_text(path: Path) -> Sheet:
    shapes = {separator: _regularity(sample_of(path, separator)) for separator in SEPARATORS}
    # Commas in every row may be decimal ones. No other separator is so regular by chance.
    separator = max(SEPARATORS, key=lambda one: (shapes[one][0], one != "," and shapes[one][0] > 0, shapes[one][1]))
    count, width = shapes[separator]
    _check_width(width, f"`{path}`")
    rows = [row.cells for row in rows_of(path, separator if count else None, comments=True)]
    return _table(path.stem, f"`{path}`", rows)._replace(separator=separator)


def _regularity(rows: list[Row]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width. A separator that is not in a header is none."""
    width, count = next(iter(Counter(map(len, rows)).most_common(1)), (1, 0))
    if width == 1 or (len(rows[0]) == 1 and all(map(is_quantity, next(row for row in rows if len(row) > 1)))):
        return 0, 0
    return count, width


def _of_workbook(path: Path) -> list[Sheet]:
    """A cover or a sheet of notes does not spoil the others."""
    sheets, problems = [], []
    for name, rows in worksheets(path):
        try:
            sheets.append(_table(name, f"sheet `{name}` of `{path}`", rows))
        except SourceError as problem:
            problems.append(problem)
    if not sheets:
        raise problems[0] if problems else SourceError(f"`{path}` has no visible sheet with a table.")
    for reason in problems:
        log.warning("A sheet is left out: %s", reason)
    # The model's examples are on the first table.
    sheets.sort(key=lambda sheet: sum(map(bool, sheet.header)) == 1)
    return sheets if len(sheets) > 1 else [sheets[0]._replace(name=path.stem)]


def _table(name: str, place: str, rows: list[Row]) -> Sheet:
    header, body = split(rows, place)
    _check_width(len(header), place)
    if not (body := without_totals(body, place)):
        raise SourceError(f"{place} has no rows under its header.")
    return Sheet(name, place, header, body)


def _check_width(width: int, place: str) -> None:
    if width > MAX_COLUMNS:
        raise SourceError(f"{place} has {width:,} columns, and the limit is {MAX_COLUMNS}. Save it as Parquet.")
