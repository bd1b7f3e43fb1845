"""Gives each column of a sheet its type, from all of its values."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from leadrope.errors import SourceError
from leadrope.sources.tables.sheets import Sheet
from leadrope.values.dates import dates_in
from leadrope.values.locales import Habits

Meanings = dict[str, Any]
"""Each spelling's value."""

_MISSING = frozenset(("", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"))
_TRUTHS = {"true": True, "false": False}
_UNIT = r"(?:[$€£¥₹%]|(?:USD|EUR|GBP|CHF|kr)\b)"
_AMOUNT = re.compile(rf"(?P<sign>[-+−(]?)\s?{_UNIT}?\s?(?P<inner>-?)(?P<digits>[\d.,][\d.,'\s]*?)\s?{_UNIT}?\)?")
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{other}'\s]\d\d\d?)*[{other}'\s]\d\d\d)(?:[{mark}](\d+))?")
    for mark, other in (".,", ",.")
}
_SCIENTIFIC = re.compile(r"[-+]?\d+(?:\.\d+e[-+]?|e[-+])\d{1,3}", re.IGNORECASE)
_CODE = re.compile(r"0\d+|\d{16,}")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")


def typed(sheet: Sheet) -> list[list[Any]]:
    """The columns' values. Raises if a column can be read in two ways, and nothing in the file says which."""
    columns = list(zip(*sheet.rows, strict=True))
    spellings = [{cell for cell in set(column) if cell.lower() not in _MISSING} for column in columns]
    numbers = [{mark: read for mark in ".," if (read := _numbers(one, mark))} for one in spellings]
    marks = {next(iter(readings)) for readings in numbers if len(readings) == 1}
    orders = {order for one in spellings for order in _orders(one)}

    def meanings(name: str, spelt: set[str], readings: dict[str, Meanings]) -> Meanings | None:
        if len(readings) == 2 and readings["."] != readings[","]:
            if len(marks) != 1 and sheet.separator == ";":
                example = min(text for text in spelt if readings["."][text] != readings[","][text])
                raise SourceError(
                    f"In column `{name}` of {sheet.place}, `{example}` could have decimals or thousands. "
                    "Save the numbers without separators for thousands."
                )
            return readings[next(iter(marks)) if len(marks) == 1 else "."]
        if readings:
            return next(iter(readings.values()))
        if spelt and all(text.lower() in _TRUTHS for text in spelt):
            return {text: _TRUTHS[text.lower()] for text in spelt}
        return _dates(spelt, _orders(spelt) or orders, f"column `{name}` of {sheet.place}")

    found = map(meanings, sheet.header, spellings, numbers)
    return [
        list(map(known.get, column)) if known else [cell or None for cell in column]
        for column, known in zip(columns, found, strict=True)
    ]


def _numbers(spellings: Collection[str], mark: str) -> Meanings | None:
    """With this decimal mark, if all can be read so. Postal codes and long identifiers stay text."""
    values: Meanings = {}
    for text in spellings:
        if _SCIENTIFIC.fullmatch(text):
            values[text] = float(text)
            continue
        amount = _AMOUNT.fullmatch(text) if len(text) < 40 and not _CODE.fullmatch(text) else None
        if not amount or not (parts := _DIGITS[mark].fullmatch(amount["digits"])) or re.match(r"\+\d+ ", text):
            return None
        whole = re.sub(r"\D", "", parts[1]) or "0"
        size = float(f"{whole}.{parts[2]}") if parts[2] else int(whole)
        values[text] = -size if amount["inner"] or amount["sign"] in ("-", "−", "(") else size
    return values


def _orders(spellings: Collection[str]) -> set[bool]:
    """Whether the day comes first, in each date that shows it."""
    pairs = ((int(found[1]), int(found[3])) for text in spellings if (found := _NUMERIC_DATE.match(text)))
    return {one > other for one, other in pairs if min(one, other) <= 12 < max(one, other) <= 31}


def _dates(spellings: Collection[str], orders: set[bool], place: str) -> Meanings | None:
    habits = Habits(day_first=next(iter(orders)) if len(orders) == 1 else None)
    values: dict[str, datetime] = {}
    doubtful = []
    for text in spellings:
        with suppress(ValueError):
            if text[4:5] == "-":
                values[text] = datetime.fromisoformat(text)
                continue
        found = dates_in(text, habits, with_time=True) if len(text) < 50 else []
        # Around it may stand a weekday, but no other words.
        if len(found) != 1 or not re.fullmatch(r"(?:\w{3}\.?,? |\w+day,? )?", text[: found[0].start]):
            return None
        if text[found[0].end :].strip(" ."):
            return None
        values[text] = datetime.fromisoformat(str(found[0].value))
        doubtful += [] if found[0].sure else [text]
    if doubtful:
        raise SourceError(
            f"In {place}, `{min(doubtful)}` could have the day or the month first. Save the dates as YYYY-MM-DD."
        )
    has_times = any(moment.time() != datetime.min.time() for moment in values.values())
    days: dict[str, date] = {text: moment.date() for text, moment in values.items()}
    return {text: moment.replace(tzinfo=None) for text, moment in values.items()} if has_times else days
