"""Cuts a sheet into its tables, which may stand beside or below one another."""

from itertools import groupby, pairwise

from leadrope.sources.delimited import COMMENT
from leadrope.sources.tables.cells import Row, Uncomputed, filled, is_missing
from leadrope.sources.tables.figures import YEAR, is_figure, is_quantity
from leadrope.sources.tables.row_form import names_a_total

_SAMPLE, _HEADER_ROWS = 100, 3


def blocks_of(grid: list[Row]) -> list[list[Row]]:
    """Each has its titles, header and rows, empty ones included."""
    return [block for side in _beside(grid) for stacked in _below(side) for block in _beside(stacked)]


def _beside(grid: list[Row]) -> list[list[Row]]:
    """An empty column may also be a mere gap within one table, so what is beyond it must be a table by itself."""
    used = [any(row[n] for row in grid if n < len(row)) for n in range(max(map(len, grid), default=0))]
    spans = [list(columns) for is_used, columns in groupby(range(len(used)), used.__getitem__) if is_used]
    cuts = [0]
    for span in spans[1:]:
        left, right = ([row[a:b] for row in grid] for a, b in ((cuts[-1], span[0]), (span[0], span[-1] + 1)))
        if _has_numbers(left) and _has_numbers(right) and _are_unrelated(left, right):
            cuts.append(span[0])
    return [[row[start:end] for row in grid] for start, end in pairwise([*cuts, len(used)])] if cuts[1:] else [grid]


def _has_numbers(rows: list[Row]) -> bool:
    return any(filled(row) > 1 and any(map(is_figure, row)) for row in rows[:_SAMPLE])


def _are_unrelated(left: list[Row], right: list[Row]) -> bool:
    """They differ in their rows, or repeat a name over their labels."""
    [lefts, rights] = [[n for n, row in enumerate(rows) if filled(row) > 1] for rows in (left, right)]
    has_labels = not all(is_figure(next(filter(None, right[n]))) for n in rights[1:_SAMPLE])
    repeats = not set(filter(None, left[lefts[0]])).isdisjoint(right[rights[0]])
    return has_labels and (repeats or lefts != rights)


def _below(grid: list[Row]) -> list[list[Row]]:
    """A table begins where names stand apart from the rows above. The same names again only continue one."""
    cuts, headers = [0], list[Row]()
    last = -1  # The last row with several cells.
    has_data = False
    for n, row in enumerate(grid):
        if filled(row) < 2 or COMMENT.match(row[0]):
            continue
        is_apart = last < n - 1 or names_a_total(grid[last])
        if (is_apart or not has_data) and _is_names(row):
            is_repeated = any(_trimmed(one) in headers for one in grid[n : n + _HEADER_ROWS])  # Under a page's title.
            if has_data and not is_repeated and _begins_a_table(grid, n, last):
                cuts.append(_start_of_titles(grid, n, last))
                headers, has_data = [], False
            if not has_data and (len(headers) < _HEADER_ROWS or any(map(is_quantity, row))):
                headers.append(_trimmed(row))
            else:
                has_data = True
        else:
            has_data = bool(headers)
        last = n
    return [grid[start:end] for start, end in pairwise([*cuts, len(grid)])]


def _is_names(row: Row) -> bool:
    cells = list(filter(None, row))
    years = [int(cell) for cell in cells if YEAR.fullmatch(cell)]
    if len(years) > 1 and all(abs(one - other) == 1 for one, other in pairwise(years)):
        cells = [cell for cell in cells if not YEAR.fullmatch(cell)]
    is_value = any(is_quantity(cell) or is_missing(cell) or isinstance(cell, Uncomputed) for cell in cells)
    return not is_value and not (len(cells) == 2 and cells[0].endswith(":"))


def _begins_a_table(grid: list[Row], number: int, last: int) -> bool:
    """Whether these names stand over numbers, or over rows of another form than the last one."""
    row, below = grid[number], grid[number + 1 : number + 1 + _HEADER_ROWS]
    capitals = {cell[0].isupper() for cell in row if cell[:1].isalpha() and not any(map(str.isupper, cell[1:]))}
    is_record = len(capitals) > 1 and filled(row) == filled(grid[last]) == 2  # Such as `Cy, pending`.
    if is_record or not below or not any(below[0]):
        return False
    if any(name and is_quantity(cell) for other in below for name, cell in zip(row, other, strict=False)):
        return True
    return _form(below[0]) == _form(row) and all(
        _form(other) != _form(row) for other in grid[max(last - 1, 0) : last + 1]
    )


def _start_of_titles(grid: list[Row], header: int, last: int) -> int:
    """Lines that touch the table above are its notes, unless they touch the header too."""
    return next((n for n in range(last + 1, header) if not any(grid[n])), last + 1)


def _form(row: Row) -> list[bool | None]:
    return [is_quantity(cell) if cell else None for cell in _trimmed(row)]


def _trimmed(row: Row) -> Row:
    return row[: max((n + 1 for n, cell in enumerate(row) if cell), default=0)]
