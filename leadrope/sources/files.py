"""Keeps the index in step with the user's folders, which are only ever read."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm.auto import tqdm

from leadrope.errors import SourceError
from leadrope.sources.archives import Archive
from leadrope.sources.document import Document
from leadrope.sources.index import Entry, Index, Label, Shelf
from leadrope.sources.readers import READERS

log = logging.getLogger("leadrope")

ARCHIVE = ".zim"
_KINDS = ", ".join([*READERS, ARCHIVE])


class Library:
    """Some folders and files. `refresh` makes `shelf` and `archives` what is in them now."""

    def __init__(self, paths: Sequence[Path]) -> None:
        for path in paths:
            if not path.exists():
                raise SourceError(f"There is no folder or file `{path}`.")
            if not path.is_dir() and path.suffix.lower() not in (*READERS, ARCHIVE):
                raise SourceError(f"`{path}` is not a kind of file that can be read. These are: {_KINDS}.")
        self._roots = {path.resolve(): path for path in paths}
        self._index = Index(on_disk=True)
        self._lock = threading.Lock()
        self._said: set[str] = set()
        self.shelf = Shelf(self._index, {})
        self.archives: dict[str, Archive] = {}
        problems = self.refresh()
        if not self.shelf.labels and not self.archives:
            kinds = f"`{paths[0]}` holds no file that can be read. These are: {_KINDS}."
            raise SourceError(problems[0] if len(problems) == 1 else kinds)

    def refresh(self) -> list[str]:
        """Index what is new or changed, and forget what is gone. Gives the files that cannot be read, and why."""
        with self._lock:
            labels, archives, problems = dict[int, Label](), dict[str, Archive](), list[str]()
            for root, given in self._roots.items():
                known = self._index.entries(os.fsencode(root))
                for file, relative in tqdm(list(self._files(root)), "Indexing", unit=" files", delay=2, leave=False):
                    source = _printable(
                        given.as_posix() if file.path == str(root) else f"{given.as_posix()}/{relative}"
                    )
                    name = _printable(relative) if len(self._roots) == 1 else source
                    if relative.lower().endswith(ARCHIVE):
                        problem = self._open_archive(file, source, archives)
                    else:
                        entry = self._entry(file, known.pop(os.fsencode(file.path), None))
                        if not (problem := entry.problem):
                            labels.setdefault(entry.id, Label(source, name))
                    if problem:
                        problems.append(f"`{source}` cannot be read: {problem}.")
                for origin, entry in known.items():
                    if not os.path.lexists(origin):  # Others, such as hidden ones, were named by another run.
                        self._index.remove(entry)
            self.shelf, self.archives = Shelf(self._index, labels), archives
            for problem in problems if labels or archives or len(problems) > 1 else ():
                self._say(f"Skipped: {problem}")
            return problems

    def _open_archive(self, file: os.DirEntry[str], source: str, archives: dict[str, Archive]) -> str:
        try:
            archives[source] = self.archives.get(source) or Archive(Path(file), source)
        except SourceError as error:
            return str(error)
        return ""

    def _entry(self, file: os.DirEntry[str], known: Entry | None) -> Entry:
        try:
            status = file.stat()
            # The time of the last change, unlike that of the last write, cannot be set back by a copy.
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if known and known.stamp == stamp:
                return known
            path = Path(file)
            reader = READERS[path.suffix.lower()]
            if status.st_size > reader.max_bytes:
                raise SourceError(f"it is over {reader.max_bytes // 10**6} MB. Split it")
            document, problem = Document(reader.read(path.read_bytes()), path.stem), ""
        except OSError as error:  # It may pass, so the file is tried again next time.
            document, stamp, problem = Document(), "", error.strerror or str(error)
        except SourceError as error:
            document, problem = Document(), str(error)
        return self._index.put(os.fsencode(file.path), document, stamp, problem)

    def _files(self, root: Path) -> Iterator[tuple[os.DirEntry[str], str]]:
        """Each file, and its path within the root. Hidden files, and links that lead out, are not documents."""
        if root.is_file():
            yield from ((file, file.name) for file in self._listing(root.parent) if file.name == root.name)
            return
        folders, other_kinds = [(root, "")], Counter[str]()
        while folders:
            folder, prefix = folders.pop()
            for file in self._listing(folder):
                suffix = "." + file.name.rpartition(".")[2].lower()
                # What a link inside the folder leads to is read under its own name, unless that is hidden.
                if file.name.startswith((".", "~$")) or file.is_symlink() or _is_hidden_on_windows(file):
                    continue
                if file.is_dir():
                    folders.append((Path(file), f"{prefix}{file.name}/"))
                elif file.is_file() and (suffix in READERS or suffix == ARCHIVE):
                    yield file, prefix + file.name
                else:
                    other_kinds[suffix if "." in file.name else "no extension"] += 1
        if other_kinds:
            counts = ", ".join(f"{count} {kind}" for kind, count in other_kinds.most_common(6))
            self._say(f"Skipped files of other kinds: {_printable(counts)}{', …' * (len(other_kinds) > 6)}.")

    def _listing(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            return sorted(os.scandir(folder), key=lambda file: file.name)
        except OSError as error:
            self._say(f"Skipped: `{folder}` cannot be read: {error.strerror}.")
            return []

    def _say(self, notice: str) -> None:
        if notice not in self._said:
            self._said.add(notice)
            log.warning("%s", notice)


def _is_hidden_on_windows(file: os.DirEntry[str]) -> bool:
    hidden, junction = 0x2, 0xA0000003
    status = file.stat(follow_symlinks=False) if os.name == "nt" else None
    return bool(getattr(status, "st_file_attributes", 0) & hidden) or getattr(status, "st_reparse_tag", 0) == junction


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
