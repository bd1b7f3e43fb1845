"""A job that is open for review."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from leadrope.collect.corrections import corrected
from leadrope.collect.journal import Entry, Journal, Revision, journal_of
from leadrope.collect.origins import Origins
from leadrope.collect.outputs.output import is_current, output_at
from leadrope.collect.rows import Row
from leadrope.collect.schema import Field
from leadrope.collect.table.data import about, details, summary
from leadrope.collect.table.page import to_json
from leadrope.collect.typed import value_of
from leadrope.errors import JobError, UsageError
from leadrope.review.passages import in_its_page
from leadrope.system.disk import alone_on, as_job_error
from leadrope.text.locales import Habits


class Cell(NamedTuple):
    entry: Entry
    place: int
    field: Field

    @property
    def row(self) -> Row:
        return self.entry.rows[self.place]


class Review:
    """For one thread at a time. A row's id is the number of its source, and its place among that source's rows."""

    def __init__(self, output: Path, journal: Journal) -> None:
        self.journal, self.origins = journal, Origins(output, journal.header)
        self._form, self._names = journal.header.form, journal.header.names
        self.output = output_at(output, self._form)
        self.keys: list[str] = []
        self._summaries: list[str] = []  # Of each source's rows, in JSON, so that a reload is quick.
        self._write()
        self.reload()

    def table(self) -> str:
        rows = ",".join(filter(None, self._summaries))
        return f'{{"job":{to_json(about(self.output.path, self.journal))},"rows":[{rows}]}}'

    def cell(self, source: int, place: int, column: int) -> Cell:
        entry = self.journal.get(self.keys[source]) if source < len(self.keys) else None
        if not entry or place >= len(entry.rows) or column >= len(self._names):
            raise UsageError("The job has no such value. Reload the page.")
        return Cell(entry, place, self._form.fields[column])

    def details(self, cell: Cell) -> dict[str, Any]:
        origin = self.origins.of(cell.entry, cell.place, cell.field.name)
        passage = origin and in_its_page(origin, cell.row.evidence_of(cell.field.name).values())
        of_field = origin.rules.fields.get(cell.field.name) if origin and origin.rules else None
        return details(cell.row, self._names) | {"page": passage, "taught": bool(of_field and of_field.taught)}

    def correct(self, cell: Cell, text: str | None) -> dict[str, Any]:
        """Without a text, confirm the value. Gives the row as the table shows it, once it is on the disk."""
        if cell.row.data is None:
            raise UsageError("This source gave no values, so there is none to correct.")
        value = cell.row.value(cell.field.name) if text is None else value_of(cell.field, text, Habits())
        origin = self.origins.of(cell.entry, cell.place, cell.field.name)
        return self._revise(cell, corrected(cell.row, cell.field, value, origin.part if origin else None, "review"))

    def undo(self, cell: Cell) -> dict[str, Any]:
        return self._revise(cell, cell.row.uncorrected(cell.field.name))

    def write(self) -> bool:
        """Bring the output up to date. True if that changed the rows too, as a CSV that was edited does."""
        revisions = self.journal.revisions
        try:
            self._write()
        finally:  # The CSV's edits are stored first, so they stay even if the output cannot be written.
            if has_changed := self.journal.revisions != revisions:
                self.reload()
        return has_changed

    def reload(self) -> None:
        self.keys, self._summaries = [], []
        for number, entry in enumerate(self.journal.entries()):
            self.keys.append(entry.key)
            self._summaries.append(self._summary(number, entry))

    def _write(self) -> None:
        with as_job_error(path := self.output.path):
            if not is_current(path, self.journal):
                if path.exists():
                    self.output.check(self.journal)
                self.output.end(self.journal)

    def _revise(self, cell: Cell, row: Row) -> dict[str, Any]:
        entry, number = cell.entry, self.keys.index(cell.entry.key)
        if row != cell.row:
            with as_job_error(self.journal.path):
                self.journal.revise([Revision(entry.key, {cell.place: row}, entry.inputs)])
            entry.rows[cell.place] = row
            self._summaries[number] = self._summary(number, entry)
        return summary(entry, row, self._names)

    def _summary(self, number: int, entry: Entry) -> str:
        ids = cycle((number, place) for place in range(len(entry.rows)))  # The lines that list a source share them.
        return ",".join(to_json({"id": next(ids), **summary(entry, row, self._names)}) for row in entry.joined())


@contextmanager
def reviewing(output: Path) -> Iterator[Review]:
    """No `collect` can run on the job meanwhile. The output is written at the end."""
    if not (output.name and journal_of(output := output.resolve()).is_file()):
        raise JobError(f"There is no `{output.name}.job` beside `{output}`. Name the output of a `leadrope collect`.")
    with ExitStack() as stack:
        with as_job_error(output):
            stack.enter_context(alone_on(output))
            journal = stack.enter_context(closing(Journal(journal_of(output))))
            review = Review(output, stack.enter_context(closing(journal.migrated())))
        try:
            yield review
        finally:
            review.write()
