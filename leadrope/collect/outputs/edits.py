"""Carries what the user did to an output CSV over into the next one.

The edits are kept in the file alone. Each time, its rows are compared with those that the job has written.
"""

import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from leadrope.collect.journal import Entry, Event, Journal
from leadrope.collect.outputs.reformatting import Verdict, compare
from leadrope.collect.outputs.tables import OutputColumn, cells_of, inert, write_cells
from leadrope.collect.rows import Row
from leadrope.errors import JobError
from leadrope.sources.delimited import SEPARATORS, TextFile
from leadrope.sources.tables.days import moment
from leadrope.sources.tables.figures import figure
from leadrope.text.locales import Habits

log = logging.getLogger("leadrope")

_SCHEMA = """
CREATE TABLE written (key TEXT, slot TEXT, source TEXT, item TEXT, cells TEXT, has_data INT, batch INT,
                      UNIQUE (key, slot, cells));
CREATE INDEX by_source ON written (source, item);
CREATE TABLE saved (key TEXT, slot TEXT, cells TEXT, verdicts TEXT, UNIQUE (key, slot))
"""


class _Sheet(NamedTuple):
    above: list[list[str]]
    header: list[str]
    rows: Iterator[list[str]]
    decimal_mark: str


def write_with_edits(edited: Path, draft: Path, columns: list[OutputColumn], journal: Journal) -> bool:
    """Write the job's rows with the edits in that file. False if it has none, and the draft is of no use."""
    with closing(sqlite3.connect("")) as sql:  # On disk, however many rows there are.
        sql.executescript(_SCHEMA)
        merge = _Merge(sql, _read(edited, columns), columns)
        merge.remember(journal)
        merge.match(edited)
        write_cells(draft, merge.lines(journal))
    if counts := ", ".join(f"{kind}: {count:,}" for kind, count in merge.edits.items() if count):
        log.info("Keeping your changes to %s (%s).", edited.name, counts)
    return bool(counts)


def _read(path: Path, columns: list[OutputColumn]) -> _Sheet:
    file, source = TextFile(path), columns[0].name.casefold()
    for separator in SEPARATORS:
        for top, cells in enumerate(file.sample(separator, whole=True)):
            if len(cells) > 1 and source in (cell.strip().casefold() for cell in cells):
                rows = (row.cells for row in file.records(separator) if any(row.cells))
                above = [next(rows) for _ in range(top)]
                return _Sheet(above, next(rows), rows, "," if separator == ";" else ".")
    raise JobError(
        f"`{path}` no longer has the column `{columns[0].name}`, so its rows cannot be told apart. "
        "It is left as it is. Put the column back, or name another output."
    )


