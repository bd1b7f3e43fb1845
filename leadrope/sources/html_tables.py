"""The grid of an HTML table."""

from collections.abc import Iterator
from typing import Any

_MAX_COLUMNS, _MAX_SPAN = 300, 1000  # As far as a span may reach.


def grid_of(table: Any) -> Iterator[tuple[Any, dict[int, Any]]]:
    """Each row's cells by column. One that spans several rows or columns is in each."""
    hanging: dict[int, tuple[Any, int]] = {}
    for row in table.xpath("tr | *[not(self::table)]/tr"):
        column = 0
        for cell in row.xpath("td | th"):
            for _ in range(max(min(_span(cell, "colspan"), _MAX_COLUMNS - column), 1)):
                while column in hanging:
                    column += 1
                hanging[column] = cell, _span(cell, "rowspan")
        yield row, {column: hanging[column][0] for column in sorted(hanging)}
        hanging = {column: (cell, left - 1) for column, (cell, left) in hanging.items() if left > 1}


def _span(cell: Any, name: str) -> int:
    written = cell.get(name, "").strip()[:4]
    return min(max(int(written), 1), _MAX_SPAN) if written.isdecimal() else 1
