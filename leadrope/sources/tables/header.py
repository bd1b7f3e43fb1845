"""Finds a table's header, which may take several rows, under any titles and comments."""

import re
from itertools import zip_longest
from statistics import mode
from typing import NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.delimited import COMMENT
from leadrope.sources.tables.cells import Row, filled, is_missing, shown
from leadrope.sources.tables.figures import is_quantity

_TOP_ROWS, _HEADER_ROWS = 30, 3
_YEAR_OR_DATE = re.compile(r"(?:19|20)\d\d(?:\W\d\d?){0,2}")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")


class NoTable(SourceError):
    """These cells have no header, or nothing under one."""


class TableParts(NamedTuple):
    titles: list[Row]
    header: Row
    body: list[Row]
    """All of the header's width. Where the header was repeated, a row is empty."""
    comments: list[Row]


def split(block: list[Row], place: str) -> TableParts:
    sample = [row for row in block[: 10 * _TOP_ROWS] if any(row)][:_TOP_ROWS]
    usual = mode([len(row) for row in sample if len(row) > 1 and not COMMENT.match(row[0])] or [1])

    def is_comment(row: Row) -> bool:  # With a cell for each column, `# 12` is a ticket and `# Items` a name.
        return bool(row and COMMENT.match(row[0])) and not (len(row) == usual and any(row[1:]))

    rows = [row for row in block if not is_comment(row)]
    places = [n for n, row in enumerate(rows) if any(row)]
    if len(places) < 2:
        raise NoTable(f"{place} has no rows under a header.")
    start = places[_top([rows[n] for n in places[:_TOP_ROWS]], usual, place)]
    width, end = len(rows[start]), start + 1
    if wide := next((row for row in rows[end:] if any(row[width:])), None):
        raise SourceError(
            f"A row of {place} has {len(wide)} cells, and the header {width}. Put quotes around a cell that "
            f"holds the separator. The row: {shown([wide])}"
        )
    titles, rows = rows[:start], [row if len(row) == width else _padded(row, width) for row in rows]
    while end - start < _HEADER_ROWS and _continues(
        _joined(rows[start:end]), [r for r in rows[end:][:_TOP_ROWS] if any(r)]
    ):
        end = next(n for n in places if n >= end) + 1
    while start and end - start < _HEADER_ROWS and _is_over(rows[start - 1], _joined(rows[start:end])):
        start -= 1
    repeated = {tuple(row) for row in rows[start:end]}
    body = [[""] * width if tuple(row) in repeated else row for row in rows[end:]]
    return TableParts(
        list(filter(any, titles[:start])), _joined(rows[start:end]), body, list(filter(is_comment, block))
    )


def _padded(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


def _joined(rows: list[Row]) -> Row:
    """A name in an upper row spans the columns to its right, as far as they have names below and none beside it."""
    names = rows[-1]
    for upper in reversed(rows[:-1]):
        spanning, joined = "", []
        for n, (above, below) in enumerate(zip(upper, names, strict=True)):
            spanning = above or (spanning if below else "")
            joined.append(below if spanning == below else f"{spanning} {below}".strip())
            spanning *= bool(below) and above != below and bool(n or not any(upper[1:]) or len(set(names)) < len(names))
        names = joined
    return names


def _is_over(upper: Row, header: Row) -> bool:
    """Whether it tells apart columns that have one name, or names some that have none."""
    names = list(filter(None, header))
    is_merged = upper[0] in ("", header[0]) and filled(upper[1:]) > 1
    is_needed = len(set(names)) < len(names) or any(
        above and not below for above, below in zip(upper, header, strict=True)
    )
    return (is_merged or is_needed) and any(upper[1:]) and not _is_preamble([upper], 0) and filled(upper) < len(header)


def _top(rows: list[Row], usual: int, place: str) -> int:
    width = _width(rows)
    counts = [0 if _is_preamble(rows, n) else sum(map(bool, row[:width])) for n, row in enumerate(rows)]
    # A title has fewer cells. So may a header, by one: that of an index has no name.
    most = max((count for count, row in zip(counts, rows, strict=True) if len(row) <= usual), default=0)
    least = most - (most > 3)
    top = next(n for n, count in enumerate(counts) if count >= least or (count == least - 1 and not rows[n][0]))
    # A page's title, or a line such as `Branch, 342, Account, 1877`, may be nearly as wide.
    for n in range(top + 1, min(top + _HEADER_ROWS + 1, len(rows) - 1)):
        stands_over_numbers = not any(map(is_quantity, rows[n])) and any(map(is_quantity, rows[n + 1]))
        if stands_over_numbers and counts[n] + _has_numbers(rows[top]) > counts[top]:
            return n
        if any(map(is_quantity, rows[n])) and not _has_numbers(rows[top]):
            break
    if not _is_data(rows, top):
        return top
    # A remark beside a row, or columns without names, make a row of data the fullest.
    above = (n for n in reversed(range(top)) if counts[n] > 1 and not any(map(is_quantity, rows[n])))
    if (named := next(above, None)) is None:
        raise NoTable(f"{place} has no header. Add a row of names above: {shown([rows[top]])}")
    return named


def _has_numbers(row: Row) -> bool:
    return any(is_quantity(cell) and not _YEAR_OR_DATE.fullmatch(cell) for cell in row)


def _width(rows: list[Row]) -> int:
    """Without remarks in the margin: those beyond an empty column, and beyond all that are mostly filled."""
    counts = [sum(map(bool, column)) for column in zip_longest(*rows)]
    last = max((n for n, count in enumerate(counts) if 2 * count > max(counts)), default=0)
    return [*counts, 0].index(0, last)


def _is_preamble(rows: list[Row], number: int) -> bool:
    """Such as `Account:, 123`, or a comment with a comma. Either can be as wide as the table."""
    cells = list(filter(None, rows[number]))
    if COMMENT.match(cells[0]):
        return not any(is_quantity(cell) for row in rows[number + 1 : number + 2] for cell in row)
    return len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":")


def _is_data(rows: list[Row], number: int) -> bool:
    """Whether it has numbers wherever the next row has. Years may be the names of columns."""
    neighbour = rows[number + 1] if number + 1 < len(rows) else rows[number - 1]
    cells = [cell for cell, other in zip_longest(rows[number], neighbour, fillvalue="") if is_quantity(other)]
    return bool(cells) and all(map(is_quantity, cells)) and not all(map(_YEAR_OR_DATE.fullmatch, cells))


def _continues(header: Row, body: list[Row]) -> bool:
    """Whether the first row has units, or further names, over the columns of numbers."""
    if len(body) < 3 or len(header) < 2:
        return False
    values = [
        [cell for cell in column if not is_missing(cell)] for column in zip(*body[_HEADER_ROWS - 1 :], strict=True)
    ]
    numeric = [n for n, column in enumerate(values) if column and all(map(is_quantity, column))]
    over_numbers = [body[0][n] for n in numeric]
    over_text = [cell for n, cell in enumerate(body[0]) if n not in numeric and cell != header[n]]
    if _has_numbers(over_numbers) or all(map(is_missing, over_numbers)):
        return False
    # Else it may be a row such as `Ann, absent, absent`.
    lacks_names = len({header[n] for n in numeric} - {""}) < len(numeric)
    if any(map(is_quantity, over_numbers)):
        return lacks_names and len(set(over_numbers)) > 1
    return lacks_names or all(is_missing(cell) or _BRACKETED.fullmatch(cell) for cell in over_text)
