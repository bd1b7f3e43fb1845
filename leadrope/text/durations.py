"""Finds lengths of time in text."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from babel import Locale

from leadrope.text.locales import Habits, Reading
from leadrope.text.numbers import numbers_in

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_ISO = re.compile(
    r"\bP(?=T?\d)(?:0+Y)?(?:0+M)?(?:(?P<week>\d{1,9})W)?(?:(?P<day>\d{1,9})D)?"
    r"(?:T(?:(?P<hour>\d{1,9}(?:\.\d{1,9})?)H)?(?:(?P<minute>\d{1,9})M)?(?:(?P<second>\d{1,9}(?:\.\d{1,9})?)S)?)?\b"
)
_UNIT = re.compile(r"[ -]?([^\W\d_]+)")
# Between the parts of `1 hour and 5 minutes`.
_LINK = re.compile(r"[.,]? ?(?:[^\W\d_]{1,3} )?")


def durations_in(text: str, habits: Habits) -> Iterator[Reading]:
    """In seconds."""
    for found in _ISO.finditer(text):
        yield Reading(sum(float(found[name] or 0) * size for name, size in _SECONDS.items()), *found.span())
    masked = _ISO.sub(lambda found: "_" * len(found[0]), text)
    total, start, end, last = 0.0, 0, 0, 0
    for number in numbers_in(masked, habits):
        unit = _UNIT.match(masked, number.end)
        if not (unit and (size := _units(habits.language).get(unit[1].casefold()))):
            continue
        if not (size < last and _LINK.fullmatch(masked, end, number.start)):
            yield from [Reading(total, start, end)] if last else ()
            total, start = 0.0, number.start
        total, end, last = total + float(number.value) * size, unit.end(), size
    yield from [Reading(total, start, end)] if last else ()


def unit_named_in(text: str) -> int | None:
    """The seconds in the unit of time that is named, as in `total minutes`."""
    named = (word for word in re.findall(r"[^\W\d_]{3,}", text.casefold()) if word.endswith("s") or word == "min")
    return next(filter(None, map(_units("en").get, named)), None)


@cache
def _units(language: str) -> Mapping[str, int]:
    found = {"mins": 60, "hrs": 3600, "secs": 1}
    for known in ("en", language or "en"):
        for name, size in _SECONDS.items():
            # Babel has no public way to list a unit's spellings.
            widths = Locale(known)._data["unit_patterns"][f"duration-{name}"]
            for pattern in (pattern for forms in widths.values() for pattern in forms.values()):
                found[pattern.replace("{0}", "").strip(" .\u00a0\u202f").casefold()] = size
    return found
