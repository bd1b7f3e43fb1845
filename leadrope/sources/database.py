"""The SQLite files in leadrope's cache. They hold the user's text, so only their owner can read them."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from leadrope.errors import SourceError
from leadrope.models.store import cache_folder

_BUSY_SECONDS = 60


def folder() -> Path:
    return cache_folder() / "sources"


class Database:
    """A file in the cache, or without a name a database in memory. Threads and processes may share it."""

    def __init__(self, name: str | None, schema: str, version: int) -> None:
        self._path = folder() / name if name else None
        self._lock = threading.Lock()
        with self._explained():
            if self._path is None:
                self._open(":memory:", schema, version)
                return
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # SQLite gives its journal the same mode.
            with FileLock(self._path.with_suffix(".lock"), mode=0o600):
                self._open(self._path, schema, version)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def _open(self, target: str | Path, schema: str, version: int) -> None:
        self._connection = connection = sqlite3.connect(target, timeout=_BUSY_SECONDS, check_same_thread=False)
        weakref.finalize(self, connection.close)
        [(found,)] = connection.execute("PRAGMA user_version")
        if found > version:
            raise SourceError(f"`{target}` was written by a newer leadrope. Upgrade, or run `leadrope clear`.")
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        if not found:
            connection.executescript(f"BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, PermissionError, FileExistsError, NotADirectoryError) as error:
            raise SourceError(
                f"Cannot use `{self._path}`: {error}. Make room, or set LEADROPE_CACHE to another folder."
            ) from None
        except sqlite3.DatabaseError as error:
            raise SourceError(f"`{self._path}` is damaged: {error}. Run `leadrope clear` to start afresh.") from None
