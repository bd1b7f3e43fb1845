"""Finds dates of the Gregorian calendar in text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from leadrope.text.locales import Habits, Reading, months_named

_YEAR = r"(?P<year>\d{4})"
_DAY = r"(?P<day>\d{1,2})"
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<name>[^\s\d.,/(-]{2,16})"
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR} ?[-/.年년] ?(?P<month>\d{{1,2}}) ?[-/.月월] ?{_DAY}[日일]?",
        rf"{_DAY} (?:tháng|thg) (?P<month>\d{{1,2}})(?:,| năm) {_YEAR}",
        r"(?<![\d.])(?P<one>\d{1,2})\u200f?(?P<mark>[-/.]) ?(?P<other>\d{1,2})\u200f?(?P=mark) ?(?P<year>\d{4}|\d\d?)",
        rf"{_DAY}(?P<name>\D{{3,24}}){_YEAR}",
        rf"{_MONTH}\.? {_DAY}{_ORDINAL},? {_YEAR}",
        rf"{_YEAR}\. gada {_DAY}\. {_MONTH}",
        rf"{_YEAR}(?P<name>\D{{3,20}}){_DAY}",
    )
]
_TIME = re.compile(
    r"(?P<lead>\D{1,8})(?P<hour>\d{1,2})"
    r"(?:(?:[:h]|\.(?=\d\d Uhr)|[時时] ?)(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?|(?= ?[ap]\.?m\b| Uhr))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?P<zone>Z\b| ?(?:UTC|GMT)\b(?![-+])| ?(?:UTC|GMT)?[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_AFTERNOON = ("午後", "下午", "晚上", "오후")
_MAX_WORDS, _MAX_LINKING = 4, 3


def dates_in(text: str, habits: Habits, *, with_time: bool = False) -> list[Reading]:
    """In ISO form, as the text gives them: no time zone is converted."""
    text = re.sub(r"\s", " ", text)
    readings: list[Reading] = []
    taken: set[int] = set()
    for found in (found for form in _FORMS for found in _overlapping(form, text)):
        if taken.isdisjoint(span := range(*found.span())) and (days := list(_days(found, habits))):
            taken.update(span)
            value, end = _moment(days[0], text, found.end()) if with_time else (days[0].isoformat(), found.end())
            readings.append(Reading(value, found.start(), end, len(set(days)) == 1))
    return sorted(readings, key=lambda reading: reading.start)


def day_first_in(text: str) -> bool | None:
    """Whether a text's unambiguous dates begin with the day, if they agree."""
    pairs = ((int(found["one"]), int(found["other"])) for found in _FORMS[2].finditer(text) if len(found["year"]) == 4)
    orders = {one > other for one, other in pairs if min(one, other) <= 12 < max(one, other) <= 31}
    return orders.pop() if len(orders) == 1 else None


def _overlapping(form: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position = 0
    while found := form.search(text, position):
        yield found
        position = found.start() + max(len(found[1]), 1)


def _days(found: re.Match[str], habits: Habits) -> Iterator[date]:
    """Each day that it can mean, the likeliest first."""
    parts, year = found.groupdict(), int(found["year"])
    if "one" in parts and habits.year_first and len(found["year"]) < 4:
        pairs, year = [(int(found["other"]), year)], _in_full(int(found["one"]))
    elif "one" in parts and len(found["year"]) == 1:
        return
    elif "one" in parts:
        if len(found["year"]) == 2:
            if found["mark"] == "." and len(found["one"] + found["other"]) < 4 and not habits.day_first:
                return  # A version, such as `1.2.10`.
            year = _in_full(year)
        one, other = int(found["one"]), int(found["other"])
        day_first = True if found["mark"] == "." else habits.day_first
        pairs = [(other, one), (one, other)] if day_first else [(one, other), (other, one)]
        pairs = pairs[:1] if day_first is not None and pairs[0][0] <= 12 else pairs
    elif "name" in parts:
        words = re.findall(r"[^\s.,،/’'()-]+", found["name"])
        named = (
            (word, months_named(word, habits.language, alone=len(words) == 1))
            for word in sorted(words, key=len, reverse=True)
        )
        name, months = next(((word, months) for word, months in named if months and len(word) > 1), ("", set()))
        # Beside the month may stand `de`, `of` or `th`, but not `12 comments, March 2021`.
        if len(words) > _MAX_WORDS or any(len(word) > _MAX_LINKING for word in words if word != name):
            return
        pairs = [(month, int(found["day"])) for month in sorted(months)]
    else:
        pairs = [(int(found["month"]), int(found["day"]))]
    for month, day in pairs if 1000 <= year < 2200 else ():
        with suppress(ValueError):
            yield date(year, month, day)


def _in_full(year: int) -> int:
    return year + (2000 if year < 69 else 1900)


def _moment(day: date, text: str, end: int) -> tuple[str, int]:
    """The day with the time that follows it, or at midnight."""
    if found := _TIME.match(text, end):
        hour = int(found["hour"])
        half = "p" if any(word in found["lead"] for word in _AFTERNOON) else (found["half"] or "").lower()
        hour = hour % 12 + 12 * (half == "p") if half else hour
        is_range = found["lead"] != "T" and not found["second"] and re.fullmatch(r" ?-\d\d:\d\d", found["zone"] or "")
        zone = re.sub(r"[^-+\d]", "", found["zone"]) or "Z" if found["zone"] and not is_range else ""
        with suppress(ValueError):
            clock = f"{hour:02}:{int(found['minute'] or 0):02}:{int(found['second'] or 0):02}"
            return datetime.fromisoformat(f"{day}T{clock}{zone}").isoformat(), found.end()
    return f"{day}T00:00:00", end
