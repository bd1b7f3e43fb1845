"""A job's record on disk: a header, then a line for each finished source. The output is made from it.

Between refreshes it is only appended to, so whatever a crash cuts off is simply done again.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from leadrope.collect.rows import Row, now
from leadrope.disk import append_whole, replacing
from leadrope.errors import JobError

VERSION = 1

_SYNC_SECONDS = 1


@dataclass(frozen=True)
class Header:
    fields: list[Any]
    many: bool
    task: str | None
    model: str | None
    """What to load it by. None if the job was given a loaded one."""
    weights: str
    started: str = field(default_factory=now)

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

    def joined(self) -> list[Row]:
        """Its rows, once for each different line that listed it."""
        return [replace(row, input=columns) for columns in self.inputs or [{}] for row in self.rows]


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

    def every_entry(self) -> Iterator[Entry]:
        """Those that newer ones have replaced too."""
        with self.path.open("rb") as file:
            yield from (_entry(data) for line in file if "key" in (data := _parsed(line)))

    def add(self, entry: Entry) -> None:
        self._append(vars(entry) | {"rows": [row.as_json() for row in entry.rows]})

    def note(self, event: str, **details: str) -> None:
        self._append({"event": event, **details})

    def begin_refresh(self) -> Self:
        """A journal with only the newest entries, all stale, in place of this one."""
        with replacing(self.path) as draft:
            draft.write_bytes(self.header.line())
            fresh = type(self)(draft)
            try:
                for entry in self.entries(as_finished=True):
                    fresh.add(entry)
                for digest in self.digests:
                    fresh.note("wrote", digest=digest)
                fresh.note("refresh")
            finally:
                fresh.close()
            self.close()
        return type(self)(self.path)

    def close(self) -> None:
        self._file.close()
        self._index.close()

    def _append(self, data: dict[str, Any]) -> None:
        line = _line(data)
        if not self._file.writable():
            self._file.close()
            self._file = self.path.open("r+b", buffering=0)  # type: ignore[assignment]
            self._file.truncate(self._end)  # A line that a crash cut off.
        if self._file.seek(0, os.SEEK_END) != self._end:
            raise JobError(f"Another job is writing to `{self.path}`. Stop one of the two, and run the other again.")
        append_whole(self._file, line)
        offset, self._end = self._end, self._end + len(line)
        self._apply(data, offset)
        if "event" in data or time.monotonic() - self._synced > _SYNC_SECONDS:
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
        return Header(**data)

    def _replay(self) -> int:
        offset = self._file.tell()
        for line in self._file:
            if not line.endswith(b"\n"):
                break
            self._apply(_parsed(line), offset)
            offset += len(line)
        return offset

    def _apply(self, data: dict[str, Any], offset: int) -> None:
        match data:
            case {"key": key, "position": position}:
                self._index.execute("REPLACE INTO entries VALUES (?, ?, ?, 0)", (key, position, offset))
                self.is_finished = False
            case {"event": "refresh"}:
                self._index.execute("UPDATE entries SET stale = 1")
                self.is_finished, self.is_refreshing = False, True
            case {"event": "finished"}:
                self.is_finished, self.is_refreshing = True, False
            case {"event": "wrote", "digest": digest}:
                self.digests.add(digest)

    def _entry_at(self, offset: int) -> Entry:
        with self.path.open("rb") as file:
            file.seek(offset)
            return _entry(json.loads(file.readline()))


def _line(data: dict[str, Any]) -> bytes:
    return json.dumps(data).encode() + b"\n"


def _parsed(line: bytes) -> dict[str, Any]:
    """Empty for a line that a power cut damaged."""
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(line), dict):
            return data
    return {}


def _entry(data: dict[str, Any]) -> Entry:
    return replace(Entry(**data), rows=[Row.from_json(row) for row in data["rows"]])
