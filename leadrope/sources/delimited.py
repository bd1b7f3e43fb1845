"""The rows of a text or CSV file, in whichever encoding it was saved."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.decoding import encoding_of
from leadrope.sources.document import Unreadable

MAX_BYTES = 200_000_000
TABLES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
SAMPLE = 200

COMMENT = re.compile(r"#(?! of )[ #]")
_WRAPPING = ("sep=", "```")


class Cells(NamedTuple):
    number: int
    cells: list[str]


class TextFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.stat().st_size > MAX_BYTES:
                raise Unreadable(f"it is over {MAX_BYTES // 10**6} MB. Split it")
            self.encoding = encoding_of(path.read_bytes())
        except (OSError, Unreadable) as error:
            raise SourceError(f"Cannot read `{path}`: {getattr(error, 'strerror', error)}.") from None

    def rows(self, separator: str | None) -> Iterator[Cells]:
        """Without empty rows and comments. Without a separator, each line is one cell."""
        return (row for row in self.grid(separator) if any(row.cells) and not COMMENT.match(row.cells[0]))

    def grid(self, separator: str | None) -> Iterator[Cells]:
        """With empty rows and comments. No cell has blanks around it."""
        records = self.records(separator) if separator else (Cells(n, _whole(line)) for n, line in self._lines())
        stripped = (Cells(number, [cell.strip() for cell in cells]) for number, cells in records)
        return (row for row in stripped if not (row.cells and row.cells[0].startswith(_WRAPPING)))

    def sample(self, separator: str | None, *, whole: bool = False) -> list[list[str]]:
        """The first rows, as far as they can be read: the separator may be the wrong one. `whole` keeps comments."""
        sample, rows = [], self.records(separator) if whole and separator else self.rows(separator)
        with suppress(SourceError):
            for row in islice((row for row in rows if any(row.cells)), SAMPLE):
                sample.append(row.cells)
        return sample

    def records(self, separator: str) -> Iterator[Cells]:
        """As they are written. A quotation mark that stands for inches or "ditto" does not swallow the lines below."""
        counts = Counter(line.count(separator) for _, line in islice(self._lines(), SAMPLE) if separator in line)
        usual = max(counts, key=counts.__getitem__, default=-1)
        lines, ahead = self._lines(), deque[tuple[int, str]]()
        while first := ahead.popleft() if ahead else next(lines, None):
            number, line = first
            if '"' not in line:
                yield Cells(number, line.rstrip("\r\n").split(separator))
                continue
            taken = [first]
            try:
                source = chain([line], _noted(ahead, lines, taken))
                cells, problem = next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)), ""
            except csv.Error as error:
                cells, problem = [], str(error)
            is_stray = problem or (len(taken) > 1 and all(_is_a_row(text, separator, usual) for _, text in taken))
            if is_stray and line.count(separator) == usual:
                ahead.extendleft(reversed(taken[1:]))
                cells = [_unquoted(cell) for cell in line.rstrip("\r\n").split(separator)]
            elif problem:
                raise SourceError(f"Cannot read line {number} of `{self.path}`: {problem}. Look for a stray quote.")
            yield Cells(number, cells)

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            yield from enumerate(file, 1)


def columns_of(path: Path, header: list[str], row: Cells) -> dict[str, str]:
    """By their names. A column without one is left out where it is empty."""
    if any(row.cells[len(header) :]):
        raise SourceError(
            f"Line {row.number} of `{path}` has {len(row.cells)} cells, and the header {len(header)}. "
            "Put quotes around a cell that holds the separator."
        )
    columns: dict[str, str] = {}
    for number, (name, cell) in enumerate(zip(header, [*row.cells, *[""] * len(header)], strict=False), 1):
        if name or cell:
            columns[name if name and name not in columns else f"{name or 'column'} {number}"] = cell
    return columns


def _noted(
    ahead: deque[tuple[int, str]], lines: Iterator[tuple[int, str]], taken: list[tuple[int, str]]
) -> Iterator[str]:
    """The next lines, each of which is added to `taken` so that it can be put back."""
    while line := ahead.popleft() if ahead else next(lines, None):
        taken.append(line)
        yield line[1]


def _is_a_row(line: str, separator: str, usual: int) -> bool:
    return line.count(separator) == usual or not line.strip()


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text


def _whole(line: str) -> list[str]:
    return [_unquoted(line.strip().rstrip(",;\t "))]
