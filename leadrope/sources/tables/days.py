"""Reads a column of dates or times."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, date, datetime, time

from leadrope.errors import SourceError
from leadrope.text.dates import dates_in
from leadrope.text.locales import Habits

_NUMERIC = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?\d\d")
_ISO, _FULL_YEAR = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d{4}")
_BEFORE_A_SHORT_YEAR = re.compile(r"^\d\d?([- ])[^\W\d]{3,9}\.?\1(?=\d\d(?![\d:]))")  # As in Excel's `15-Jan-24`.
_WEEKDAY = re.compile(r"(?:\w{3}\.?,? |\w+day,? )?")
_CLOCK = re.compile(r"(-?)(\d{1,5}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MAX_LENGTH, _YEARS_AHEAD = 50, 20


def orders_in(spellings: Collection[str]) -> set[bool]:
    """Whether the day comes first, in each date that shows it."""
    pairs = ((int(found[1]), int(found[3])) for text in spellings if (found := _NUMERIC.match(text)))
    return {one > other for one, other in pairs if min(one, other) <= 12 < max(one, other) <= 31}


def hours_of(text: str) -> float | None:
    """Of a duration such as `7:30` or `36:15:00`."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    return (-1 if found[1] else 1) * (int(found[2]) + int(found[3]) / 60 + float(found[4] or 0) / 3600)


def days(
    spellings: Collection[str], orders: set[bool], place: str, note: Callable[[str], None]
) -> dict[str, date] | None:
    """Each spelling's value, if all have one. Raises if the order of day and month is in doubt."""
    habits = Habits(day_first=next(iter(orders)) if len(orders) == 1 else None)
    values, doubtful = {}, []
    for text in spellings:
        if not (read := moment(text, habits)):
            return None
        values[text] = read[0]
        doubtful += [] if read[1] else [text]
    if doubtful:
        raise SourceError(
            f"In {place}, `{min(doubtful)}` could have the day or the month first. Save the dates as YYYY-MM-DD."
        )
    if short := min((text for text in values if not _FULL_YEAR.search(text)), default=None):
        note(f"years have two digits: `{short}` is read as {values[short].date()}")
    if len(zones := {value.utcoffset() for value in values.values()}) > 1:  # Their clocks could not be compared.
        note(
            "the times are in several zones, and are converted to UTC" + ". Those without one are not" * (None in zones)
        )
        values = {text: value.astimezone(UTC) if value.tzinfo else value for text, value in values.items()}
    has_times = any(value.time() != time() for value in values.values())
    return {text: value.replace(tzinfo=None) if has_times else value.date() for text, value in values.items()}


def moment(text: str, habits: Habits) -> tuple[datetime, bool] | None:
    """Its value, and whether that is sure. Around it may stand a weekday, but no other words."""
    if _ISO.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text), True
    spelt = _BEFORE_A_SHORT_YEAR.sub(r"\g<0>20", text)
    found = dates_in(spelt, habits, with_time=True) if len(text) < _MAX_LENGTH else []
    if len(found) != 1 or not _WEEKDAY.fullmatch(spelt[: found[0].start]) or spelt[found[0].end :].strip(" ."):
        return None
    value = datetime.fromisoformat(str(found[0].value))
    if value.year > date.today().year + _YEARS_AHEAD and not _FULL_YEAR.search(text):  # A birthday, say.
        value = value.replace(year=value.year - 100)
    return value, found[0].sure
