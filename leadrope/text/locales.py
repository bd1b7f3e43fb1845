"""How each language writes numbers and dates, from Unicode's locale data."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError

# Tried on a page that names no language, or the wrong one. Loading them all would take over 100 MB.
_COMMON = "en de fr es it pt nl pl cs sk sl hr ro hu ru uk bg sr el tr sv da nb fi et lv lt ca id ar he hi zh ja ko"


class Reading(NamedTuple):
    """A value, and where its spelling stands in a text."""

    value: float | str
    start: int
    end: int
    sure: bool = True
    """False if the spelling can be read another way, as `1.299` and `01/02/2024` can."""


class Habits(NamedTuple):
    """What settles a spelling that has two readings. None where nothing does."""

    language: str = ""
    decimal_mark: str | None = None
    day_first: bool | None = None
    year_first: bool = False


@lru_cache(maxsize=256)
def habits_of(tag: str) -> Habits:
    """Those of a language tag, such as `de` or `en-GB`."""
    language, *rest = re.split("[-_]", tag.strip().lower())
    for name in ("_".join([language, *rest[:1]]), language):
        with suppress(UnknownLocaleError, ValueError):
            locale = Locale.parse(name)
            pattern = locale.date_formats["short"].pattern
            if language == "en" and not locale.territory:  # Templates say this whatever the page's country.
                return Habits("en")
            mark = locale.number_symbols["latn"]["decimal"]
            return Habits(locale.language, mark, pattern.find("d") < pattern.find("M"), pattern.startswith("y"))
    return Habits()


def months_named(word: str, language: str, *, alone: bool) -> set[int]:
    """The months that a word can name: `listopad` is November in Polish, and October in Croatian."""
    word = word.casefold()
    for known in (language or "en", "en"):
        if found := _months(known).get(word):
            return found
    if len(word) < 4 and not alone:  # `ago` and `out` are months in Spanish and Portuguese.
        return set()
    return {month for other in _COMMON.split() for month in _months(other).get(word, ())}


@cache
def _months(language: str) -> Mapping[str, set[int]]:
    months = defaultdict(set)
    for widths in Locale(language).months.values():
        for width in ("wide", "abbreviated"):
            for month, name in widths[width].items():
                word = max(re.split(r"[\s.’'-]+", name.casefold()), key=len)  # Catalan has `de març`.
                months[word].add(month)
                if language == "he":  # Its "in" is part of the word.
                    months[f"ב{word}"].add(month)
    if language == "en":
        months["sept"].add(9)
    return dict(months)


@cache
def multipliers(language: str) -> Mapping[str, int]:
    """Words such as `million`, `Mio` and `万`."""
    found = {"bn": 10**9, "k": 1000, "m": 10**6}
    for known in ("en", "zh", "ja", "ko", language or "en"):
        for plurals in Locale(known).compact_decimal_formats.values():
            for size, form in (entry for forms in plurals.values() for entry in forms.items()):
                if spelt := re.fullmatch(r"(0+)\s*([^\W\d]+)\W*", form.pattern):
                    found[spelt[2].casefold()] = int(size) // 10 ** (len(spelt[1]) - 1)
    return found
