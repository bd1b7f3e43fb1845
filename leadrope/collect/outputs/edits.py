"""Carries what the user did to an output CSV over into the next one.

The edits are kept in the file alone. Each time, its rows are compared with those that the job has written.
"""

import json
import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from leadrope.collect.journal import Event, Journal
from leadrope.collect.outputs.lineage import ancestors
from leadrope.collect.outputs.reformatting import Verdict, compare
from leadrope.collect.outputs.tables import OutputColumn, cells_of, inert, write_cells
from leadrope.collect.rows import Row
from leadrope.errors import JobError
from leadrope.passwords import without_logins
from leadrope.sources.delimited import SEPARATORS, TextFile
from leadrope.sources.tables.days import moment
from leadrope.sources.tables.figures import figure
from leadrope.text.locales import Habits

log = logging.getLogger("leadrope")

_SCHEMA = """
CREATE TABLE latest (key TEXT PRIMARY KEY, rows TEXT, slots TEXT);
CREATE TABLE written (slot INT, source TEXT, item TEXT, cells TEXT, has_data INT, batch INT, is_found INT DEFAULT 0,
                      UNIQUE (slot, cells));
CREATE INDEX by_source ON written (source, is_found, item);
CREATE TABLE saved (slot INT UNIQUE, cells TEXT, verdicts TEXT)
"""


class _Sheet(NamedTuple):
    above: list[list[str]]
    header: list[str]
    rows: Iterator[list[str]]
    decimal_mark: str


class _Version(NamedTuple):
    slot: int
    batch: int
    verdicts: list[Verdict]


