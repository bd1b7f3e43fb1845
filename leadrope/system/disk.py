"""Writes files so that a crash leaves either the old one or the new."""

import hashlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from leadrope.errors import JobError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the file's place once it is whole."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.unlink(missing_ok=True)
        draft.touch()
        with suppress(OSError):  # There may be no old file, or a drive that keeps no modes.
            shutil.copymode(path, draft)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def alone_on(output: Path) -> Iterator[None]:
    """The lock is on the local disk, since a mounted drive may have none. It ends with the process."""
    name = hashlib.sha256(os.fsencode(output)).hexdigest()[:24]
    lock = FileLock(path := Path(tempfile.gettempdir(), f"leadrope-{name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise JobError(f"Another job or a review is using `{output}`. Wait for it, or stop it first.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses. Elsewhere it must go first, or another process may have locked it.
            path.unlink()
        lock.release()


def append_whole(file: BinaryIO, data: bytes) -> None:
    """To an unbuffered file. A full disk or Ctrl-C leaves none of the data, rather than a part."""
    end = file.seek(0, os.SEEK_END)
    try:
        while data:
            data = data[file.write(data) :]
    except BaseException:
        file.truncate(end)
        raise


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def as_job_error(path: Path) -> Iterator[None]:
    """Turns a failure to write into a `JobError`, which names `path` unless the system names another file."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        file, reason = (
            getattr(error, "filename2", None) or getattr(error, "filename", None),
            getattr(error, "strerror", None),
        )
        raise JobError(
            f"Cannot write `{file or path}`: {reason or error}. Your work so far is kept: mend that, and try again."
        ) from None