class _Merge:
    def __init__(self, sql: sqlite3.Connection, sheet: _Sheet, columns: list[OutputColumn]) -> None:
        self._sql, self._sheet, self._columns = sql, sheet, columns
        waiting = {inert(column.name).casefold(): n for n, column in enumerate(columns)}
        self._layout = [waiting.pop(name.strip().casefold(), None) for name in sheet.header]
        """For each of the file's columns, which of ours it is."""
        self._missing = list(waiting.values())
        self._newest_batch = -1
        self._date_orders = Counter[Verdict]()
        self.edits = Counter({"lines above the header": len(sheet.above), "added columns": self._layout.count(None)})
        ours = [n for n in self._layout if n is not None]
        self.edits["moved columns"] = sum(map(int.__ne__, ours, sorted(ours)))

    def remember(self, journal: Journal) -> None:
        """Every version of every row, with the number of the first write that had it."""
        batch = 0
        for record in journal.history():
            if isinstance(record, Event):
                batch += record.event == "wrote"
                continue
            self._sql.execute("UPDATE OR IGNORE written SET key = ? WHERE key = ?", (record.key, record.was))
            for slot, row in _slots(record):
                cells = ["" if cell is None else str(inert(cell)) for cell in cells_of(self._columns, row)]
                values = (record.key, slot, cells[0], str(row.item or ""), json.dumps(cells), bool(row.data), batch)
                self._sql.execute("INSERT OR IGNORE INTO written VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def match(self, path: Path) -> None:
        """Find the version that each of the file's rows came from. One that has none is the user's own."""
        outdated = 0
        for cells in self._sheet.rows:
            cells += [""] * (len(self._layout) - len(cells))
            candidates = self._candidates(cells)
            current = [one for one in candidates if not self._is_of_another_time(cells, one[0])]
            outdated += bool(candidates and not current)
            if not current:
                self._sql.execute("INSERT INTO saved VALUES (NULL, NULL, ?, NULL)", (json.dumps(cells),))
                continue
            verdicts, key, slot, batch = min(current, key=lambda one: (one[0].count("edited"), -one[3]))
            self._newest_batch = max(self._newest_batch, batch)
            self._date_orders.update(verdict for verdict in verdicts if verdict.endswith("first"))
            self._sql.execute("INSERT INTO saved VALUES (?, ?, ?, ?)", (key, slot, *map(json.dumps, (cells, verdicts))))
        if outdated and self._newest_batch < 0:
            raise JobError(
                f"`{path}` has been changed, and is from before the job's last refresh, so your edits cannot be told "
                "from old values. It is left as it is. Move it away, and run the command again."
            )

    def lines(self, journal: Journal) -> Iterator[list[Any]]:
        """In the job's order, with the user's own rows last. A column that they deleted comes back at the end."""
        yield from self._sheet.above
        yield [*self._sheet.header, *(self._columns[n].name for n in self._missing)]
        for entry in journal.entries():
            for slot, row in _slots(entry):
                place = (entry.key, slot)
                found = self._sql.execute(
                    "SELECT cells, verdicts FROM saved WHERE key = ? AND slot = ?", place
                ).fetchone()
                self._sql.execute("DELETE FROM saved WHERE key = ? AND slot = ?", place)
                if found or not self._was_deleted(place, row):
                    yield self._merged(cells_of(self._columns, row), *map(json.loads, found or ("[]", "[]")))
                else:
                    self.edits["deleted rows"] += 1
        for text, verdicts in self._sql.execute("SELECT cells, verdicts FROM saved ORDER BY rowid"):
            cells = json.loads(text)
            # An item that a listing no longer has stays only for the sake of its edits.
            if verdicts is None or any(self._own_cells(cells, json.loads(verdicts))):
                self.edits["rows of your own"] += 1
                yield self._widened(cells, [None] * len(self._missing))

    def _candidates(self, cells: list[str]) -> list[tuple[list[Verdict], str, str, int]]:
        source, item = (self._cell(cells, column) for column in (0, 1))
        found = self._sql.execute(
            "SELECT cells, key, slot, batch FROM written WHERE source = ?1 AND (item IN ('', ?2) OR ?2 IS NULL) "
            "AND NOT EXISTS (SELECT 1 FROM saved WHERE saved.key = written.key AND saved.slot = written.slot)",
            (source, item and item.removesuffix(".0")),
        )
        return [(self._verdicts(json.loads(text), cells), key, slot, batch) for text, key, slot, batch in found]

    def _cell(self, cells: list[str], column: int) -> str | None:
        return cells[self._layout.index(column)].strip() if column in self._layout else None

    def _verdicts(self, written: list[str], cells: list[str]) -> list[Verdict]:
        pairs = zip_longest(self._layout, cells)
        return ["same" if column is None else compare(written[column], cell) for column, cell in pairs]

    def _is_of_another_time(self, cells: list[str], verdicts: list[Verdict]) -> bool:
        stamps = (n for n, ours in enumerate(self._layout) if ours and self._columns[ours].name.endswith("fetched_at"))
        return any(verdicts[n] == "edited" and cells[n].endswith("+00:00") for n in stamps)

    def _was_deleted(self, place: tuple[str, str], row: Row) -> bool:
        """A row is missing, not deleted, if it is newer than all in the file, or if what was deleted was an error."""
        query = "SELECT 1 FROM written WHERE key = ? AND slot = ? AND batch <= ? AND has_data = ?"
        return bool(self._sql.execute(query, (*place, self._newest_batch, bool(row.data))).fetchone())

    def _own_cells(self, cells: list[str], verdicts: list[Verdict]) -> list[bool]:
        """A date that is the same only in another order than the file's others has had its day and month swapped."""
        unedited = ("same", self._date_order)
        columns = chain(self._layout, [None] * len(cells))
        return [bool(c) if n is None else v not in unedited for n, c, v in zip(columns, cells, verdicts, strict=False)]

    def _merged(self, fresh: list[Any], cells: list[str], verdicts: list[Verdict]) -> list[Any]:
        merged = [None if column is None else fresh[column] for column in self._layout]
        merged += [None] * (len(cells) - len(merged))
        for n, is_own in enumerate(self._own_cells(cells, verdicts)):
            if is_own:
                self.edits["cells"] += 1
                merged[n] = self._as_value(cells[n], self._layout[n] if n < len(self._layout) else None)
        return self._widened(merged, [fresh[column] for column in self._missing])

    def _widened(self, cells: list[Any], missing: list[Any]) -> list[Any]:
        return [*cells[: len(self._layout)], *missing, *cells[len(self._layout) :]]

    def _as_value(self, cell: str, column: int | None) -> Any:
        """A number or date that was typed in the spreadsheet's way is written as the column's others are."""
        kind = "" if column is None else self._columns[column].kind
        if kind in ("number", "integer") and (read := figure(cell.strip(), self._sheet.decimal_mark)) and not read.unit:
            return read.value
        habits = Habits(day_first=self._date_order == "day first" if self._date_order else None)
        day = moment(cell.strip(), habits) if kind == "date" else None
        return day[0].date().isoformat() if day and day[1] else cell

    @property
    def _date_order(self) -> Verdict | None:
        return max(self._date_orders, key=self._date_orders.__getitem__, default=None)


def _slots(entry: Entry) -> Iterator[tuple[str, Row]]:
    """Each row, with what tells it from its source's others through a refresh. An item's number would not."""
    seen = Counter[str]()
    for row in entry.joined():
        marks = json.dumps([row.input if len(entry.inputs) > 1 else None, row.data if row.item else None])
        seen[marks] += 1
        yield f"{marks} {seen[marks]}", row