def write_with_edits(edited: Path, draft: Path, columns: list[OutputColumn], journal: Journal) -> bool:
    """Write the job's rows with the edits in that file. False if it has none, and the draft is of no use."""
    with closing(sqlite3.connect("")) as sql:  # On disk, however many rows there are.
        sql.executescript(_SCHEMA)
        merge = _Merge(sql, _read(edited, columns), columns)
        merge.remember(journal)
        merge.match(edited)
        write_cells(draft, merge.lines(journal))
    if counts := ", ".join(f"{kind}: {n:,}" for kind, n in merge.edits.items() if n):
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
        """Every version of every row, with the number of the first write that had it. Versions share a slot."""
        batch, fresh = 0, count()
        for record in journal.history():
            if isinstance(record, Event):
                batch += record.event == "wrote"
                continue
            rows, (old_rows, old_slots) = record.joined(), self._latest(record.was or record.key)
            slots = [next(fresh) if place is None else old_slots[place] for place in ancestors(old_rows, rows)]
            latest = (record.key, json.dumps([row.as_json() for row in rows]), json.dumps(slots))
            self._sql.execute("REPLACE INTO latest VALUES (?, ?, ?)", latest)
            for slot, row in zip(slots, rows, strict=True):
                cells = ["" if cell is None else str(inert(cell)) for cell in cells_of(self._columns, row)]
                values = (slot, cells[0], str(row.item or ""), json.dumps(cells), bool(row.data), batch)
                self._sql.execute("INSERT OR IGNORE INTO written VALUES (?, ?, ?, ?, ?, ?, 0)", values)

    def match(self, path: Path) -> None:
        """Find the version that each of the file's rows came from. One that has none is the user's own."""
        outdated = 0
        for given in self._sheet.rows:
            cells = [*map(without_logins, given), *[""] * (len(self._layout) - len(given))]
            best, is_known = self._closest(cells)
            outdated += is_known and not best
            if best:
                self._newest_batch = max(self._newest_batch, best.batch)
                self._date_orders.update(verdict for verdict in best.verdicts if verdict.endswith("first"))
                self._sql.execute("UPDATE written SET is_found = 1 WHERE slot = ?", (best.slot,))
            saved = (best and best.slot, json.dumps(cells), best and json.dumps(best.verdicts))
            self._sql.execute("INSERT INTO saved VALUES (?, ?, ?)", saved)
        if outdated and self._newest_batch < 0:
            raise JobError(
                f"`{path}` has been changed, and is from before the job's last refresh, so your edits cannot be told "
                "from old values. It is left as it is. Move it away, and run the command again."
            )

    def lines(self, journal: Journal) -> Iterator[list[Any]]:
        """In the job's order, with the user's own rows last. A column that they deleted comes back at the end."""
        yield from self._sheet.above
        yield [*self._sheet.header, *(inert(self._columns[n].name) for n in self._missing)]
        for entry in journal.entries():
            for slot, row in zip(self._latest(entry.key)[1], entry.joined(), strict=True):
                found = self._sql.execute("SELECT cells, verdicts FROM saved WHERE slot = ?", (slot,)).fetchone()
                self._sql.execute("DELETE FROM saved WHERE slot = ?", (slot,))
                if found or not self._was_deleted(slot, row):
                    fresh = list(map(inert, cells_of(self._columns, row)))
                    yield self._merged(fresh, *map(json.loads, found or ("[]", "[]")))
                else:
                    self.edits["deleted rows"] += 1
        for text, verdicts in self._sql.execute("SELECT cells, verdicts FROM saved ORDER BY rowid"):
            cells = json.loads(text)
            own = [True] * len(cells) if verdicts is None else self._own_cells(cells, json.loads(verdicts))
            if any(own):  # An item that a listing no longer has stays only for the sake of its edits.
                self.edits["rows of your own"] += 1
                kept = [cell if is_own else inert(cell) for cell, is_own in zip(cells, own, strict=True)]
                yield self._widened(kept, [None] * len(self._missing))

    def _latest(self, key: str) -> tuple[list[Row], list[int]]:
        found = self._sql.execute("SELECT rows, slots FROM latest WHERE key = ?", (key,)).fetchone()
        return (list(map(Row.from_json, json.loads(found[0]))), json.loads(found[1])) if found else ([], [])

    def _closest(self, cells: list[str]) -> tuple[_Version | None, bool]:
        """The oldest of the versions that differ least from it, and whether its source is known at all."""
        source, item = (self._cell(cells, column) for column in (0, 1))
        found = self._sql.execute(
            "SELECT cells, slot, batch FROM written WHERE source = ?1 AND is_found = 0 "
            "AND (item IN ('', ?2) OR ?2 IS NULL) ORDER BY rowid",
            (source, item and item.removesuffix(".0")),
        )
        best, is_known = None, False
        for text, slot, batch in found:
            verdicts, is_known = self._verdicts(json.loads(text), cells), True
            is_closer = not best or verdicts.count("edited") < best.verdicts.count("edited")
            if is_closer and not self._is_of_another_time(cells, verdicts):
                best = _Version(slot, batch, verdicts)
                if "edited" not in verdicts:
                    break
        return best, is_known

    def _cell(self, cells: list[str], column: int) -> str | None:
        return cells[self._layout.index(column)].strip() if column in self._layout else None

    def _verdicts(self, written: list[str], cells: list[str]) -> list[Verdict]:
        pairs = zip_longest(self._layout, cells)
        return ["same" if column is None else compare(written[column], cell) for column, cell in pairs]

    def _is_of_another_time(self, cells: list[str], verdicts: list[Verdict]) -> bool:
        stamps = (n for n, ours in enumerate(self._layout) if ours and self._columns[ours].name.endswith("fetched_at"))
        return any(verdicts[n] == "edited" and cells[n].endswith("+00:00") for n in stamps)

    def _was_deleted(self, slot: int, row: Row) -> bool:
        """A row is missing, not deleted, if it is newer than all in the file, or if what was deleted was an error."""
        query = "SELECT 1 FROM written WHERE slot = ? AND batch <= ? AND has_data = ?"
        return bool(self._sql.execute(query, (slot, self._newest_batch, bool(row.data))).fetchone())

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
