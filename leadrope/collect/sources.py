"""What a job reads: each address, file, sitemap, search or task that the user named."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import httpx

from leadrope.collect import copies, lists
from leadrope.errors import SourceError, UsageError
from leadrope.passwords import without_passwords
from leadrope.sources.folders import files_in
from leadrope.sources.readers import READERS, kind_of
from leadrope.sources.web.sitemaps import MAX_SITEMAP_BYTES, is_sitemap, read_sitemap
from leadrope.text.words import bare

log = logging.getLogger("leadrope")

DOCUMENTS = tuple(suffix for suffix, reader in READERS.items() if reader.is_page)

SourceKind = Literal["page", "item", "file", "sitemap", "search", "task", "mistake"]

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Search:
    """The pages that a search engine finds."""

    query: str


@dataclass(frozen=True)
class Sitemap:
    """The pages that a sitemap lists, for one whose address does not end in `.xml` or `.xml.gz`."""

    url: str


SourceLike = str | os.PathLike[str] | Search | Sitemap


@dataclass(frozen=True)
class Source:
    kind: SourceKind
    name: str
    """As the user wrote it. A job takes any password out."""
    inputs: list[dict[str, str]] = field(default_factory=list)
    """The other columns of each line that lists it."""
    depth: int = 0
    """How many links lead to it from a source that the user named."""
    hops: int = 0
    """How many next pages, or sitemaps within sitemaps."""
    problem: str = ""
    logins: list[str] = field(default_factory=list, repr=False)
    """Those of a task's addresses, as in `Context`."""

    @property
    def key(self) -> str:
        """Equal for two spellings of one source."""
        if self.kind == "file":
            return ascii(os.path.realpath(self.name))
        if self.kind in ("page", "sitemap"):
            with suppress(httpx.InvalidURL, UnicodeError):
                url = httpx.URL(self.name)
                route = url.fragment if url.fragment.startswith(("/", "!")) else None  # A page of a script's own.
                return str(url.copy_with(fragment=route, raw_path=url.raw_path))
        return ascii(f"{self.kind} {self.name}")


def _on_the_web(url: str, inputs: list[dict[str, str]]) -> Source:
    return Source("sitemap" if is_sitemap(url) else "page", url, inputs)


def named_sources(given: Iterable[SourceLike], column: str | None, own_files: set[Path]) -> Iterator[Source]:
    for one in given:
        if isinstance(one, Search):
            yield Source("search", one.query)
        elif isinstance(one, Sitemap):
            yield Source("sitemap", one.url)
        elif not isinstance(one, str | os.PathLike):
            raise UsageError(f"A source is a URL, a path, a `Search` or a `Sitemap`, not {one!r:.60}.")
        elif isinstance(one, str) and re.match(r"\s*https?://", one, re.IGNORECASE):
            yield _on_the_web(one.strip(), [])
        else:
            yield from _at_path(Path(one), column, own_files)


def tasks(template: str, tables: Iterable[SourceLike]) -> Iterator[Source]:
    if not (names := _PLACEHOLDER.findall(template)):
        raise UsageError("The task names no column. Write one in braces, as in 'Who founded {company}?'.")
    for table in tables:
        if not isinstance(table, str | os.PathLike) or not Path(table).is_file():
            raise UsageError(f"A task takes its inputs from a CSV or text file, and `{table}` is none.")
        for number, row in enumerate(lists.listed_inputs(Path(table), names), 1):
            cells = {bare(name): cell for name, cell in row.items()}
            if empty := [name for name in names if not cells[bare(name)]]:
                yield Source("mistake", f"{table}, row {number}", [row], problem=f"its `{empty[0]}` is empty")
            else:
                yield Source("task", _filled(template, cells), [row])


def _filled(template: str, cells: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: cells[bare(found[1])], template)


def _at_path(path: Path, column: str | None, own_files: set[Path]) -> Iterator[Source]:
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a name that is too long)
        raise SourceError(f"There is no file or folder `{path}`. A web address begins with `https://`.")
    if path.resolve() in own_files:
        raise UsageError(f"`{path}` is both a source and an output. Name another output.")
    if path.is_dir():
        yield from _in_folder(path, own_files)
    elif is_sitemap(path.name):
        yield from _in_sitemap(path)
    elif lists.is_list(path):
        yield from (_listed(path, line) for line in lists.listed_sources(path, column))
    elif kind_of(path.name) in DOCUMENTS and not path.name.lower().endswith(".txt.gz"):  # That may be a list.
        yield Source("file", str(path))
    else:
        raise SourceError(
            f"`{path}` is not a kind of file that can be read. A list is .txt, .csv or .tsv, a sitemap .xml, "
            f"and a document {', '.join(DOCUMENTS)}."
        )


def _listed(path: Path, line: lists.ListedLine) -> Source:
    inputs = [line.columns] if line.columns else []
    if line.address is None:
        problem = f"line {line.number} of `{path.name}` has no web address or existing file"
        text = without_passwords(f"://{line.text}").removeprefix("://")  # It may lack only its scheme.
        return Source("mistake", text or f"{path.name}, line {line.number}", inputs, problem=problem)
    return _on_the_web(line.address, inputs) if "://" in line.address else Source("file", line.address, inputs)


def _in_sitemap(path: Path) -> Iterator[Source]:
    try:
        with path.open("rb") as file:
            pages, sitemaps = read_sitemap(file.read(MAX_SITEMAP_BYTES + 1))
    except (OSError, SourceError) as error:
        raise SourceError(f"Cannot read `{path}`: {error}.") from None
    yield from (Source("page", url) for url in pages)
    yield from (Source("sitemap", url) for url in sitemaps)


def _in_folder(root: Path, own_files: set[Path]) -> Iterator[Source]:
    found = 0
    own_names = {file.name for file in own_files}
    kinds = {*DOCUMENTS, copies.SUFFIX}  # Our own files are passed over without a warning.
    for file, _ in files_in(root, lambda name: kind_of(name) in kinds or name in own_names, log.warning):
        if kind_of(file.name) in DOCUMENTS and Path(file).resolve() not in own_files:
            found += 1
            yield Source("file", str(Path(file)))
    if not found:
        raise SourceError(f"`{root}` holds no file that can be read. These are: {', '.join(DOCUMENTS)}.")
