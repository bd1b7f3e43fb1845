"""Lists of sources and tables of inputs, as people save them: any usual separator, a title, with a header or none."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.delimited import SAMPLE, SEPARATORS, TABLES, Cells, TextFile, columns_of
from leadrope.text.words import bare

_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:[a-z0-9-]+\.)+(?!(?:html?|pdf|docx|txt|md|csv|xml|url|link)\b)[a-z]{2,}(?::\d+)?(?:[/?]\S*)?", re.IGNORECASE
)
_DECORATED = re.compile(r"""(?:[-*•]\s+|\d+[.)]\s+)?(?:\[[^\]]*\]\((\S+)\)|[<"'“](\S+)[>"'”]|(\S+?))[,;]*(?:\s+#.*)?""")
_MISTYPED = re.compile(r"\S*(?::/|\.[a-z]{2,4}(?:/|$))\S*")
_ADDRESS_HEADERS = ("url", "urls", "link", "source", "website", "page")


class ListedLine(NamedTuple):
    number: int
    address: str | None
    """A URL or a file's path. None if the line has neither."""
    text: str
    columns: dict[str, str]


class _Layout(NamedTuple):
    separator: str | None
    header: list[str]
    start: int
    """How many rows stand above the data."""
    sample: list[list[str]]


def is_list(path: Path) -> bool:
    """A text file is a list if most of its rows have an address, and otherwise a document."""
    if path.suffix.lower() not in (".txt", ".lst", ".list", ""):
        return path.suffix.lower() in TABLES
    if (layout := _layout(file := TextFile(path))) is None:
        return not file.sample(None)
    found = sum(_has_address(cells, path) or bool(_URL.match(cells[0])) for cells in layout.sample)
    return layout.start <= 5 and 2 * found > len(layout.sample)


def listed_sources(path: Path, column: str | None) -> Iterator[ListedLine]:
    if (layout := _layout(file := TextFile(path))) is None:
        raise SourceError(f"`{path}` lists no web address or existing file in its first {SAMPLE} rows.")
    place = _address_column(path, layout, column)
    others = [*layout.header[:place], "", *layout.header[place + 1 :]]
    for number, cells in islice(file.rows(layout.separator), layout.start, None):
        text, rest = "".join(cells[place : place + 1]), [*cells[:place], "", *cells[place + 1 :]]
        yield ListedLine(number, _address(text, path), text, columns_of(path, others, Cells(number, rest)))


def listed_inputs(path: Path, names: Sequence[str]) -> Iterator[dict[str, str]]:
    """The rows of a table that has these columns, in any letter case. A text file's lines are one column."""
    file, wanted = TextFile(path), set(map(bare, names))
    for separator in (*SEPARATORS, None):
        for top, cells in enumerate(file.sample(separator)):
            if wanted <= set(map(bare, cells)) and (len(cells) > 1 or not separator):
                yield from (columns_of(path, cells, row) for row in islice(file.rows(separator), top + 1, None))
                return
    if len(wanted) > 1 or path.suffix.lower() in TABLES:
        listed, begins = ", ".join(f"`{name}`" for name in names), next(iter(file.sample(None)), [""])[0]
        raise SourceError(f"`{path}` has no header with {listed}. It begins: {begins:.100}")
    yield from ({names[0]: row.cells[0]} for row in file.rows(None))


def _layout(file: TextFile) -> _Layout | None:
    """With the separator that gives the most rows of one width, if any does. An address may itself hold a comma."""
    tables = filter(None, (_as_table(file, separator) for separator in SEPARATORS))
    best = max(tables, key=lambda one: sum(len(cells) == len(one.header) for cells in one.sample), default=None)
    path, rows = file.path, file.sample(None)
    if best or not any(_has_address(cells, path) for cells in rows):
        return best
    start = next(n for n, cells in enumerate(rows) if _has_address(cells, path) or _MISTYPED.fullmatch(cells[0]))
    return _Layout(None, rows[start - 1] if start else [""], start, rows[start:])


def _as_table(file: TextFile, separator: str) -> _Layout | None:
    path, rows = file.path, file.sample(separator)
    if (first := next((n for n, cells in enumerate(rows) if _has_address(cells, path)), None)) is None:
        return None
    widths = [len(cells) for cells in rows[first:]]
    # Above the header there may be a title, which has fewer cells. Below it, rows whose address is missing.
    top = max(range(first), key=lambda n: (_names_addresses(rows[n]), sum(map(bool, rows[n]))), default=None)
    if top is not None and len(rows[top]) > 1:
        is_table = _names_addresses(rows[top]) or 2 * sum(width > 1 for width in widths) > len(widths)
        return _Layout(separator, rows[top], top + 1, rows[top + 1 :]) if is_table else None
    is_table = min(widths) > 1 and (path.suffix.lower() in TABLES or separator == "\t")
    is_cut = top is not None and _names_addresses(rows[top])  # A header of one column, over addresses with commas.
    return _Layout(separator, [""] * max(widths), first, rows[first:]) if is_table and not is_cut else None


def _names_addresses(cells: list[str]) -> bool:
    return any(bare(cell) in _ADDRESS_HEADERS for cell in cells)


def _has_address(cells: list[str], path: Path) -> bool:
    return any(_address(cell, path) for cell in cells)


def _address(cell: str, path: Path) -> str | None:
    """A file's path is taken from the list's folder."""
    text = cell.strip("\u200b")
    if len(text) < 10_000 and (found := _DECORATED.fullmatch(text)):
        text = next(filter(None, found.groups()))
    if _URL.fullmatch(text) or (_URL.match(text) and not re.search(r"[\t,;|]|\s[-#(]|\shttp", text)):
        return text
    if "." in text and os.path.isfile(file := path.parent / text):  # noqa: PTH113 (`Path` raises for a long name)
        return str(file)
    return f"https://{text}" if _BARE_HOST.fullmatch(text) else None


def _address_column(path: Path, layout: _Layout, column: str | None) -> int:
    header = [name or f"column {number}" for number, name in enumerate(layout.header, 1)]
    if column is not None:
        if bare(column) not in (names := list(map(bare, header))):
            raise SourceError(f"`{path}` has no column `{column}`. It has: {', '.join(header)}.")
        return names.index(bare(column))
    counts = Counter(
        n for cells in layout.sample for n, cell in enumerate(cells[: len(header)]) if _address(cell, path)
    )
    full = [n for n in counts if 2 * counts[n] > max(counts.values())] or [0]
    for places in (full, [n for n in full if _names_addresses([header[n]])]):
        if len(places) == 1:
            return places[0]
    listed = ", ".join(f"`{header[n]}`" for n in full)
    raise SourceError(f"`{path}` has addresses in {listed}. Choose one with `--column`.")
