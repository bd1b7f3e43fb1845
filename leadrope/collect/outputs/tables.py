"""Rows as a flat table: CSV, SQLite or Parquet."""

import csv
import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import date
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from leadrope.collect.rows import Row
from leadrope.collect.schema import Field, Form
from leadrope.system.extras import require

# Where Excel takes `;` for the separator, it starts a cell after each one and each line, quoted or not.
_FORMULA = re.compile(r'^(?=\s*[-+=@－＋＝＠]|[\t\r\n])|(?<=[;\r\n])(?="?(?:[+=@]|-\S))')
_PLAIN_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?")
_SQL_TYPES = {"number": "REAL", "integer": "INTEGER", "boolean": "INTEGER"}
_BATCH = 1000


class OutputColumn(NamedTuple):
    name: str
    kind: str
    read: Callable[[Row], Any]
    field: Field | None = None
    """The one whose value it holds."""


def columns_of(form: Form, carried: Iterable[str]) -> list[OutputColumn]:
    """The fields keep their names. Another column that would share one has `_` put before it."""
    taken = set[str]()

    def column(name: str, kind: str, read: Callable[[Row], Any]) -> OutputColumn:
        while name.casefold() in taken:
            name = f"_{name}"
        taken.add(name.casefold())
        return OutputColumn(name, kind, read)

    fields = [column(field.name, _kind(field), partial(_cell, field))._replace(field=field) for field in form.fields]
    first = [column("source", "text", lambda row: row.source)]
    first += [column("item", "integer", lambda row: row.item)] * form.many
    last = [column(mark, "text", partial(_marked, mark)) for mark in ("doubtful", "cut")]
    last += [
        column(name, "text", partial(lambda key, row: getattr(row, key), name))
        for name in ("status", "error", "fetched_at")
    ]
    for field in form.fields:
        last.append(column(f"{field.name}_quote", "text", partial(_quote, field.name)))
        last.append(column(f"{field.name}_confidence", "number", partial(_confidence, field.name)))
    last += [column("corrected", "text", _corrected), column("corrected_at", "text", _corrected_at)]
    return [
        *first,
        *(column(name, "text", partial(lambda key, row: row.input.get(key), name)) for name in carried),
        *fields,
        *last,
    ]


def write_csv(path: Path, columns: list[OutputColumn], rows: Iterable[Row]) -> None:
    lines = chain([[column.name for column in columns]], _cells(columns, rows))
    write_cells(path, (map(inert, cells) for cells in lines))


def write_cells(path: Path, lines: Iterable[Iterable[Any]]) -> None:
    # Excel needs the mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(lines)


def write_sqlite(path: Path, columns: list[OutputColumn], rows: Iterable[Row]) -> None:
    names = (column.name.replace('"', '""') for column in columns)
    definitions = (f'"{name}" {_SQL_TYPES.get(one.kind, "TEXT")}' for name, one in zip(names, columns, strict=True))
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute("PRAGMA journal_mode = OFF")  # It is a draft until it is whole.
        sql.execute(f"CREATE TABLE rows ({', '.join(definitions)})")
        sql.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * len(columns))})", _cells(columns, rows))


def write_parquet(path: Path, columns: list[OutputColumn], rows: Iterable[Row]) -> None:
    require("parquet", "pyarrow")
    import pyarrow as arrow
    from pyarrow import parquet

    types = {"number": arrow.float64(), "integer": arrow.int64(), "boolean": arrow.bool_(), "date": arrow.date32()}
    schema = arrow.schema((column.name, types.get(column.kind, arrow.string())) for column in columns)
    remaining = _cells(columns, rows)
    with parquet.ParquetWriter(path, schema) as writer:
        while batch := list(islice(remaining, _BATCH)):
            arrays = [
                [cell and date.fromisoformat(cell) for cell in cells] if column.kind == "date" else cells
                for column, cells in zip(columns, zip(*batch, strict=True), strict=True)
            ]
            writer.write_table(arrow.table(arrays, schema=schema))


WRITERS = {".csv": write_csv, ".parquet": write_parquet, **dict.fromkeys((".sqlite", ".sqlite3", ".db"), write_sqlite)}


def cells_of(columns: list[OutputColumn], row: Row) -> list[Any]:
    cells = (column.read(row) for column in columns)
    return [cell.encode(errors="replace").decode() if isinstance(cell, str) else cell for cell in cells]


def _cells(columns: list[OutputColumn], rows: Iterable[Row]) -> Iterator[list[Any]]:
    return (cells_of(columns, row) for row in rows)


def _kind(field: Field) -> str:
    return "text" if field.is_list or field.members else "boolean" if field.is_boolean else field.kind


def _cell(field: Field, row: Row) -> Any:
    value = row.value(field.name)
    is_plain = value is None or isinstance(value, str) or _kind(field) in _SQL_TYPES
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def _marked(mark: str, row: Row) -> str | None:
    return ", ".join(path for path, evidence in row.evidence.items() if getattr(evidence, mark)) or None


def _corrected(row: Row) -> str | None:
    return ", ".join(name for name, one in row.corrections.items() if one.changes_it) or None


def _corrected_at(row: Row) -> str | None:
    """This also tells which version of a row a spreadsheet had open."""
    return max((one.at for one in row.corrections.values() if one.changes_it), default=None)


def _quote(name: str, row: Row) -> str | None:
    return row.evidence[name].quote if name in row.evidence else None


def _confidence(name: str, row: Row) -> float | None:
    """A list is as sure as its least sure member."""
    return min((one.confidence for one in row.evidence_of(name).values()), default=None)


def inert(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return _FORMULA.sub("'", cell) if isinstance(cell, str) and not _PLAIN_NUMBER.fullmatch(cell) else cell
