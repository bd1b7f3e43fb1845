"""A job's record on disk: a header, then a line for each finished source and each correction.

The output is made from it. Between refreshes it is only appended to, so whatever a crash cuts off is simply
done again.
"""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from leadrope.collect.rows import Row, now
from leadrope.collect.schema import Field, Form, form_of
from leadrope.errors import JobError
from leadrope.passwords import without_logins
from leadrope.system.disk import append_whole, replacing

VERSION = 5

_SYNC_SECONDS = 1

T = TypeVar("T")


@dataclass(frozen=True)
class Header:
    fields: list[list[Any]]
    many: bool
    task: str | None
    model: str | None
    """What to load it by. None if the job was given a loaded one, or an address with a secret."""
    weights: str
    started: str = field(default_factory=now)
    details: bool = False
    schema: dict[str, Any] | None = None
    """As it was last given, since its patterns and bounds may change. Jobs before version 5 lack it."""

    @property
    def identity(self) -> str:
        return hashlib.sha256(_line({"fields": self.fields, "started": self.started})).hexdigest()[:16]

    @property
    def names(self) -> list[str]:
        return [outline[0] for outline in self.fields]

    @property
    def form(self) -> Form:
        """Enough of it to read, correct and write the job's rows."""
        known = {one.name: one for one in form_of(self.schema).fields} if self.schema else {}
        fields = tuple(known.get(outline[0]) or Field.from_outline(outline) for outline in self.fields)
        return Form(fields, self.many, self.schema or {}, self.details)

    def line(self) -> bytes:
        return _line({"leadrope_job": VERSION, **asdict(self)})


@dataclass(frozen=True)
class Entry:
    key: str
    position: int
    """Its place among the job's sources."""
    rows: list[Row]
    inputs: list[dict[str, str]] = field(default_factory=list)
    links: dict[str, list[str]] = field(default_factory=dict)
    """Those of each kind that was looked for: `links`, `next`, `pages`, `sitemaps`; and any `redirect`."""
    retry: bool = False
    """Whether it failed for a reason that may pass."""
    place: str = ""
    """A file's path from the job's folder. With its `digest`, this finds it again after a move."""
    digest: str = ""
    was: str = ""
    """The key that it had before it moved."""
    pages: dict[str, str] = field(default_factory=dict)
    """The names of its `Copies`: of each item's own page by its address, and of itself by no address."""
    failure: str = ""
    """Why the last visit failed, if its rows are kept from an earlier one."""

    def joined(self) -> list[Row]:
        """Its rows, once for each different line that listed it."""
        return _joined(self.rows, self.inputs)


@dataclass(frozen=True)
class Revision:
    """Some of an entry's rows, with a correction made or taken back."""

    revises: str
    rows: dict[int, Row]
    """By their places in the entry."""
    inputs: list[dict[str, str]]

    def joined(self) -> list[Row]:
        return _joined(list(self.rows.values()), self.inputs)


@dataclass(frozen=True)
class Event:
    event: Literal["wrote", "refresh", "finished", "left"]
    digest: str = ""
    count: int | None = None


JournalLine = Entry | Revision | Event

_ADAPTERS: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (Header, Entry, Revision, Event)}


