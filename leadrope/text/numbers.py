"""Finds numbers in text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from babel import Locale

from leadrope.text.locales import Habits, Reading, multipliers

_SAME_MARKS = str.maketrans("٫٬’−–\u00a0\u202f\u2009，．", ".''--   ,.")
_NUMBER = re.compile(
    r"(?<!\d)(?:\d{1,3}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?:[eE][-+]?\d\d?(?!\w))?"
)
# As in `19<sup>99</sup> €` and `19€99`. Two whole prices side by side have two signs.
_RAISED_CENTS = re.compile(
    r"(?P<sign>\D+)?(?P<number>(\d+(?:[.,]\d{3})*[.,]?)(?: |(?(sign)(?!)|(?P<euro>€)))(?P<cents>\d\d))"
    r"(?(sign)|(?(euro)|\D+))"
)
_MYRIADS = re.compile(r"(?:(\d+)[亿億억] ?)?(?:(\d+)[万萬만] ?)(\d{1,4}|\d,\d{3})(?![\d.])")
_UNIT = re.compile(r" ?([^\W\d_]+)")
_MINUS = re.compile(r"(?:^|[\s(:$€£])-[^\w\s]?$")
_MAX_LENGTH = 40
_MAX_AMOUNT = 32


def numbers_in(text: str, habits: Habits) -> Iterator[Reading]:
    text = text.translate(_SAME_MARKS)
    is_money = is_amount(text)
    if is_money and (split := _RAISED_CENTS.fullmatch(text)):
        yield Reading(_plain(Decimal(f"{re.sub('[.,]', '', split[3])}.{split['cents']}")), *split.span("number"))
        return
    for found in _MYRIADS.finditer(text) if len(text) < _MAX_LENGTH else ():
        yield Reading(
            int(found[1] or 0) * 10**8 + int(found[2]) * 10**4 + int(found[3].replace(",", "")), *found.span()
        )
        return
    for found in _NUMBER.finditer(text):
        if len(found[0]) > _MAX_LENGTH or not (read := _read(found[0], habits.decimal_mark)):
            continue
        (value, sure), (start, end) = read, found.span()
        sure |= is_money and value == int(value) and habits.decimal_mark is None  # Few prices have three decimals.
        if (unit := _UNIT.match(text, end)) and (factor := _factor(unit, habits, is_money)):
            value, end = value * factor, unit.end()
            sure &= is_money or len(unit[1]) > 1 or not unit[1].isascii()  # `4K` may be a screen.
        if _MINUS.search(text, max(start - 3, 0), start) and not text[: start - 1].rstrip()[-1:].isdigit():
            value, start = -value, text.rindex("-", 0, start)
        yield Reading(_plain(value), start, end, sure)


def decimal_mark_of(text: str) -> str | None:
    """The mark that a text's unambiguous amounts use, if they agree."""
    numbers = re.finditer(
        r"(\S{0,4} ?)(?<![\d.,])(?:\d{1,3}(?:[.,]\d{3}){1,5}|\d{1,15})([.,])\d\d(?!\d|[.,]\d)( ?\S{0,4})", text
    )
    amounts = (found for found in numbers if is_amount(f"{found[1]}1") or is_amount(f"1{found[3]}"))  # Not `9.00 Uhr`.
    ranked = Counter(found[2] for found in amounts).most_common()
    return ranked[0][0] if ranked and (len(ranked) == 1 or ranked[0][1] > 3 * ranked[1][1]) else None


def is_amount(text: str) -> bool:
    """Whether the text is a sum of money, and little else."""
    if len(text) > _MAX_AMOUNT or not any(map(str.isdigit, text)):
        return False
    words = re.findall(r"[^\W\d_]+", text)
    signed = any(unicodedata.category(character) == "Sc" for character in text)
    if words and text.startswith(words[0]) and re.search(r"\d\s+[^\s\d]+\s*\d", text) and words[0] not in _currencies():
        return False  # A name that ends in a number, and then a price.
    return len(words) <= 2 and (signed or not _currencies().isdisjoint(words))


@cache
def _currencies() -> frozenset[str]:
    """ISO codes, and the commonest signs that are letters."""
    letters = "zł Kč kr Kr Ft lei Lei лв руб грн тг kn din TL Rs Rp RM Fr 円 元 원 euro Euro euros dollars"
    return frozenset([*Locale("en").currencies, *letters.split()])


def _read(spelling: str, decimal_mark: str | None) -> tuple[Decimal, bool] | None:
    digits, _, exponent = spelling.lower().partition("e")
    marks = re.findall(r"\D", digits)
    groups = re.split(r"\D", digits)
    sure, has_fraction = True, bool(marks) and marks[-1] in ".," and marks.count(marks[-1]) == 1
    if marks in (["."], [","]) and len(groups[1]) == 3 and 0 < len(groups[0]) <= 3 and int(groups[0]):
        has_fraction = marks[0] == decimal_mark
        sure = decimal_mark is not None or marks[0] == ","
    whole, fraction = (groups[:-1], groups[-1]) if has_fraction else (groups, "0")
    # India groups by twos above the thousands. Anything else, such as `1.2.3`, is no number.
    if len(whole) > 1 and (len(whole[-1]) != 3 or any(len(group) not in (2, 3) for group in whole[1:])):
        return None
    return Decimal(f"{''.join(whole)}.{fraction}e{exponent or 0}"), sure


def _factor(unit: re.Match[str], habits: Habits, is_money: bool) -> int | None:
    word = unit[1]
    is_size = word in "kKMB" and (unit[0] == word or is_money)
    if len(word) == 1 and word.isascii() and not (is_size or (is_money and unit[0] == "m")):  # `5 m` is a length.
        return None
    known = multipliers(habits.language)
    return known.get(word.casefold()) or (known.get(word[0]) if word[0] > "\u3000" else None)


def _plain(value: Decimal) -> float:
    return int(value) if value == int(value) and abs(value) < 2**63 else float(value)
