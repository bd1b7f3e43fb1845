"""Writes files so that a crash leaves either the old one or the new."""

import hashlib
import os
import shutil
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
    lock = FileLock(Path(tempfile.gettempdir(), f"leadrope-{name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise JobError(f"Another job is writing to `{output}`. Wait for it, or name another output.") from None
    try:
        yield
    finally:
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