def journal_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.job")


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_finished = self.is_refreshing = False
        self.digests: set[str] = set()
        """Of each version of the output that was written whole."""
        self.written = ""
        """The last of those, unless a row has changed since."""
        self.revisions = 0
        """How many it holds."""
        self.left = 0
        """How many of the sources that the job knows of it has yet to visit."""
        # On disk, like the queue, so that memory does not grow with the job.
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.execute(
            "CREATE TABLE entries (key TEXT PRIMARY KEY, position INT, offset INT, stale INT, revisions TEXT)"
        )
        self._file = path.open("rb")
        self._synced = time.monotonic()
        try:
            self.header = self._read_header()
            self._end = self._replay()
        except BaseException:
            self.close()
            raise

    @classmethod
    def create(cls, path: Path, header: Header) -> Self:
        with replacing(path) as draft:
            draft.write_bytes(header.line())
        return cls(path)

    def get(self, key: str) -> Entry | None:
        found = self._index.execute("SELECT offset, revisions FROM entries WHERE key = ?", (key,)).fetchone()
        if not found:
            return None
        with self.path.open("rb") as file:
            return self._entry_at(file, *found)

    def is_done(self, key: str) -> bool:
        """Whether it has been visited, and during a refresh visited again."""
        return bool(self._index.execute("SELECT 1 FROM entries WHERE key = ? AND NOT stale", (key,)).fetchone())

    def is_stale(self, key: str) -> bool:
        """Whether it is from before the refresh that is under way."""
        return bool(self._index.execute("SELECT 1 FROM entries WHERE key = ? AND stale", (key,)).fetchone())

    def entries(self, *, as_finished: bool = False) -> Iterator[Entry]:
        """The newest for each source, in the order of the sources."""
        order = "offset" if as_finished else "position, offset"
        with self.path.open("rb") as file:
            for found in self._index.execute(f"SELECT offset, revisions FROM entries ORDER BY {order}"):
                yield self._entry_at(file, *found)

    def history(self) -> Iterator[JournalLine]:
        """Every line in its order, with the entries that newer ones have replaced."""
        with self.path.open("rb") as file:
            file.readline()
            yield from filter(None, map(self._record, file))

    def add(self, entry: Entry) -> None:
        self._append(entry)

    def revise(self, revisions: Iterable[Revision]) -> None:
        """They are on the disk when this returns: unlike a page, a person's work cannot be done again."""
        end = self._end
        for revision in revisions:
            self._append(revision)
        if self._end != end:
            os.fsync(self._file.fileno())

    def note(self, event: Literal["wrote", "refresh", "finished"], digest: str = "") -> None:
        self._append(Event(event, digest))

    def note_left(self, count: int) -> None:
        """Each source that is visited counts it down, so it is right after a kill too."""
        if count != self.left:
            self._append(Event("left", count=count))

    def begin_refresh(self) -> Self:
        """A journal with only the newest entries, all stale, in place of this one."""
        entries = self.entries(as_finished=True)
        writes = (Event("wrote", digest) for digest in self.digests)
        return self._replaced_by(map(_line_of, chain[JournalLine](entries, writes, [Event("refresh")])))

    def migrated(self) -> Self:
        """Older versions lack only fields that have defaults, but the first kept the passwords in addresses."""
        if self._version == VERSION:
            return self
        return self._replaced_by(without_logins(_line_of(one).decode()).encode() for one in self.history())

    def with_schema(self, schema: dict[str, Any]) -> Self:
        if schema == self.header.schema:
            return self
        self.header = replace(self.header, schema=schema)
        return self._replaced_by(map(_line_of, self.history()))

    def close(self) -> None:
        self._file.close()
        self._index.close()

    def _replaced_by(self, lines: Iterable[bytes]) -> Self:
        with replacing(self.path) as draft, draft.open("wb") as file:
            file.writelines(chain([self.header.line()], lines))
            self.close()
        return type(self)(self.path)

    def _append(self, record: JournalLine) -> None:
        line = _line_of(record)
        if not self._file.writable():
            self._file.close()
            self._file = self.path.open("r+b", buffering=0)  # type: ignore[assignment]
            self._file.truncate(self._end)  # A line that a crash cut off.
        if self._file.seek(0, os.SEEK_END) != self._end:
            raise JobError(f"Another job is writing to `{self.path}`. Stop one of the two, and run the other again.")
        append_whole(self._file, line)
        offset, self._end = self._end, self._end + len(line)
        self._apply(record, offset)
        if isinstance(record, Event) or time.monotonic() - self._synced > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def _read_header(self) -> Header:
        data = _parsed(self._file.readline())
        if not isinstance(version := data.pop("leadrope_job", None), int):
            raise JobError(
                f"`{self.path}` is not the record of a leadrope job, and is left as it is. Name another output."
            )
        if version > VERSION:
            raise JobError(f"`{self.path}` was written by a newer leadrope. Upgrade to resume it.")
        self._version = version
        header = self._checked(Header, data)
        return (
            header if not header.model or without_logins(header.model) == header.model else replace(header, model=None)
        )

    def _replay(self) -> int:
        offset = self._file.tell()
        for line in self._file:
            if not line.endswith(b"\n"):
                break
            self._apply(self._record(line), offset)
            offset += len(line)
        return offset

    def _apply(self, record: JournalLine | None, offset: int) -> None:
        if isinstance(record, Entry | Revision):
            self.written = ""
        match record:
            case Entry(key=key, was=was) if was:
                self._index.execute(
                    "UPDATE OR REPLACE entries SET key = ?, offset = ?, revisions = '' WHERE key = ?",
                    (key, offset, was),
                )
            case Entry(key, position):
                self.left -= bool(self.left) and not self.is_done(key)
                self._index.execute("REPLACE INTO entries VALUES (?, ?, ?, 0, '')", (key, position, offset))
                self.is_finished = False
            case Revision(key):
                self.revisions += 1
                self._index.execute("UPDATE entries SET revisions = revisions || ? WHERE key = ?", (f" {offset}", key))
            case Event("left", count=int(count)):
                self.left = count
            case Event("refresh"):
                self._index.execute("UPDATE entries SET stale = 1")
                self.is_finished, self.is_refreshing, self.written = False, True, ""
            case Event("finished"):
                self.is_finished, self.is_refreshing = True, False
            case Event("wrote", digest):
                self.digests.add(digest)
                self.written = digest

    def _entry_at(self, file: BinaryIO, offset: int, revisions: str) -> Entry:
        def read(kind: type[T], offset: int) -> T:
            file.seek(offset)
            return self._checked(kind, json.loads(file.readline()))

        entry, revised = read(Entry, offset), dict[int, Row]()
        for later in map(int, revisions.split()):
            revised |= read(Revision, later).rows
        if not (revised or entry.was):
            return entry
        return replace(entry, rows=[revised.get(place, row) for place, row in enumerate(entry.rows)], was="")

    def _record(self, line: bytes) -> JournalLine | None:
        if not (line.endswith(b"\n") and (data := _parsed(line))):
            return None
        if "revises" in data:
            return self._checked(Revision, data)
        return self._checked(Event, data) if "event" in data else self._checked(Entry, data)

    def _checked(self, kind: type[T], data: dict[str, Any]) -> T:
        try:
            record: T = _ADAPTERS[kind].validate_python(data, extra="forbid")
        except ValidationError as error:
            problem = error.errors()[0]
            raise JobError(
                f"`{self.path}` has been changed, and is left as it is. `{'.'.join(map(str, problem['loc']))}`: "
                f"{problem['msg']}, in the line that begins {json.dumps(data):.60}. Mend it, or name another output."
            ) from None
        return record


def _joined(rows: list[Row], inputs: list[dict[str, str]]) -> list[Row]:
    return [replace(row, input=columns) for columns in inputs for row in rows] if inputs else rows


def _line_of(record: JournalLine) -> bytes:
    return _line({key: value for key, value in vars(record).items() if value not in ("", None, {})})


def _line(data: dict[str, Any]) -> bytes:
    return json.dumps(data, default=Row.as_json).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty for a line that a power cut damaged."""
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(line), dict):
            return data
    return {}
