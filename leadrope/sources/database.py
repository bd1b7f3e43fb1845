"""The SQLite files in leadrope's cache. They hold the user's text, so only their owner can read them."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from leadrope.errors import SourceError
from leadrope.models.store import cache_folder

INDEX, WEB_CACHE = "index.sqlite", "web.sqlite"

MAX_TERMS = 64
_BUSY_SECONDS = 60


def folder() -> Path:
    return cache_folder() / "sources"


def own_files() -> list[Path]:
    """The databases and what SQLite keeps beside them, but no file of the user's that has one of their names."""
    databases = [file for name in (INDEX, WEB_CACHE) if (file := folder() / name).is_file() and not _is_foreign(file)]
    files = (file.with_name(file.name + ending) for file in databases for ending in ("", "-wal", "-shm"))
    return [file for file in files if file.is_file()]


def _is_foreign(file: Path) -> bool:
    """Each of ours has a full-text table `terms`, which `Database.purge` relies on too."""
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    except sqlite3.DatabaseError:  # Damaged, and `clear` is the cure.
        return False
    return bool(tables) and "terms_idx" not in tables


class Database:
    """A file in the cache, or without a name a database in memory. Threads and processes may share it."""

    def __init__(self, name: str | None, schema: str, migrations: Sequence[str] = ()) -> None:
        """`schema` is that of version 1, and each migration leads to the next."""
        steps = [schema, *migrations]
        self._path = folder() / name if name else None
        self._lock = threading.Lock()
        with self._explained():
            if self._path is None:
                self._open(":memory:", steps)
                return
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch(mode=0o600)  # SQLite gives its journal the same mode.
            with FileLock(self._path.with_suffix(".lock"), mode=0o600):
                if _is_foreign(self._path):
                    raise SourceError(f"`{self._path}` is not leadrope's. Set LEADROPE_CACHE to another folder.")
                self._open(self._path, steps)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    @contextmanager
    def purge(self) -> Iterator[sqlite3.Connection]:
        """A transaction whose deletions leave no trace in the file.

        `secure_delete` is not enough: FTS5 keeps a deleted row's words until it merges, and the log keeps old pages.
        """
        with self.transaction(write=True) as connection:
            before = connection.total_changes
            yield connection
            if connection.total_changes == before:
                return
            connection.execute("INSERT INTO terms (terms) VALUES ('optimize')")
        with self._lock, self._explained():
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _open(self, target: str | Path, steps: Sequence[str]) -> None:
        self._connection = connection = sqlite3.connect(target, timeout=_BUSY_SECONDS, check_same_thread=False)
        weakref.finalize(self, connection.close)
        [(found,)] = connection.execute("PRAGMA user_version")
        if found > len(steps):
            raise SourceError(f"`{target}` was written by a newer leadrope. Upgrade, or run `leadrope clear`.")
        connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        if found < len(steps):
            connection.executescript(f"BEGIN; {'; '.join(steps[found:])}; PRAGMA user_version = {len(steps)}; COMMIT")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise SourceError(
                f"Cannot use `{self._path}`: {reason}. Make room, or set LEADROPE_CACHE to another folder."
            ) from None
        except sqlite3.DatabaseError as error:
            raise SourceError(f"`{self._path}` is damaged: {error}. Run `leadrope clear` to start afresh.") from None


def any_of(terms: Sequence[str]) -> str:
    """A full-text query."""
    return " OR ".join(f'"{term}"' for term in terms[:MAX_TERMS])
