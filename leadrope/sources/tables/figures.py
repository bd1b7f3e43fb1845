"""Reads a cell that is a number and nothing else."""

import re
from functools import lru_cache
from typing import NamedTuple

from leadrope.sources.tables.cells import Exact

YEAR = re.compile(r"(?:19|20)\d\d")
_SAME_MARKS = str.maketrans("’−–－．，％￥\u00a0\u202f\u2009", "'---.,%¥   ")
_SAME_UNITS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "JPY": "¥"}
# Not every currency's code: `TOP 10` and `PHP 8` are no sums.
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|kr|zł|Kč|Ft"
_UNIT = rf"[A-Z]{{0,2}}\$|[£¥₠-₿%円元]|(?:{_CODES})\b"
_AMOUNT = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[-+]?) ?(?P<before>{_UNIT})? ?(?P<inner>-?)(?P<digits>[\d.,][\d.,' ]*?)"
    rf"(?P<trailing>-?)(?:(?<=\d)[.,]-{{1,2}})? ?(?P<after>{_UNIT})?(?(bracket)\))"
)
_DIGITS = {  # India groups by twos above the thousands.
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3}|,\d\d)*[,' ]\d{3})(?:\.(\d+))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?"),
}
_PLAIN = {mark: re.compile(rf"-?(?:0|[1-9][0-9]{{0,14}})([{mark}][0-9]+)?") for mark in ".,"}
_SCIENTIFIC = {mark: re.compile(rf"[-+]?\d+(?:[{mark}]\d+[eE][-+]?|[eE][-+])\d{{1,3}}") for mark in ".,"}
_IDENTIFIER = re.compile(r"0\d+|\d{16,}|\+\d{8,}|\+\d+ .*")
_DIGITS_ONLY = re.compile(r"\W*\d[\d\W]*")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\dT.*|\d\d?[-. ]+[^\W\d]{3,9}[-., ]+\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}")
_MAX_LENGTH = 40


class Figure(NamedTuple):
    value: float
    unit: str = ""


@lru_cache(maxsize=2**16, typed=True)
def figure(text: str, mark: str) -> Figure | None:
    """With this decimal mark. Postal codes, telephone numbers and long identifiers are none."""
    if isinstance(text, Exact):
        return Figure(int(text) if text.lstrip("-").isdigit() else float(text))
    if len(text) > _MAX_LENGTH:
        return None
    if plain := _PLAIN[mark].fullmatch(text):
        return Figure(float(text.replace(",", ".")) if plain[1] else int(text))
    text = text.translate(_SAME_MARKS)
    if _SCIENTIFIC[mark].fullmatch(text):
        return Figure(float(text.replace(",", ".")))
    amount = None if _IDENTIFIER.fullmatch(text) else _AMOUNT.fullmatch(text)
    if not amount or not (parts := _DIGITS[mark].fullmatch(amount["digits"])):
        return None
    whole = re.sub(r"\D", "", parts[1]) or "0"
    size = float(f"{whole}.{parts[2]}") if parts[2] else int(whole)
    is_negative = amount["bracket"] or "-" in amount.group("sign", "inner", "trailing")
    unit = amount["before"] or amount["after"] or ""
    return Figure(-size if is_negative else size, _SAME_UNITS.get(unit, unit))


def is_figure(text: str) -> bool:
    return bool(figure(text, ".") or figure(text, ","))


def is_quantity(cell: str) -> bool:
    """A number, date, time or code."""
    return bool(_DIGITS_ONLY.fullmatch(cell) or _DATE_OR_TIME.fullmatch(cell)) or is_figure(cell)
