"""Finds the table in a text file or on a worksheet: its separator, its header, and where its data ends."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.delimited import SEPARATORS, rows_of, sample_of

log = logging.getLogger("leadrope")

TEXTS, WORKBOOKS = (".csv", ".tsv", ".txt", ".tab"), (".xlsx", ".xlsm", ".xls", ".ods")
MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES, MAX_COLUMNS = 100_000_000, 30_000_000, 300

_TOP_ROWS = 30
_TOTAL = re.compile(r"(?:grand )?(?:totals?|totale|totaal|sum|summe|gesamt(?:summe|ergebnis)?|合计)\W*", re.IGNORECASE)
_FIGURE, _YEAR = re.compile(r"\W*\d[\d\W]*"), re.compile(r"(?:19|20)\d\d(?:\W\d\d?){0,2}")


class Sheet(NamedTuple):
    name: str
    place: str
    """For messages."""
    header: list[str]
    rows: list[list[str]]
    separator: str = ""


def sheets_in(path: Path) -> Iterator[Sheet]:
    is_text = path.suffix.lower() in TEXTS
    if path.stat().st_size > (limit := MAX_TEXT_BYTES if is_text else MAX_WORKBOOK_BYTES):
        raise SourceError(f"`{path}` is over {limit // 10**6} MB. Save it as Parquet, which has no limit.")
    if is_text:
        separator = max(SEPARATORS, key=lambda separator: _regularity(sample_of(path, separator)))
        is_one_column = not _regularity(sample_of(path, separator))[0]
        rows = [row.cells for row in rows_of(path, None if is_one_column else separator)]
        yield _table(path.stem, f"`{path}`", rows)._replace(separator=separator)
        return
    filled = {name: rows for name, rows in _worksheets(path) if len(rows) > 1}
    if not filled:
        raise SourceError(f"`{path}` has no sheet with a table.")
    for name, rows in filled.items():
        yield _table(name if len(filled) > 1 else path.stem, f"sheet `{name}` of `{path}`", rows)


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width. A separator that is not in a header is none."""
    width, count = next(iter(Counter(map(len, rows)).most_common(1)), (1, 0))
    is_figures = all(map(_FIGURE.fullmatch, next((row for row in rows if len(row) > 1), [])))
    return (0, 0) if width == 1 or (is_figures and len(rows[0]) == 1) else (count, width)


def _worksheets(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        for name in book.sheet_names:
            rows = (
                [_text(cell) for cell in row]
                for row in book.get_sheet_by_name(name, load_merged_cells=False).iter_rows()
            )
            yield name, [row for row in rows if any(row)]
    except CalamineError as error:
        raise SourceError(f"Cannot read `{path}`: {error}.") from None


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # With an exponent, since `1.250` could be taken for a thousand.
        return str(int(cell)) if cell.is_integer() else repr(cell) + "e0" * ("e" not in repr(cell))
    return cell.date().isoformat() if isinstance(cell, datetime) and cell.time() == time() else str(cell).strip()


def _table(name: str, place: str, rows: list[list[str]]) -> Sheet:
    if len(rows) < 2:
        raise SourceError(f"{place} has no rows under a header.")
    filled = [sum(map(bool, row)) for row in rows[:_TOP_ROWS]]
    # A title has fewer cells. So may a header, by one: that of an index has no name.
    usual = mode([len(row) for row in rows[:_TOP_ROWS] if len(row) > 1] or [1])
    most = max(count for count, row in zip(filled, rows, strict=False) if len(row) <= usual)
    least = most - (most > 3)
    top = next(n for n, count in enumerate(filled) if count >= least or (count == least - 1 and not rows[n][0]))
    header, body = rows[top], [row for row in rows[top + 1 :] if row != rows[top]]
    if len(header) > MAX_COLUMNS:
        raise SourceError(f"{place} has {len(header):,} columns, and the limit is {MAX_COLUMNS}.")
    if wide := next((row for row in body if any(row[len(header) :])), None):
        raise SourceError(
            f"A row of {place} has {len(wide)} cells, and the header {len(header)}. Put quotes around a cell that "
            f"holds the separator. The row: {', '.join(wide):.100}"
        )
    figures = [top for top, below in zip(header, body[0] if body else [], strict=False) if _FIGURE.fullmatch(below)]
    if figures and all(map(_FIGURE.fullmatch, figures)) and not all(map(_YEAR.fullmatch, figures)):
        raise SourceError(f"{place} has no header. Add a row of names above: {', '.join(header):.100}")
    while body and (label := next(filter(None, body[-1]))) and (_TOTAL.fullmatch(label) or _is_note(body)):
        log.info("The last row of %s, `%.60s`, is no data, and is left out.", place, label)
        body.pop()
    if not body:
        raise SourceError(f"{place} has no rows under its header.")
    return Sheet(name, place, header, [[*row[: len(header)], *[""] * (len(header) - len(row))] for row in body])


def _is_note(body: list[list[str]]) -> bool:
    """Such as `Source: our own figures`, alone in the last row."""
    first, *rest = body[-1]
    return (
        len(body[0]) > 1 and not any(rest) and bool(re.match(r"(?:source|notes?|generated|exported)\b|\*", first, re.I))
    )
