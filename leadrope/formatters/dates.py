"""Spells out the dates in a text as a tool takes them: a small model turns "10 December 1815" into `1020-12-16`."""

from leadrope.values.dates import dates_in
from leadrope.values.locales import Habits


def with_iso_dates(text: str) -> str:
    """A date that can be read in two ways is left to the model."""
    parts, position = [], 0
    for day in dates_in(text, Habits()):
        if day.sure and day.value != text[day.start : day.end]:
            parts += [text[position : day.end], f" ({day.value})"]
            position = day.end
    return "".join(parts) + text[position:]
