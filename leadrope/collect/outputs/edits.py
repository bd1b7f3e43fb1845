"""Carries what the user did to an output CSV over into the next one.

Its rows are compared with those that the job has written. A changed value becomes a correction, as one from the review
is. What a job has no place for, such as an added column, is kept in the file alone.
"""

import json
import logging
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from leadrope.collect.corrections import corrected
from leadrope.collect.journal import Entry, Event, Journal, Revision
from leadrope.collect.origins import Origins
from leadrope.collect.outputs.lineage import ancestors
from leadrope.collect.outputs.reformatting import Verdict, compare
from leadrope.collect.outputs.tables import OutputColumn, cells_of, inert, write_cells
from leadrope.collect.rows import Row
from leadrope.collect.schema import Field
from leadrope.collect.typed import value_of
from leadrope.errors import JobError, UsageError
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
CREATE TABLE saved (slot INT UNIQUE, cells TEXT, verdicts TEXT, written TEXT)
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
    written: str


class _Edit(NamedTuple):
    slot: int
    cell: int
    text: str


def write_with_edits(edited: Path, draft: Path, columns: list[OutputColumn], journal: Journal) -> bool:
    """Write the job's rows with the edits in that file. False if none is left that only the file can hold."""
    with closing(sqlite3.connect("")) as sql:  # On disk, however many rows there are.
        sql.executescript(_SCHEMA)
        merge = _Merge(sql, _read(edited, columns), columns)
        merge.remember(journal)
        merge.match(edited)
        journal.revise(merge.revisions(journal, Origins(edited, journal.header)))
        write_cells(draft, merge.lines(journal))
    if merge.corrections:
        log.info("Storing the values that you changed in %s as corrections: %s.", edited.name, merge.corrections)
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


def _as_typed(cell: str) -> str:
    """Without the apostrophe that keeps it from being a formula."""
    return cell[1:] if cell.startswith("'") and inert(cell[1:]) == cell else cell


