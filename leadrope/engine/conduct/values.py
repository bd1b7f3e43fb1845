"""Finds the values in a call that neither the user nor a result gave."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, TypeGuard

from leadrope.backends.backend import Piece
from leadrope.text import words
from leadrope.text.dates import dates_in
from leadrope.text.locales import habits_of
from leadrope.text.numbers import numbers_in

Leaf = str | int | float

_LONGEST_NAME = 3
"""In words. Anything longer is composed."""
_FACTOR = 100
"""Up to this, a number in a sum may come from words: a half, a week, per cent."""
_MOMENT = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?:[T ].*)?|\d\d?:\d\d.*")
_CODE = re.compile(r"\S*@\S+|\S+://\S+|(?=\S*\d)(?=\S*[^\d.,])[\w-]{3,}|\d{4,}|[<{].*[>}]")


def unsourced(arguments: dict[str, Any], known: str) -> Iterator[tuple[str, Leaf]]:
    """Each with the name that it stands under."""
    for name, value in _leaves("", arguments):
        if not is_sourced(value, known):
            yield name, value


def is_sourced(value: Leaf, known: str) -> bool:
    return is_composed(value) or _is_in(known, value)


def with_sound_sums(known: str, sums: Sequence[str]) -> str:
    """The text, and the sums over its numbers. One over a number that was made up only disguises it."""
    for line in sums:
        if all(one <= _FACTOR for one in numbers_of(line.rpartition(" = ")[0]) - numbers_of(known)):
            known += f"\n{line}"
    return known


def sureness(spelling: str, pieces: Sequence[Piece]) -> float:
    """The probability with which the model wrote this; 0 if it did not."""
    text = "".join(piece.text for piece in pieces)
    if (start := text.rfind(spelling)) < 0:
        return 0.0
    ends = list(accumulate(len(piece.text) for piece in pieces))
    own = pieces[bisect_right(ends, start) : bisect_left(ends, start + len(spelling)) + 1]
    return math.exp(sum(piece.logprob or 0 for piece in own))


def is_code(value: Leaf) -> bool:
    """Whether it has the look of an identifier, an address or a placeholder, which cannot be worked out."""
    return isinstance(value, str) and bool(_CODE.fullmatch(value)) and not is_moment(value)


def is_moment(value: object) -> bool:
    return isinstance(value, str) and bool(_MOMENT.fullmatch(value))


def is_name(value: object) -> TypeGuard[str]:
    """Whether it is a few words, as a person would call a thing. One word alone may well be an identifier."""
    return isinstance(value, str) and 1 < len(value.split()) <= _LONGEST_NAME and not any(map(str.isdigit, value))


def is_composed(value: Leaf) -> bool:
    return isinstance(value, str) and (len(value.split()) > _LONGEST_NAME or not value.strip())


def numbers_of(text: str) -> set[float]:
    """Without their signs, and with those that are spelt out."""
    written = {abs(float(reading.value)) for reading in numbers_in(text, habits_of("en"))}
    return written | {float(term) for term in words.terms(text) if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", term)}


def is_spelt_in(text: str, value: Leaf) -> bool:
    return value != "" and bool(re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", text, re.IGNORECASE))


def _is_in(known: str, value: Leaf) -> bool:
    if not isinstance(value, str):
        return abs(value) in numbers_of(known) and (value >= 0 or bool(re.search(rf"[-−]\W?{int(-value)}", known)))
    if is_spelt_in(known, value):
        return True
    if is_moment(value):
        return any(value.startswith(str(day.value)) for day in dates_in(known, habits_of("en")))
    return not is_code(value) and not set(words.keywords(value)).isdisjoint(words.terms(known))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Leaf]]:
    if isinstance(value, dict):
        yield from (leaf for key, member in value.items() for leaf in _leaves(key, member))
    elif isinstance(value, list):
        yield from (leaf for member in value for leaf in _leaves(name, member))
    elif value is not None and not isinstance(value, bool):
        yield name, value
