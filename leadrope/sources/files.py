"""Reads the text and Markdown files under a path."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from leadrope.errors import SourceError
from leadrope.messages import Passage

log = logging.getLogger("leadrope")

SUFFIXES = (".md", ".markdown", ".txt", ".text", ".rst")
MAX_FILE_BYTES = 20_000_000


def read_documents(path: Path) -> list[Passage]:
    """One passage for each file. A file in a folder that cannot be read is named and skipped."""
    if not path.exists():
        raise SourceError(f"There is no folder or file `{path}`.")
    if not path.is_dir():
        if path.suffix.lower() not in SUFFIXES:
            raise SourceError(f"`{path}` is not a kind of file that can be read. These are: {', '.join(SUFFIXES)}.")
        return [_read(path)]
    documents = []
    for file in _files(path):
        try:
            documents.append(_read(file))
        except SourceError as error:
            log.warning("Skipped: %s", error)
    if not documents:
        raise SourceError(f"`{path}` holds no file that can be read. These are: {', '.join(SUFFIXES)}.")
    return documents


def _files(folder: Path) -> Iterator[Path]:
    """Hidden files, and links that lead out of the folder, are not the user's documents."""
    inside, other_kinds = folder.resolve(), []
    for parent, folders, names in os.walk(folder, onerror=lambda error: log.warning("Skipped: %s", error)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.suffix.lower() not in SUFFIXES:
                other_kinds.append(file.name)
            elif file.is_file() and file.resolve().is_relative_to(inside):
                yield file
    if other_kinds:
        log.warning("Skipped %d files that are not text or Markdown, such as `%s`.", len(other_kinds), other_kinds[0])


def _read(file: Path) -> Passage:
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise SourceError(f"`{file}` is over {MAX_FILE_BYTES // 10**6} MB. Split it.")
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SourceError(f"`{file}` is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise SourceError(f"`{file}` cannot be read: {error.strerror}.") from None
    return Passage(file.as_posix(), text)
