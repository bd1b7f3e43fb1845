"""Gives each column of a sheet its type, from all of its values."""

import logging
import re
from collections.abc import Collection, Sequence
from typing import Any

from leadrope.errors import SourceError
from leadrope.sources.tables.days import days, moment, orders_in
from leadrope.sources.tables.figures import figure, is_figure, is_missing
from leadrope.sources.tables.sheets import Sheet
from leadrope.values.locales import Habits

log = logging.getLogger("leadrope")

Meanings = dict[str, Any]
"""Each spelling's value."""

_TRUTHS = {"true": True, "false": False}
_NAMES_DATE = re.compile(r"(?<!to.)(?<![a-z])date(?![a-z])", re.IGNORECASE)
_SERIAL_DAYS = (20_000, 60_000)
_SAMPLE = 100


def typed(sheet: Sheet) -> list[list[Any]]:
    """The columns' values. Raises if a column can be read in two ways, and nothing in the file says which."""
    columns = list(zip(*sheet.rows, strict=True))
    spellings = [[cell for cell in dict.fromkeys(column) if not is_missing(cell)] for column in columns]
    numbers = [{mark: read for mark in ".," if (read := _numbers(one, mark))} for one in spellings]
    marks = {next(iter(readings)) for readings in numbers if len(readings) == 1}
    own_orders = [set() if read else orders_in(one) for one, read in zip(spellings, numbers, strict=True)]
    all_orders = set[bool]().union(*own_orders)

    def meanings(name: str, spelt: list[str], readings: dict[str, Meanings], orders: set[bool]) -> Meanings | None:
        place = f"column `{name}` of {sheet.place}"
        if len(readings) == 2 and readings["."] != readings[","]:
            if len(marks) != 1 and sheet.separator == ";":
                example = min(text for text in spelt if readings["."][text] != readings[","][text])
                raise SourceError(
                    f"In {place}, `{example}` could have decimals or thousands. "
                    "Save the numbers without separators for thousands."
                )
            return readings[next(iter(marks)) if len(marks) == 1 else "."]
        if read := next(iter(readings.values()), None):
            if _NAMES_DATE.search(name) and all(_SERIAL_DAYS[0] < n < _SERIAL_DAYS[1] for n in read.values()):
                log.warning("In %s, `%s` is read as a number. If it is a day, save it as YYYY-MM-DD.", place, spelt[0])
            return read
        if spelt and all(text.lower() in _TRUTHS for text in spelt):
            return {text: _TRUTHS[text.lower()] for text in spelt}
        if not (read := days(spelt, orders or all_orders, place)) and name and (why := _why_text(spelt)):
            log.warning("The %s is read as text: %s.", place, why)
        return read

    found = map(meanings, sheet.header, spellings, numbers, own_orders)
    return [
        list(map(known.get, column)) if known else [cell.replace("\u00a0", " ") or None for cell in column]
        for column, known in zip(columns, found, strict=True)
    ]


def _numbers(spellings: Collection[str], mark: str) -> Meanings | None:
    """With this decimal mark, if all can be read so. Dollars and euros do not add up, nor `5%` and `0.07`."""
    values, units = {}, set()
    for text in spellings:
        if not (read := figure(text, mark)):
            return None
        values[text] = read.value
        if read.value:
            units.add(read.unit)
    return values if len(units if "%" in units else units - {""}) <= 1 else None


def _why_text(spellings: Sequence[str]) -> str | None:
    """For a column that its owner takes for numbers or dates. As text, its largest value would be 9 and not 10."""
    if not spellings:
        return "it has no values"
    sample = spellings[:_SAMPLE]
    if all(map(str.isdigit, sample)) and any(text.startswith("0") for text in sample):  # Codes.
        return None
    for kind, fits in (("number", is_figure), ("date", lambda text: bool(moment(text, Habits())))):
        if 2 * sum(map(fits, sample)) > len(sample):
            odd = next((text for text in spellings if not fits(text)), None)
            return f"`{odd:.40}` is no {kind}" if odd else "its numbers differ in their units or decimal marks"
    return None
