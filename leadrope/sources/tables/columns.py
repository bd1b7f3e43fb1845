"""Gives each column of a table its type, from all of its values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from leadrope.errors import SourceError
from leadrope.sources.tables.amounts import Readings, readings_of, resolved
from leadrope.sources.tables.cells import Hours, Row, Uncomputed, is_missing, shown
from leadrope.sources.tables.days import days, hours_of, moment, orders_in
from leadrope.sources.tables.figures import is_figure
from leadrope.text.locales import Habits

_TRUTHS = {"true": True, "false": False}
_NAMES_DATE = re.compile(r"(?<!to.)(?<![a-z])date(?![a-z])", re.IGNORECASE)
_SERIAL_DAYS = (20_000, 60_000)
_SAMPLE = 100


@dataclass(frozen=True)
class Column:
    name: str
    values: list[Any]
    notes: list[str] = field(default_factory=list)


@dataclass
class _Cells:
    """A column as it is written."""

    name: str
    place: str
    cells: Sequence[str]
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.spellings = [cell for cell in dict.fromkeys(self.cells) if not is_missing(cell)]
        self.readings: Readings = readings_of(self.spellings, self.cells)
        self.orders = set[bool]() if self.readings.by_mark else orders_in(self.spellings)

    def note(self, text: str) -> None:
        self.notes.append(f"In {self.place}, {text}.")

    def read(self, meanings: dict[str, Any], suffix: str = "") -> Column:
        return Column(f"{self.name} {suffix}".strip(), list(map(meanings.get, self.cells)), self.notes)

    def as_text(self, suffix: str = "") -> Column:
        return self.read({cell: cell.replace("\u00a0", " ") for cell in set(self.cells) if cell}, suffix)


def typed(header: Row, rows: list[Row], place: str, separator: str) -> list[Column]:
    """Raises if a column lacks its values, or can be read in two ways and nothing in the file says which."""
    named = zip(header, zip(*rows, strict=True), strict=True)
    columns = [_Cells(name, f"column `{name}` of {place}", cells) for name, cells in named if name or any(cells)]
    marks = {mark for column in columns if len(column.readings.by_mark) == 1 for mark in column.readings.by_mark}
    orders = set[bool]().union(*(column.orders for column in columns))
    return [one for column in columns for one in _typed(column, marks, orders, separator)]


def _typed(column: _Cells, marks: set[str], orders: set[bool], separator: str) -> Iterator[Column]:
    spelt = column.spellings
    if any(isinstance(cell, Uncomputed) for cell in spelt):
        raise SourceError(
            f"The {column.place} has formulas that were saved without their values. "
            "Open the file in a spreadsheet program, have it recalculate, and save it."
        )
    if column.readings.by_mark:
        yield from _numbers(column, marks, separator)
    elif spelt and all(text.lower() in _TRUTHS for text in spelt):
        yield column.read({text: _TRUTHS[text.lower()] for text in spelt})
    elif spelt and all(hours_of(text) is not None for text in spelt):
        hours = {text: hours_of(text) or 0.0 for text in spelt}
        column.note(f"`{spelt[0]}` is read as {hours[spelt[0]]:.4g} hours")
        if max(hours.values()) < 24:  # They may be times of day.
            yield column.read({text: text.zfill(len(text) + (text[1] == ":")) for text in hours})
        yield column.read(hours, "hours")
    elif moments := days(spelt, column.orders or orders, column.place, column.note):
        yield column.read(moments)
    else:
        if column.name and (why := _why_text(spelt)):
            column.note(f"the values are read as text: {why}")
        yield column.as_text()


def _numbers(column: _Cells, marks: set[str], separator: str) -> Iterator[Column]:
    values, words = resolved(column.readings, marks, separator, column.place, column.note), column.readings.words
    errors = [cell for cell in column.cells if cell.startswith("#")]
    if others := [[cell] for cell in dict.fromkeys([*words, *errors])]:
        column.note(f"what is no number counts as empty: {shown(others)}")
    if _NAMES_DATE.search(column.name) and all(_SERIAL_DAYS[0] < n < _SERIAL_DAYS[1] for n in values.values()):
        column.note(f"`{column.spellings[0]}` is read as a number. If it is a day, save it as YYYY-MM-DD")
    is_duration = any(isinstance(cell, Hours) for cell in values)
    if is_duration:
        column.note("durations are in hours")
    if words:
        yield column.as_text("text")
    yield column.read(values, "hours" * (is_duration and "hour" not in column.name.lower()) or column.readings.unit)


def _why_text(spellings: Sequence[str]) -> str | None:
    """For a column that its owner takes for numbers or dates. As text, its largest value would be 9 and not 10."""
    if not spellings:
        return "it has none"
    sample = spellings[:_SAMPLE]
    if all(map(str.isdigit, sample)):  # Codes.
        return None
    for kind, fits in (("number", is_figure), ("date", lambda text: bool(moment(text, Habits())))):
        if 2 * sum(map(fits, sample)) > len(sample):
            odd = next((text for text in spellings if not fits(text)), None)
            return f"`{odd:.40}` is no {kind}" if odd else "its numbers differ in their units or decimal marks"
    if all(is_figure(text.split()[0]) and len(text.split()) == 2 for text in sample):
        return "its numbers differ in their units"
    return None
