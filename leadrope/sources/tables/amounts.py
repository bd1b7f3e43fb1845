"""Reads a column of numbers, and settles whether its points and commas mark decimals or thousands."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from leadrope.errors import SourceError
from leadrope.sources.tables.figures import figure

Values = dict[str, float]
"""By spelling."""

_UNIT = re.compile(r"(?<=\d) ([^\d\s]{1,8}[23]?)$")
_DIGIT = re.compile(r"\d")


class Readings(NamedTuple):
    by_mark: dict[str, Values]
    """For each decimal mark with which all the numbers can be read."""
    words: list[str]
    """Such as `absent`, in a few of the cells."""
    unit: str = ""
    """Such as `kg`, if it follows every number."""


def readings_of(spellings: Sequence[str], cells: Sequence[str]) -> Readings:
    if not any(_DIGIT.search(text) for text in spellings[:1000]):
        return Readings({}, [])
    words = {text: None for text in spellings if not _DIGIT.search(text)}
    numbers = [text for text in spellings if text not in words]
    if words and 2 * sum(cell in words for cell in cells) >= sum(map(bool, cells)):
        return Readings({}, [])
    found = None if figure(numbers[0], ".") or figure(numbers[0], ",") else _UNIT.search(numbers[0])
    unit = found[1] if found and all(text.endswith(found[0]) for text in numbers) else ""
    return Readings({mark: read for mark in ".," if (read := _values(numbers, mark, unit))}, list(words), unit)


def resolved(readings: Readings, marks: set[str], separator: str, place: str, note: Callable[[str], None]) -> Values:
    """`marks` are those that other columns show. Raises where a guess would be no better than a toss."""
    by_mark = readings.by_mark
    if len(by_mark) == 1 or by_mark["."] == by_mark[","]:
        return next(iter(by_mark.values()))
    unsure = [text for text in by_mark["."] if by_mark["."][text] != by_mark[","][text]]
    mark = next(iter(marks)) if len(marks) == 1 else _likely_mark(unsure, by_mark["."], separator)
    if mark is None:
        raise SourceError(
            f"In {place}, `{unsure[0]}` could have decimals or thousands. "
            "Save the numbers without separators for thousands, or with another number of decimals."
        )
    if len(marks) != 1 or ("." in unsure[0] and mark == "."):
        note(f"`{unsure[0]}` is read as {by_mark[mark][unsure[0]]:.15g}, though its mark could mean the other thing")
    return by_mark[mark]


def _likely_mark(unsure: list[str], values: Values, separator: str) -> str | None:
    """Each of these has one mark, with three digits after it."""
    own = "." if "." in unsure[0] else ","
    other = ".,".replace(own, "")
    ends_in_zero = [bool(re.search(r"[.,]\d\d0", text)) for text in unsure]
    # A format with three decimals would write `950.000`, and one with as few as are needed `1.2`.
    if any(ends_in_zero) and any(value and own not in text for text, value in values.items()):
        return other
    if separator == ";" or (own == "." and all(ends_in_zero)):
        return None
    return "."


def _values(spellings: Collection[str], mark: str, unit: str) -> Values | None:
    """With this decimal mark, if all can be read so. Dollars and euros do not add up, nor `5%` and `0.07`."""
    values, units = {}, set()
    for text in spellings:
        if not (read := figure(text.removesuffix(f" {unit}") if unit else text, mark)):
            return None
        values[text] = read.value
        if read.value:
            units.add(read.unit)
    return values if len(units if "%" in units else units - {""}) <= 1 else None
