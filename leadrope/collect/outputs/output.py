"""The file that the user named. It is never replaced by one that lacks something that they put in it."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from leadrope.collect.journal import Entry, Event, Journal
from leadrope.collect.outputs.edits import write_with_edits
from leadrope.collect.outputs.tables import WRITERS, columns_of
from leadrope.collect.rows import Row
from leadrope.collect.schema import Form
from leadrope.errors import JobError, UsageError
from leadrope.passwords import without_logins
from leadrope.system.disk import append_whole, digest_of, replacing

_LINES = (".jsonl", ".ndjson")
_ROW_START = b'{"source": '


def output_at(path: Path, form: Form) -> "JobOutput":
    if (suffix := path.suffix.lower()) not in (*_LINES, *WRITERS):
        raise UsageError(f"The output's name must end in .jsonl, .csv, .sqlite or .parquet, and is `{path.name}`.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder `{path.parent}`.")
    if path.exists() and not path.is_file():
        raise UsageError(f"`{path}` is not a file. Name another output.")
    return LinesOutput(path, form) if suffix in _LINES else TableOutput(path, form)


def is_current(path: Path, journal: Journal) -> bool:
    """Whether the output is just as the job last wrote it, and no row has changed since."""
    return path.exists() and digest_of(path) == journal.written.removeprefix("edited ")


class LinesOutput:
    """JSON Lines, which grows as rows finish."""

    def __init__(self, path: Path, form: Form) -> None:
        self.path, self._form = path, form
        self._size: int | None = None

    def check(self, journal: Journal) -> None:
        if digest_of(self.path) in journal.digests:
            return
        with closing(sqlite3.connect("")) as known, self.path.open("rb") as file:
            known.execute("CREATE TABLE digests (digest BLOB PRIMARY KEY) WITHOUT ROWID")
            rows = (row for record in journal.history() if not isinstance(record, Event) for row in record.joined())
            digests = ((_digest(part),) for row in rows for part in (row.as_json(), _identity(row)))
            known.executemany("INSERT OR IGNORE INTO digests VALUES (?)", digests)

            def knows(data: object) -> bool:
                return bool(known.execute("SELECT 1 FROM digests WHERE digest = ?", (_digest(data),)).fetchone())

            names = {field.path[0] for field in self._form.fields}
            for number, written in enumerate(file, 1):
                line = written.strip(b"\0 \r\n")
                if not line or (not written.endswith(b"\n") and _ROW_START.startswith(line[: len(_ROW_START)])):
                    continue  # What a crash leaves.
                with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
                    row = Row.from_json(data := json.loads(line))
                    bare = json.loads(without_logins(line.decode()))  # As `Journal.migrated` has it.
                    # After a power cut, the output may be a few rows ahead of the journal.
                    is_ahead = not journal.is_finished and row.fetched_at >= journal.header.started
                    is_ahead &= row.data is None or set(row.data) == names
                    if knows(data) or knows(bare) or (is_ahead and not knows(_identity(row))):
                        continue
                raise _changed(self.path, f" at line {number}")

    def begin(self, journal: Journal) -> None:
        """Without the rows that are about to be collected again."""
        entries = journal.entries(as_finished=True)
        self._write(entry for entry in entries if not entry.retry and not journal.is_stale(entry.key))

    def add(self, entry: Entry) -> None:
        with self.path.open("ab", buffering=0) as file:
            end = file.tell()
            append_whole(file, b"".join(row.line() for row in entry.joined()))
            self._size = file.tell() if end == self._size else -1

    def end(self, journal: Journal) -> None:
        if self._size is not None and self.path.exists() and self.path.stat().st_size != self._size:
            self.check(journal)  # It was edited while the job ran.
        self._write(journal.entries(as_finished=True))
        if (digest := digest_of(self.path)) != journal.written:
            journal.note("wrote", digest)

    def _write(self, entries: Iterable[Entry]) -> None:
        with replacing(self.path) as draft, draft.open("wb") as file:
            file.writelines(row.line() for entry in entries for row in entry.joined())
        self._size = self.path.stat().st_size


class TableOutput:
    """A format that is written whole, when the job stops."""

    def __init__(self, path: Path, form: Form) -> None:
        self.path, self._form = path, form

    def check(self, journal: Journal) -> None:
        if self.path.suffix.lower() != ".csv" and self._foreign_digest(journal):
            raise _changed(self.path)

    def begin(self, journal: Journal) -> None:
        self.end(journal)  # So that a file that cannot be written is found out now.

    def add(self, entry: Entry) -> None:
        pass

    def end(self, journal: Journal) -> None:
        carried = dict.fromkeys(name for entry in journal.entries() for columns in entry.inputs for name in columns)
        rows = (row for entry in journal.entries() for row in entry.joined())
        columns = columns_of(self._form, carried)
        self.check(journal)
        with replacing(self.path) as draft:
            edited = self._foreign_digest(journal)
            has_edits = write_with_edits(self.path, draft, columns, journal) if edited else False
            if not has_edits:
                WRITERS[self.path.suffix.lower()](draft, columns, rows)
            if self._foreign_digest(journal) != edited:
                raise JobError(f"`{self.path}` was saved just now, and is left as it is. Run the command again.")
            # A file with edits is never taken for our own, so they are carried over each time.
            if (digest := "edited " * has_edits + digest_of(draft)) != journal.written:
                journal.note("wrote", digest)

    def _foreign_digest(self, journal: Journal) -> str | None:
        """That of the file, if it is not as the job wrote it."""
        digest = digest_of(self.path) if self.path.exists() and self.path.stat().st_size else None
        return None if digest in journal.digests else digest


JobOutput = LinesOutput | TableOutput


def _identity(row: Row) -> list[object]:
    return [row.source, row.fetched_at, row.item]


def _digest(data: object) -> bytes:
    return hashlib.sha256(json.dumps(data, sort_keys=True, ensure_ascii=False).encode(errors="replace")).digest()[:16]


def _changed(path: Path, place: str = "") -> JobError:
    return JobError(
        f"`{path}` has been changed{place} since the job wrote it, and is left as it is. Move it away and run the "
        "command again: an unfinished job then goes on, and a finished one without corrections starts afresh."
    )
