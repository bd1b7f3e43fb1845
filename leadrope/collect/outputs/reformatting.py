"""Tells what a spreadsheet does to a cell that it only opens and saves from what a person does to it."""

import re
from collections import Counter
from decimal import Decimal
from itertools import zip_longest
from typing import Literal

from leadrope.sources.tables.figures import figure
from leadrope.text.locales import months_named

Verdict = Literal["same", "edited", "day first", "month first"]
"""The last two: it is the same date, if that is how the file writes dates."""

# Spreadsheets write these in their own language.
_TRUTHS = {
    "true": ("true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "sant", "sand", "prawda", "истина"),
    "false": ("false", "falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "fałsz", "ложь"),
}
_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d).*)?")
_NUMERIC_DATE = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d|\d{4})\.?(?: (\d\d?:\d\d.*))?")
_DECIMAL = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:E[-+]?\d{1,3})?", re.IGNORECASE)
_AS_A_DATE = re.compile(r"[^\W\d]{3}|\d([-/.])\d\d?\1\d|\d:\d\d:\d\d")
_BEYOND_ASCII = re.compile(r"[?\x80-\U0010ffff]+")
# Excel's General format shows about this many digits, and writes what it shows.
_SHOWN_DIGITS = 9
_MAX_DATE_LENGTH = 40


def compare(written: str, saved: str) -> Verdict:
    written, saved = (" ".join(text.split()).removeprefix("'") for text in (written, saved))
    if written == saved or saved.casefold() in _TRUTHS.get(written.casefold(), ()):
        return "same"
    if iso := _ISO.fullmatch(written):
        return _compare_dates(iso, saved)
    is_same = _is_same_number(written, saved) or _is_taken_for_a_date(written, saved) or _lost_letters(written, saved)
    return "same" if is_same else "edited"


def _compare_dates(iso: re.Match[str], saved: str) -> Verdict:
    year, month, day, hour, minute = (int(part or 0) for part in iso.groups())
    if found := _NUMERIC_DATE.fullmatch(saved):
        pair, clock = (int(found[1]), int(found[3])), _numbers(found[5] or "0:00")
        if int(found[4]) not in (year, year % 100) or (clock[0] % 12, clock[1]) != (hour % 12, minute):
            return "edited"
        if pair == (day, month) == (month, day):
            return "same"
        return "day first" if pair == (day, month) else "month first" if pair == (month, day) else "edited"
    if re.match(r"\d{4}\D", saved):  # It may have lost its end, or gained zeros there.
        pairs = zip_longest(_numbers(iso[0]), _numbers(saved))
        return "same" if all(new in (old, None) or (old, new) == (None, 0) for old, new in pairs) else "edited"
    return "same" if _is_taken_for_a_date(iso[0].replace("T", " "), saved) else "edited"


def _is_same_number(written: str, saved: str) -> bool:
    """Less its zeros in front, its separators or its last digits, as with an ISBN that became `9.78031E+12`."""
    plain = saved.replace(",", ".")
    if not _DECIMAL.fullmatch(written):
        return any((read := figure(written, mark)) and read == figure(saved, mark) for mark in ".,")
    if not _DECIMAL.fullmatch(plain) or re.match(r"0\d", saved):
        return False
    old, new = Decimal(written), Decimal(plain)
    _, digits, exponent = new.as_tuple()
    if "E" in plain.upper() or (len(digits) >= _SHOWN_DIGITS and "." in plain):
        return 2 * abs(old - new) <= Decimal(10) ** int(exponent)
    return old == new or (len(digits) > 15 and abs(old - new) < abs(old) / 10**14)  # A double's precision.


def _is_taken_for_a_date(written: str, saved: str) -> bool:
    """As `1-2` becomes `02-Jan`, and `10:30` becomes `10:30:00 AM`. A year or a day may be made up."""
    if max(len(written), len(saved)) > _MAX_DATE_LENGTH or not _AS_A_DATE.search(saved):
        return False
    (old, old_shape), (new, new_shape) = _date_parts(written), _date_parts(saved)
    is_filled_in = old.total() < 3 and (new - old).total() <= 1
    return old.total() > 1 and old_shape != new_shape and old <= new and (old == new or is_filled_in)


def _date_parts(text: str) -> tuple[Counter[int], str]:
    """Its numbers and months, and what stands between them. None of either if it has other words."""
    words = [word for word in re.findall(r"[^\W\d]+", text.casefold()) if word not in ("am", "pm")]
    months = [min(months_named(word, "", alone=True), default=0) for word in words]
    numbers = [number % 100 for number in _numbers(text)]
    if "pm" in text.casefold() and (clock := re.search(r"(\d\d?):", text)) and int(clock[1]) < 12:
        numbers[numbers.index(int(clock[1]))] += 12
    return Counter(filter(None, [*numbers, *months]) if all(months) else ()), re.sub(r"\d+", "0", text)


def _lost_letters(written: str, saved: str) -> bool:
    """A code page has `?` for what it lacks."""
    is_alike = _BEYOND_ASCII.sub("?", written) == _BEYOND_ASCII.sub("?", saved)
    return is_alike and saved.count("?") > written.count("?") and set(saved) <= {*written, "?"}


def _numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d{1,9}", text)]
