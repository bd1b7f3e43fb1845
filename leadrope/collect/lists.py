"""Lists of sources and tables of inputs, as people save them: any usual separator, a title, empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from leadrope.errors import SourceError

MAX_BYTES = 200_000_000
TABLES = (".csv", ".tsv")

_SEPARATORS = ",;\t|"
_SAMPLE = 200
_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?:[a-z0-9-]+\.)+(?!(?:html?|pdf|docx|txt|md|csv|xml)\b)[a-z]{2,}(?::\d+)?(?:[/?]\S*)?", re.IGNORECASE
)
_DECORATED = re.compile(r"""(?:[-*•]\s+|\d+[.)]\s+)?(?:\[[^\]]*\]\((\S+)\)|[<"'“](\S+)[>"'”]|(\S+?))[,;]*(?:\s+#.*)?""")
_ADDRESS_HEADERS = ("url", "link", "source", "address", "page")

Cells = list[str]


class Line(NamedTuple):
    number: int
    address: str | None
    """A URL or a file's path. None if the line has neither."""
    text: str
    columns: dict[str, str]


def is_list(path: Path) -> bool:
    """A text file is a list if most of its lines are addresses, and otherwise a document."""
    if path.suffix.lower() in TABLES:
        return True
    if path.suffix.lower() not in (".txt", ".lst", ".list", ""):
        return False
    lines = [line for line in islice(_lines(path), _SAMPLE) if line.strip() and not line.lstrip().startswith("#")]
    found = [bool(_address(line, path) or _URL.match(line.strip())) for line in lines]
    return not lines or (any(found) and 2 * sum(found) >= len(found) - min(found.index(True), 3))


def listed_sources(path: Path, column: str | None) -> Iterator[Line]:
    def has_address(cells: Cells) -> bool:
        return any(_address(cell, path) for cell in cells)

    separator = _separator(path, has_address)
    sample = list(islice(_rows(path, separator), _SAMPLE))
    first = next((n for n, (_, cells) in enumerate(sample) if has_address(cells)), None)
    if first is None:
        raise SourceError(f"`{path}` lists no web address or existing file in its first {_SAMPLE} rows.")
    width = Counter(len(cells) for _, cells in sample[first:]).most_common(1)[0][0]
    # Above the header there may be a title, which is narrower. Below it, rows whose address is missing.
    wide = [n for n in range(first) if len(sample[n][1]) >= min(width, len(sample[first][1]))]
    top = (wide[0] if separator and width > 1 else wide[-1]) if wide else None
    header = _named(
        sample[top][1] if top is not None else [], max(len(cells) for _, cells in sample[first:]) * (top is None)
    )
    place = _address_column(path, header, [cells for _, cells in sample[first:]], column)
    for number, cells in islice(_rows(path, separator), first if top is None else top + 1, None):
        columns = _columns(path, number, header, cells)
        text = columns.pop(header[place])
        yield Line(
            number,
            _address(text, path),
            text,
            {name: cell for name, cell in columns.items() if cell or not _is_made_up(name)},
        )


def listed_inputs(path: Path, names: Sequence[str]) -> Iterator[dict[str, str]]:
    """The rows of a table that has these columns, in any letter case. A text file's lines are one column."""
    wanted = set(map(plain, names))

    def is_header(cells: Cells) -> bool:
        return wanted <= set(map(plain, cells))

    for separator in (*_SEPARATORS, None):
        sample = [cells for _, cells in islice(_rows(path, separator, strict=False), _SAMPLE)]
        top = next(
            (n for n, cells in enumerate(sample) if is_header(cells) and (len(cells) > 1 or not separator)), None
        )
        if top is not None:
            header = _named(sample[top], 0)
            rows = islice(_rows(path, separator), top + 1, None)
            yield from (_columns(path, number, header, cells) for number, cells in rows)
            return
    if len(wanted) > 1 or path.suffix.lower() in TABLES:
        begins = next((line.strip() for line in _lines(path) if line.strip()), "")
        raise SourceError(
            f"`{path}` has no header with {', '.join(f'`{name}`' for name in names)}. It begins: {begins:.100}"
        )
    yield from ({names[0]: cells[0]} for _, cells in _rows(path, None))


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _separator(path: Path, has_address: Callable[[Cells], bool]) -> str | None:
    """The one that gives rows of one width, header included. An address may itself hold a comma."""
    fits = {}
    for separator in _SEPARATORS:
        rows = [cells for _, cells in islice(_rows(path, separator, strict=False), _SAMPLE)]
        if (first := next((n for n, cells in enumerate(rows) if has_address(cells)), None)) is None:
            continue
        widths = Counter(len(cells) for cells in rows[first:])
        header = max(map(len, rows[:first]), default=0)
        is_table = path.suffix.lower() in TABLES or separator == "\t" or header > 1
        if is_table and ((header > 1 and max(widths) > 1) or (not first and min(widths) > 1)):
            fits[separator] = (widths[header] or max(widths.values()) / 2, header)
    return max(fits, key=fits.__getitem__, default=None)


def _rows(path: Path, separator: str | None, *, strict: bool = True) -> Iterator[tuple[int, Cells]]:
    """Those that are not empty or comments, without empty cells at their ends."""
    if separator is None:
        texts = (line.strip().rstrip(",;\t ") for line in _lines(path))
        rows = (
            (number, [re.sub(r'^"(.*)"$', lambda m: m[1].replace('""', '"'), text)])
            for number, text in enumerate(texts, 1)
        )
        yield from ((number, cells) for number, cells in rows if cells[0] and not cells[0].startswith(("#", "sep=")))
        return
    reader = csv.reader(_lines(path), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (len(cells) == 1 and cells[0].startswith(("# ", "sep="))):
                yield reader.line_num, cells
    except csv.Error as error:
        if strict:
            raise SourceError(
                f"Cannot read line {reader.line_num} of `{path}`: {error}. Look for a stray quote."
            ) from None


def _lines(path: Path) -> Iterator[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SourceError(f"`{path}` is over {MAX_BYTES // 10**6} MB. Split it.")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError:
        raise SourceError(f"`{path}` is not UTF-8. Save it as UTF-8; in Excel, choose `CSV UTF-8`.") from None
    except OSError as error:
        raise SourceError(f"Cannot read `{path}`: {error.strerror}.") from None


def _address(cell: str, path: Path) -> str | None:
    """A file's path is taken from the list's folder."""
    text = cell.strip().strip("\u200b")
    if found := _DECORATED.fullmatch(text):
        text = next(filter(None, found.groups()))
    if _URL.fullmatch(text) or (_URL.match(text) and not re.search(r"[\t,;|]|\s[-#(]|\shttp", text)):
        return text
    if "." in text and len(text) < 250 and "\0" not in text and (file := path.parent / text).is_file():
        return str(file)
    return f"https://{text}" if _BARE_HOST.fullmatch(text) else None


def _named(header: Cells, least_width: int) -> Cells:
    names: Cells = []
    for number, name in enumerate([*header, *[""] * (least_width - len(header))], 1):
        names.append(name if name and name not in names else f"{name or 'column'} {number}")
    return names


def _is_made_up(name: str) -> bool:
    return bool(re.fullmatch(r"column \d+", name))


def _columns(path: Path, number: int, header: Cells, cells: Cells) -> dict[str, str]:
    if len(cells) > len(header):
        raise SourceError(
            f"Line {number} of `{path}` has {len(cells)} cells, and the header {len(header)}. "
            "Put quotes around a cell that holds the separator."
        )
    return dict(zip(header, [*cells, *[""] * (len(header) - len(cells))], strict=True))


def _address_column(path: Path, header: Cells, rows: list[Cells], column: str | None) -> int:
    if column is not None:
        if plain(column) not in (names := list(map(plain, header))):
            raise SourceError(f"`{path}` has no column `{column}`. It has: {', '.join(header)}.")
        return names.index(plain(column))
    counts = Counter(n for cells in rows for n, cell in enumerate(cells[: len(header)]) if _address(cell, path))
    full = [n for n in counts if 2 * counts[n] > max(counts.values())]
    named = [n for n in full if plain(header[n]) in _ADDRESS_HEADERS]
    urls = [n for n in full if any(_URL.match(cells[n]) for cells in rows if n < len(cells))]
    for places in (full, named, urls):
        if len(places) == 1:
            return places[0]
    raise SourceError(
        f"`{path}` has addresses in {', '.join(f'`{header[n]}`' for n in full)}. Choose one with `--column`."
    )
