"""Finds a table's header, under any titles and comments."""

import logging
import re
from itertools import zip_longest
from statistics import mode

from leadrope.errors import SourceError
from leadrope.sources.delimited import COMMENT
from leadrope.sources.tables.figures import is_figure, is_missing

log = logging.getLogger("leadrope")

Row = list[str]

_TOP_ROWS = 30
_DIGITS_ONLY, _YEAR = re.compile(r"\W*\d[\d\W]*"), re.compile(r"(?:19|20)\d\d(?:\W\d\d?){0,2}")
_BRACKETED = re.compile(r"\(.*\)|\[.*\]")


def is_quantity(cell: str) -> bool:
    """A number, date, time or code."""
    return bool(_DIGITS_ONLY.fullmatch(cell)) or is_figure(cell)


def split(rows: list[Row], place: str) -> tuple[Row, list[Row]]:
    """The header, and the rows under it, all of its width."""
    usual = mode([len(row) for row in rows[:_TOP_ROWS] if len(row) > 1 and not COMMENT.match(row[0])] or [1])
    # With a cell for each column, `# 12` is a ticket and `# Items` a name.
    rows = [row for row in rows if not COMMENT.match(row[0]) or (len(row) == usual and any(row[1:]))]
    if len(rows) < 2:
        raise SourceError(f"{place} has no rows under a header.")
    top = _top(rows[:_TOP_ROWS], usual, place)
    header, body = rows[top], [row for row in rows[top + 1 :] if row != rows[top]]
    if top:
        log.info("The header of %s is `%.60s`. What stands above it is left out.", place, ", ".join(header))
    if wide := next((row for row in body if any(row[len(header) :])), None):
        raise SourceError(
            f"A row of {place} has {len(wide)} cells, and the header {len(header)}. Put quotes around a cell that "
            f"holds the separator. The row: {', '.join(wide):.100}"
        )
    body = [row if len(row) == len(header) else (row + [""] * len(header))[: len(header)] for row in body]
    if _continues(header, body[:_TOP_ROWS]):
        log.info("The header of %s goes on in a second row, `%.60s`.", place, ", ".join(body[0]))
        header = [one if one == other else f"{one} {other}".strip() for one, other in zip(header, body[0], strict=True)]
        return header, body[1:]
    return header, body


def _top(rows: list[Row], usual: int, place: str) -> int:
    width = _width(rows)
    filled = [0 if _is_preamble(rows, n) else sum(map(bool, row[:width])) for n, row in enumerate(rows)]
    # A title has fewer cells. So may a header, by one: that of an index has no name.
    most = max((count for count, row in zip(filled, rows, strict=True) if len(row) <= usual), default=0)
    least = most - (most > 3)
    top = next(n for n, count in enumerate(filled) if count >= least or (count == least - 1 and not rows[n][0]))
    if not _is_data(rows, top):
        return top
    # A remark beside a row, or columns without names, make a row of data the fullest.
    above = (n for n in reversed(range(top)) if filled[n] > 1 and not any(map(is_quantity, rows[n])))
    if (named := next(above, None)) is None:
        raise SourceError(f"{place} has no header. Add a row of names above: {', '.join(rows[top]):.100}")
    return named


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
    return bool(cells) and all(map(is_quantity, cells)) and not all(map(_YEAR.fullmatch, cells))


def _continues(header: Row, body: list[Row]) -> bool:
    """Whether the first row has units, or further names, over the columns of numbers."""
    if len(body) < 3 or len(header) < 2:
        return False
    values = [[cell for cell in column if not is_missing(cell)] for column in zip(*body[1:], strict=True)]
    numeric = [n for n, column in enumerate(values) if column and all(map(is_quantity, column))]
    over_numbers, over_text = [body[0][n] for n in numeric], [c for n, c in enumerate(body[0]) if n not in numeric]
    if any(map(is_quantity, over_numbers)) or all(map(is_missing, over_numbers)):
        return False
    # Else it may be a row such as `Ann, absent, absent`.
    lacks_names = len({header[n] for n in numeric} - {""}) < len(numeric)
    return lacks_names or all(is_missing(cell) or _BRACKETED.fullmatch(cell) for cell in over_text)