class _Merge:
    def __init__(self, sql: sqlite3.Connection, sheet: _Sheet, columns: list[OutputColumn]) -> None:
        self._sql, self._sheet, self._columns = sql, sheet, columns
        waiting = {inert(column.name).casefold(): n for n, column in enumerate(columns)}
        self._layout = [waiting.pop(name.strip().casefold(), None) for name in sheet.header]
        """For each of the file's columns, which of ours it is."""
        self._missing = list(waiting.values())
        self._newest_batch, self.corrections = -1, 0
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
            elif isinstance(record, Revision):
                self._remember_revision(record)
            else:
                rows, (old_rows, old_slots) = record.joined(), self._latest(record.was or record.key)
                slots = [next(fresh) if place is None else old_slots[place] for place in ancestors(old_rows, rows)]
                self._set_latest(record.key, rows, slots)
                for slot, row in zip(slots, rows, strict=True):
                    if row.corrections:  # A refresh drops older versions, and a spreadsheet may have the first open.
                        self._add_version(slot, row.uncorrected(), batch)
                    self._add_version(slot, row, batch)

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
            saved = (best and best.slot, json.dumps(cells), best and json.dumps(best.verdicts), best and best.written)
            self._sql.execute("INSERT INTO saved VALUES (?, ?, ?, ?)", saved)
        if outdated and self._newest_batch < 0:
            raise JobError(
                f"`{path}` has been changed, and is from before the job's last refresh, so your edits cannot be told "
                "from old values. It is left as it is. Move it away, and run the command again."
            )

    def revisions(self, journal: Journal, origins: Origins) -> Iterator[Revision]:
        """Each changed value that its field can hold. It is then no longer an edit of the file's."""
        keys = [key for key, slots in self._sql.execute("SELECT key, slots FROM latest") if self._has_edits(slots)]
        for entry in filter(None, map(journal.get, keys)):
            rows = dict[int, Row]()
            for (place, field), edits in self._edits_of(entry).items():
                # The lines that list one source share its values, so they can differ only in the file.
                if [edit.text for edit in edits] != [edits[0].text] * (len(entry.inputs) or 1):
                    continue
                try:
                    value = value_of(field, edits[0].text, self._habits)
                except UsageError as error:
                    log.warning("%s: %s That cell is kept in the CSV alone.", entry.rows[place].source, error)
                    continue
                if value != (row := rows.get(place, entry.rows[place])).value(field.name):
                    origin = origins.of(entry, place, field.name)
                    rows[place] = corrected(row, field, value, origin.part if origin else None, "csv")
                    self.corrections += 1
                for edit in edits:
                    self._forget(edit)
            if rows:
                yield Revision(entry.key, rows, entry.inputs)

    def lines(self, journal: Journal) -> Iterator[list[Any]]:
        """In the job's order, with the user's own rows last. A column that they deleted comes back at the end."""
        yield from self._sheet.above
        yield [*self._sheet.header, *(inert(self._columns[n].name) for n in self._missing)]
        for entry in journal.entries():
            for slot, row in zip(self._latest(entry.key)[1], entry.joined(), strict=True):
                cells, verdicts, _ = self._saved(slot)
                self._sql.execute("DELETE FROM saved WHERE slot = ?", (slot,))
                if cells or not self._was_deleted(slot, row):
                    fresh = list(map(inert, cells_of(self._columns, row)))
                    yield self._merged(fresh, cells, verdicts)
                else:
                    self.edits["deleted rows"] += 1
        for text, verdicts in self._sql.execute("SELECT cells, verdicts FROM saved ORDER BY rowid"):
            cells = json.loads(text)
            own = [True] * len(cells) if verdicts is None else self._own_cells(cells, json.loads(verdicts))
            if any(own):  # An item that a listing no longer has stays only for the sake of its edits.
                self.edits["rows of your own"] += 1
                kept = [cell if is_own else inert(cell) for cell, is_own in zip(cells, own, strict=True)]
                yield self._widened(kept, [None] * len(self._missing))

    def _remember_revision(self, revision: Revision) -> None:
        """It counts as no newer than its row: a file can have the correction without having been written since."""
        rows, slots = self._latest(revision.revises)
        size = len(rows) // (len(revision.inputs) or 1)
        places = (start + place for start in range(0, len(rows), size) for place in revision.rows)
        for place, row in zip(places, revision.joined(), strict=True):
            rows[place] = row
            [(batch,)] = self._sql.execute("SELECT max(batch) FROM written WHERE slot = ?", (slots[place],))
            self._add_version(slots[place], row, batch)
        self._set_latest(revision.revises, rows, slots)

    def _set_latest(self, key: str, rows: list[Row], slots: list[int]) -> None:
        latest = (key, json.dumps([row.as_json() for row in rows]), json.dumps(slots))
        self._sql.execute("REPLACE INTO latest VALUES (?, ?, ?)", latest)

    def _add_version(self, slot: int, row: Row, batch: int) -> None:
        cells = self._as_written(row)
        values = (slot, cells[0], str(row.item or ""), json.dumps(cells), bool(row.data), batch)
        self._sql.execute("INSERT OR IGNORE INTO written VALUES (?, ?, ?, ?, ?, ?, 0)", values)

    def _as_written(self, row: Row) -> list[str]:
        return ["" if cell is None else str(inert(cell)) for cell in cells_of(self._columns, row)]

    def _has_edits(self, slots: str) -> bool:
        found = (self._saved(slot) for slot in json.loads(slots))
        return any(any(self._own_cells(cells, verdicts)) for cells, verdicts, _ in found)

    def _saved(self, slot: int) -> tuple[list[str], list[Verdict], list[str]]:
        """The file's row, how each cell compares with the version that it came from, and that version."""
        found = self._sql.execute("SELECT cells, verdicts, written FROM saved WHERE slot = ?", (slot,)).fetchone()
        cells, verdicts, written = map(json.loads, found or ["[]"] * 3)
        return cells, verdicts, written

    def _edits_of(self, entry: Entry) -> dict[tuple[int, Field], list[_Edit]]:
        """By row and field. Where the review has corrected a value since the file had it, the review's holds."""
        found = defaultdict[tuple[int, Field], list[_Edit]](list)
        for number, (slot, row) in enumerate(zip(self._latest(entry.key)[1], entry.joined(), strict=True)):
            cells, verdicts, written = self._saved(slot)
            for n, (column, is_own) in enumerate(zip(self._layout, self._own_cells(cells, verdicts), strict=False)):
                if not (is_own and row.data and column is not None and (field := self._columns[column].field)):
                    continue
                edit, newer = _Edit(slot, n, _as_typed(cells[n])), row.corrections.get(field.name)
                if (
                    newer
                    and newer.by == "review"
                    and newer.changes_it
                    and self._as_written(row)[column] != written[column]
                ):
                    log.warning(
                        "%s: your correction of `%s` replaces the CSV's `%s`.", row.source, field.name, cells[n]
                    )
                    self._forget(edit)
                elif not cells[n].startswith("="):  # A formula is no value.
                    found[number % len(entry.rows), field].append(edit)
        return found

    def _forget(self, edit: _Edit) -> None:
        verdicts = self._saved(edit.slot)[1]
        verdicts[edit.cell] = "same"
        self._sql.execute("UPDATE saved SET verdicts = ? WHERE slot = ?", (json.dumps(verdicts), edit.slot))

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
            is_closer = not best or self._distance(verdicts) < self._distance(best.verdicts)
            if is_closer and not self._is_of_another_time(cells, verdicts):
                best = _Version(slot, batch, verdicts, text)
                if "edited" not in verdicts:
                    break
        return best, is_known

    def _distance(self, verdicts: list[Verdict]) -> tuple[int, int]:
        """How many cells differ, and how many of those are not values, which a person is less likely to change."""
        edited = [
            n for n, verdict in zip(self._layout, verdicts, strict=False) if n is not None and verdict == "edited"
        ]
        return len(edited), sum(not self._columns[n].field for n in edited)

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
        day = moment(cell.strip(), self._habits) if kind == "date" else None
        return day[0].date().isoformat() if day and day[1] else cell

    @property
    def _habits(self) -> Habits:
        return Habits("", self._sheet.decimal_mark, self._date_order == "day first" if self._date_order else None)

    @property
    def _date_order(self) -> Verdict | None:
        return max(self._date_orders, key=self._date_orders.__getitem__, default=None)
