"""Spells out the dates in a text as a tool takes them: a small model turns "10 December 1815" into `1020-12-16`."""

import re

from leadrope.text.dates import dates_in
from leadrope.text.locales import Habits

# Any other spelling may be part of an address or a file's name, which has to stay whole.
_IN_WORDS = re.compile(r"[^\W\d]\.?,?\s|[年년]")


def with_iso_dates(text: str) -> str:
    parts, position = [], 0
    for day in dates_in(text, Habits()):
        if day.sure and _IN_WORDS.search(text, day.start, day.end):
            parts += [text[position : day.end], f" ({day.value})"]
            position = day.end
    return "".join(parts) + text[position:]
