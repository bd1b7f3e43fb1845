"""Keeps the index in step with the user's folders, which are only ever read."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tqdm.auto import tqdm

from leadrope.errors import SourceError
from leadrope.sources.archives import Archive
from leadrope.sources.document import Document, Unreadable
from leadrope.sources.folders import files_in
from leadrope.sources.index import Entry, Index, Label, Shelf
from leadrope.sources.readers import READERS, kind_of, read_file

log = logging.getLogger("leadrope")

ARCHIVE = ".zim"
_KINDS = ", ".join([*READERS, ARCHIVE])


class _File(NamedTuple):
    path: str
    relative: str
    """Its path within the folder that was named."""
    stamp: str
    """Changes whenever the file does."""


class Library:
    """Some folders and files. `refresh` makes `shelf` and `archives` what is in them now."""

    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if not path.exists():
                raise SourceError(f"There is no folder or file `{path}`.")
            if not path.is_dir() and not _is_readable(path.name):
                raise SourceError(f"`{path}` is not a kind of file that can be read. These are: {_KINDS}.")
        self._roots = {path.resolve(): path for path in paths}
        self._index = Index(on_disk=True)
        self._lock = threading.Lock()
        self._said: set[str] = set()
        self._listed: dict[Path, list[_File]] = {}
        self._problems: list[str] = []
        self.shelf = Shelf(self._index, {})
        self.archives: list[Archive] = []
        self.refresh()
        if not self.shelf.labels and not self.archives:
            kinds = f"`{paths[0]}` holds no file that can be read. These are: {_KINDS}."
            raise SourceError(self._problems[0] if len(self._problems) == 1 else kinds)

    def refresh(self) -> None:
        """Index what is new or changed, forget what is gone, and name what cannot be read."""
        with self._lock:
            listed = {root: list(self._files(root)) for root in self._roots}
            if listed == self._listed:
                return
            labels, archives, problems = dict[int, Label](), list[Archive](), list[str]()
            for root, files in listed.items():
                known = self._index.entries(os.fsencode(root))
                for file in tqdm(files, "Indexing", unit=" files", delay=2, leave=False, disable=None):
                    label = self._label(root, file)
                    try:
                        if file.path.lower().endswith(ARCHIVE):
                            archives.append(Archive(Path(file.path), label.source))
                        else:
                            labels.setdefault(self._indexed(file, known.pop(os.fsencode(file.path), None)), label)
                    except Unreadable as error:
                        problems.append(f"`{label.source}` cannot be read: {error}.")
                for origin, entry in known.items():
                    if not os.path.lexists(origin):  # Others, such as hidden ones, were named by another run.
                        self._index.remove(entry)
            self.shelf, self.archives = Shelf(self._index, labels), archives
            self._listed, self._problems = listed, problems
            for problem in problems if labels or archives or len(problems) > 1 else ():
                self._say(f"Skipped: {problem}")

    def _label(self, root: Path, file: _File) -> Label:
        given = self._roots[root]
        source = _printable((given if file.path == str(root) else given / file.relative).as_posix())
        return Label(source, _printable(file.relative) if len(self._roots) == 1 else source)

    def _indexed(self, file: _File, entry: Entry | None) -> int:
        """The file's number in the index. Raises `Unreadable` with the reason, which the index remembers."""
        if entry is None or entry.stamp != file.stamp:
            document, stamp, problem = Document(), file.stamp, ""
            try:
                document = Document(read_file(Path(file.path)), Path(file.path.removesuffix(".gz")).stem)
            except OSError as error:  # It may pass, so the file is tried again by the next run.
                stamp, problem = "retry", error.strerror or str(error)
            except Unreadable as error:
                problem = str(error)
            entry = self._index.put(os.fsencode(file.path), document, stamp, problem)
        if entry.problem:
            raise Unreadable(entry.problem)
        return entry.id

    def _files(self, root: Path) -> Iterator[_File]:
        if root.is_file():
            yield _stamped(root, root.name)
            return
        other_kinds = Counter[str]()
        for file, relative in files_in(root, self._say):
            if _is_readable(file.name):
                yield _stamped(file, relative)
            else:
                other_kinds[kind_of(file.name) or "no extension"] += 1
        if other_kinds:
            counts = ", ".join(f"{count} {kind}" for kind, count in other_kinds.most_common(6))
            self._say(f"Skipped files of other kinds: {_printable(counts)}{', …' * (len(other_kinds) > 6)}.")

    def _say(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            log.warning("%s", notice)


def _stamped(file: os.DirEntry[str] | Path, relative: str) -> _File:
    try:
        status = file.stat()
    except OSError:  # Reading it will say why.
        return _File(os.fspath(file), relative, "")
    # The time of the last change, unlike that of the last write, cannot be set back by a copy. Windows has none.
    return _File(os.fspath(file), relative, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _is_readable(name: str) -> bool:
    return kind_of(name) in READERS or name.lower().endswith(ARCHIVE)


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
