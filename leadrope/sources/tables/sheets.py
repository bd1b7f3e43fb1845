"""The tables in a text file or a workbook, with all that was left out or guessed in reading them."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.delimited import SEPARATORS, TextFile
from leadrope.sources.tables.blocks import blocks_of
from leadrope.sources.tables.body import records_of
from leadrope.sources.tables.cells import Row, shown
from leadrope.sources.tables.columns import Column, typed
from leadrope.sources.tables.figures import is_quantity
from leadrope.sources.tables.header import NoTable, split
from leadrope.sources.tables.workbooks import worksheets

TEXTS, WORKBOOKS = (".csv", ".tsv", ".txt", ".tab"), (".xlsx", ".xlsm", ".xls", ".ods")
MAX_TEXT_BYTES, MAX_WORKBOOK_BYTES, MAX_COLUMNS, MAX_TABLES = 100_000_000, 30_000_000, 300, 100


class Table(NamedTuple):
    name: str
    columns: list[Column]
    notes: list[str]


class Contents(NamedTuple):
    tables: list[Table]
    notes: list[str]
    """Those that concern no one table."""


def tables_in(path: Path) -> Contents:
    """A cover or a box of remarks does not spoil the tables beside it. A table that cannot be read for sure does."""
    is_text = path.suffix.lower() in TEXTS
    if path.stat().st_size > (limit := MAX_TEXT_BYTES if is_text else MAX_WORKBOOK_BYTES):
        raise SourceError(f"`{path}` is over {limit // 10**6} MB. Save it as Parquet, which has no limit.")
    tables, notes, problems = list[Table](), list[str](), list[SourceError]()
    separator, grids = "", list[tuple[str, list[Row]]]()
    if is_text:
        separator, grid = _grid_of(TextFile(path), notes)
        grids = [(path.stem, grid)]
    for name, grid in grids or worksheets(path, notes.append):
        place = f"`{path}`" if is_text else f"sheet `{name}` of `{path}`"
        _check_width(max((len(row) - row.count("") for row in grid), default=0), place)
        blocks, before = blocks_of(grid), len(tables)
        if len(tables) + len(blocks) > MAX_TABLES:
            raise SourceError(f"`{path}` holds over {MAX_TABLES} tables. Split it.")
        for block in blocks:
            try:
                tables.append(_table(block, "" if len(blocks) > 1 else name, place, separator))
            except NoTable as problem:
                problems.append(problem)
                notes.append(f"In {place}, what is no table is left out: {shown(list(filter(any, block)))}.")
        if len(tables) - before > 1:
            names = ", ".join(f"`{table.name}`" for table in tables[before:])
            notes.append(f"In {place}, there are {len(tables) - before} tables, which are kept apart: {names}.")
    if not tables:
        raise problems[0] if problems else SourceError(f"`{path}` has no visible sheet with a table.")
    # The model's examples are on the first table, which should be no list of remarks or box of settings.
    most = max(map(_size, tables))
    tables.sort(key=lambda table: len(table.columns) == 1 or 3 * _size(table) < most)
    return Contents(tables if len(tables) > 1 else [tables[0]._replace(name=path.stem)], notes)


def _grid_of(file: TextFile, notes: list[str]) -> tuple[str, list[Row]]:
    shapes = {separator: _regularity(file.sample(separator)) for separator in SEPARATORS}
    # Commas in every row may be decimal ones. No other separator is so regular by chance.
    separator = max(SEPARATORS, key=lambda one: (shapes[one][0], one != "," and shapes[one][0] > 0, shapes[one][1]))
    count, width = shapes[separator]
    _check_width(width, f"`{file.path}`")
    grid = [row.cells for row in file.grid(separator if count else None)]
    example = None if file.encoding.startswith("utf") else next((c for r in grid for c in r if not c.isascii()), None)
    if example:
        notes.append(f"`{file.path}` is not UTF-8, and is read as {file.encoding}, as in {shown([[example]])}.")
    return separator, grid


def _regularity(rows: list[Row]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width. A separator that is not in a header is none."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = next(iter(widths.most_common(1)), (1, 0))
    if 3 * count <= len(rows) or (
        len(rows[0]) == 1 and all(map(is_quantity, next(row for row in rows if len(row) > 1)))
    ):
        return 0, 0
    return count, width


def _table(block: list[Row], name: str, place: str, separator: str) -> Table:
    """Without a name, it takes that of its title or its first column."""
    parts, notes = split(block, place), list[str]()
    header, rows = records_of(parts, lambda text: notes.append(f"In {place}, {text}."))
    if not rows:
        raise NoTable(f"{place} has no rows under its header.")
    label = next(filter(None, [*(parts.titles[-1] if parts.titles else ()), *parts.header]))
    return Table(name or label[:30], typed(header, rows, place, separator), notes)


def _size(table: Table) -> int:
    return len(table.columns) * len(table.columns[0].values)


def _check_width(width: int, place: str) -> None:
    if width > MAX_COLUMNS:
        raise SourceError(f"{place} has {width:,} columns, and the limit is {MAX_COLUMNS}. Save it as Parquet.")
