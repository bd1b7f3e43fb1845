"""A job's record on disk: a header, then a line for each finished source. The output is made from it.

Between refreshes it is only appended to, so whatever a crash cuts off is simply done again.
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
from typing import Any, Literal, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from leadrope.collect.rows import Row, now
from leadrope.errors import JobError
from leadrope.passwords import without_logins
from leadrope.system.disk import append_whole, replacing

VERSION = 3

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

    @property
    def identity(self) -> str:
        return hashlib.sha256(_line({"fields": self.fields, "started": self.started})).hexdigest()[:16]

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

    def joined(self) -> list[Row]:
        """Its rows, once for each different line that listed it."""
        return [replace(row, input=columns) for columns in self.inputs or [{}] for row in self.rows]


@dataclass(frozen=True)
class Event:
    event: Literal["wrote", "refresh", "finished"]
    digest: str = ""


_ADAPTERS: dict[type, TypeAdapter[Any]] = {kind: TypeAdapter(kind) for kind in (Header, Entry, Event)}


def journal_of(output: Path) -> Path:
    return output.with_name(f"{output.name}.job")


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_finished = self.is_refreshing = False
        self.digests: set[str] = set()
        """Of each version of the output that was written whole."""
        # On disk, like the queue, so that memory does not grow with the job.
        self._index = sqlite3.connect("", check_same_thread=False)
        self._index.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, position INT, offset INT, stale INT)")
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
        found = self._index.execute("SELECT offset FROM entries WHERE key = ?", (key,)).fetchone()
        return self._entry_at(found[0]) if found else None

    def is_stale(self, key: str) -> bool:
        """Whether it is from before the refresh that is under way."""
        return bool(self._index.execute("SELECT 1 FROM entries WHERE key = ? AND stale", (key,)).fetchone())

    def entries(self, *, as_finished: bool = False) -> Iterator[Entry]:
        """The newest for each source, in the order of the sources."""
        order = "offset" if as_finished else "position, offset"
        for (offset,) in self._index.execute(f"SELECT offset FROM entries ORDER BY {order}"):
            yield self._entry_at(offset)

    def history(self) -> Iterator[Entry | Event]:
        """Every line in its order, with the entries that newer ones have replaced."""
        with self.path.open("rb") as file:
            file.readline()
            yield from filter(None, map(self._record, file))

    def add(self, entry: Entry) -> None:
        self._append(entry)

    def note(self, event: Literal["wrote", "refresh", "finished"], digest: str = "") -> None:
        self._append(Event(event, digest))

    def begin_refresh(self) -> Self:
        """A journal with only the newest entries, all stale, in place of this one."""
        entries = self.entries(as_finished=True)
        writes = (Event("wrote", digest) for digest in self.digests)
        return self._replaced_by(map(_line_of, chain[Entry | Event](entries, writes, [Event("refresh")])))

    def migrated(self) -> Self:
        """Older versions lack only fields that have defaults, but the first kept the passwords in addresses."""
        if self._version == VERSION:
            return self
        return self._replaced_by(without_logins(_line_of(one).decode()).encode() for one in self.history())

    def close(self) -> None:
        self._file.close()
        self._index.close()

    def _replaced_by(self, lines: Iterable[bytes]) -> Self:
        with replacing(self.path) as draft, draft.open("wb") as file:
            file.writelines(chain([self.header.line()], lines))
            self.close()
        return type(self)(self.path)

    def _append(self, record: Entry | Event) -> None:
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

    def _apply(self, record: Entry | Event | None, offset: int) -> None:
        match record:
            case Entry(key=key, was=was) if was:
                self._index.execute(
                    "UPDATE OR REPLACE entries SET key = ?, offset = ? WHERE key = ?", (key, offset, was)
                )
            case Entry(key, position):
                self._index.execute("REPLACE INTO entries VALUES (?, ?, ?, 0)", (key, position, offset))
                self.is_finished = False
            case Event("refresh"):
                self._index.execute("UPDATE entries SET stale = 1")
                self.is_finished, self.is_refreshing = False, True
            case Event("finished"):
                self.is_finished, self.is_refreshing = True, False
            case Event("wrote", digest):
                self.digests.add(digest)

    def _entry_at(self, offset: int) -> Entry:
        with self.path.open("rb") as file:
            file.seek(offset)
            return replace(self._checked(Entry, json.loads(file.readline())), was="")

    def _record(self, line: bytes) -> Entry | Event | None:
        if not (line.endswith(b"\n") and (data := _parsed(line))):
            return None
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


def _line_of(record: Entry | Event) -> bytes:
    data = vars(record) | ({"rows": [row.as_json() for row in record.rows]} if isinstance(record, Entry) else {})
    return _line({key: value for key, value in data.items() if value != ""})


def _line(data: dict[str, Any]) -> bytes:
    return json.dumps(data).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty for a line that a power cut damaged."""
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(line), dict):
            return data
    return {}
