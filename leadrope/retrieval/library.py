"""Keeps the index in step with the user's folders, which are only ever read."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tqdm.auto import tqdm

from leadrope.errors import SourceError
from leadrope.messages import Passage
from leadrope.retrieval.archives import Archive
from leadrope.retrieval.corpus import Corpus, DocumentName, files_of
from leadrope.retrieval.index import Index, IndexedFile
from leadrope.retrieval.paragraphs import Paragraph
from leadrope.sources import ocr
from leadrope.sources.document import Document, Unreadable
from leadrope.sources.folders import files_in, stamp_of
from leadrope.sources.isolation import ParserCrashed
from leadrope.sources.readers import READERS, kind_of, read_file, unread

log = logging.getLogger("leadrope")

ARCHIVE = ".zim"
KINDS = ", ".join([*READERS, ARCHIVE])
# Part of each stamp. Raise it when the readers change, and every file is read again.
_READERS_EDITION = 6
_WITHOUT_OCR = " without OCR"
_NAMED_PROBLEMS = 20


class _File(NamedTuple):
    path: str
    relative: str
    """Its path within the folder that was named."""
    stamp: str


def is_document(name: str) -> bool:
    return kind_of(name) in READERS or name.lower().endswith(ARCHIVE)


def check_paths(paths: Sequence[Path], is_wanted: Callable[[str], bool] = is_document) -> None:
    for path in paths:
        if not path.exists():
            raise SourceError(f"There is no folder or file `{path}`.")
        if not path.is_dir() and not is_wanted(path.name):
            raise SourceError(f"`{path}` is not a kind of file that can be read. These are: {KINDS}.")


class Library:
    """Some folders and files. `refresh` makes `corpus` and `archives` what is in them now.

    Unless they are `named`, the files' names take no part in a search.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        is_wanted: Callable[[str], bool] = is_document,
        read: Callable[[Path], Document] = read_file,
        *,
        named: bool = True,
    ) -> None:
        check_paths(paths, is_wanted)
        self._roots = {path.resolve(): path for path in paths}
        self._is_wanted, self._read, self._named = is_wanted, read, named
        self._index = Index(on_disk=True)
        self._lock = threading.Lock()
        self._warned: set[str] = set()
        self._listed: dict[Path, list[_File]] = {}
        self.problems: dict[str, str] = {}
        """Why a file was not read, or not all of it, by its source."""
        self.skipped: list[str] = []
        """What the folders have beside the files that are read, in words."""
        self.corpus = Corpus(self._index, {})
        self.archives: list[Archive] = []
        # In any folder: one that was deleted whole will never be named again.
        self._index.remove([entry for origin, entry in self._index.entries().items() if not os.path.lexists(origin)])
        self.refresh()

    def refresh(self) -> None:
        """Index what is new or changed, forget what is gone, and name what cannot be read."""
        with self._lock:
            skipped: list[str] = []
            listed = {root: list(self._files(root, skipped.append)) for root in self._roots}
            self.skipped = skipped
            for notice in skipped:
                self._warn_once(notice)
            if listed == self._listed:
                return
            labels, archives, problems = dict[int, DocumentName](), list[Archive](), dict[str, str]()
            for root, files in listed.items():
                known = self._unchanged(root, files)
                for file in tqdm(files, "Indexing", unit=" files", delay=2, leave=False, disable=None):
                    label = self._label(root, file)
                    try:
                        if file.path.lower().endswith(ARCHIVE):
                            archives.append(Archive(Path(file.path), label.source))
                            continue
                        entry = known.get(os.fsencode(file.path)) or self._indexed(file)
                        if entry.problem and not entry.has_text:
                            raise Unreadable(entry.problem)
                        labels.setdefault(entry.id, label)
                        if entry.problem:
                            problems[label.source] = f"`{label.source}` is read in part: {entry.problem}."
                    except Unreadable as error:
                        problems[label.source] = f"`{label.source}` cannot be read: {error}."
            self.corpus, self.archives = Corpus(self._index, labels), archives
            self._listed, self.problems = listed, problems
            if labels or archives or len(problems) > 1:  # A lone problem becomes the caller's error.
                for problem in list(problems.values())[:_NAMED_PROBLEMS]:
                    self._warn_once(problem)
            if len(problems) > _NAMED_PROBLEMS:
                self._warn_once(f"{len(problems) - _NAMED_PROBLEMS:,} more files cannot be read in full.")

    def paragraphs_of(self, source: str) -> list[Paragraph]:
        """Of a file, or of one part of it."""
        return [one for one in self.corpus.from_sources(files_of(source)).read() if one.source == source]

    def outdated(self, passages: Sequence[Passage]) -> list[Passage]:
        """Those that their files no longer have."""
        self.refresh()
        paragraphs_of = cache(self.paragraphs_of)
        archives = tuple(f"{archive.source}#" for archive in self.archives)

        def stands(passage: Passage) -> bool:
            return any(one.has(passage.text, passage.start) for one in paragraphs_of(passage.source))

        return [passage for passage in passages if not (passage.source.startswith(archives) or stands(passage))]

    def _unchanged(self, root: Path, files: list[_File]) -> dict[bytes, IndexedFile]:
        """The entries that are up to date. Those of files that have changed or gone are wiped from the index."""
        stamps = {os.fsencode(file.path): file.stamp for file in files}
        known, excused = self._index.entries(os.fsencode(root)), _WITHOUT_OCR if ocr.advice() else ""
        # One that exists and is not listed, such as a hidden file, was named by another run.
        outdated = [
            origin
            for origin, entry in known.items()
            if (
                stamps[origin] != entry.stamp.removesuffix(excused) if origin in stamps else not os.path.lexists(origin)
            )
        ]
        self._index.remove([known.pop(origin) for origin in outdated])
        return known

    def _label(self, root: Path, file: _File) -> DocumentName:
        given = self._roots[root]
        source = _printable((given if file.path == str(root) else given / file.relative).as_posix())
        name = _printable(file.relative) if len(self._roots) == 1 else source
        return DocumentName(source, name if self._named else "")

    def _indexed(self, file: _File) -> IndexedFile:
        document, stamp = Document(), file.stamp
        try:
            document = self._read(Path(file.path))
            problem = unread(document.parts)
        except (OSError, ParserCrashed) as error:  # It may pass, so the file is tried again by the next run.
            stamp, problem = "retry", getattr(error, "strerror", None) or str(error)
        except Unreadable as error:
            problem = str(error)
        if (advice := ocr.advice()) and advice in problem:
            stamp += _WITHOUT_OCR
        return self._index.put(os.fsencode(file.path), document, stamp, problem)

    def _files(self, root: Path, skip: Callable[[str], None]) -> Iterator[_File]:
        found = [(root, root.name)] if root.is_file() else files_in(root, self._is_wanted, skip)
        return (_File(os.fspath(file), relative, f"{_READERS_EDITION} {stamp_of(file)}") for file, relative in found)

    def _warn_once(self, notice: str) -> None:
        if notice not in self._warned:
            self._warned.add(notice)
            log.warning("%s", notice)


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
