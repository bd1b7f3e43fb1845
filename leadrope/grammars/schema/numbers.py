"""JSON numbers within bounds, digit by digit. Digits are limited, so that a number always ends."""

import math
from fractions import Fraction
from functools import lru_cache

from leadrope.grammars import charsets
from leadrope.grammars.nodes import EMPTY, NEVER, Node, Rule, chars, choice, optional, repeat, seq

WHOLE_DIGITS = 20
DECIMALS = 21  # What a double needs: 17 digits, after up to four zeros.
MAX_EXPONENT = 299

Bound = Fraction | None

_DIGIT = chars(charsets.between("0", "9"))
_LEADING = chars(charsets.between("1", "9"))
_WHOLE = choice("0", seq(_LEADING, repeat(_DIGIT, 0, WHOLE_DIGITS - 1)))
_FRACTION = optional(seq(".", repeat(_DIGIT, 1, DECIMALS)))
_SCIENTIFIC = seq(_LEADING, _FRACTION, chars(charsets.of("eE")))


@lru_cache(maxsize=256)
def between(low: Bound, high: Bound, decimals: int) -> Node:
    """The numbers from `low` to `high`, both included, with at most that many decimals."""
    negative = _unsigned(_negate(high), _negate(low), decimals, zero=False)
    return choice(_unsigned(low, high, decimals, zero=True), seq("-", negative))


def _unsigned(low: Bound, high: Bound, decimals: int, zero: bool) -> Node:
    scale = 10**decimals
    first = max(math.ceil((low or 0) * scale), 0 if zero else 1)
    # Where a bound lies beyond the usual digits, so may the number.
    width = max(WHOLE_DIGITS, len(str(first // scale)) + 1)
    last = 10**width * scale - 1
    if high is not None:
        last = min(last, math.floor(high * scale))
    return choice(_scaled(first, last, decimals), _with_exponent(low, high) if decimals == DECIMALS else NEVER)


def _scaled(first: int, last: int, decimals: int) -> Node:
    """The numbers from `first` to `last` in units of the last decimal place."""
    if first > last:
        return NEVER
    top = 10**decimals - 1
    (low, low_rest), (high, high_rest) = divmod(first, top + 1), divmod(last, top + 1)

    def fraction(least: int, most: int) -> Node:
        if not decimals:
            return EMPTY
        digits = seq(".", _digits(f"{least:0{decimals}}", f"{most:0{decimals}}", may_stop=True))
        return digits if least else optional(digits)

    if low == high:
        return seq(str(low), fraction(low_rest, high_rest))
    partial_low, partial_high = low_rest > 0, high_rest < top
    return choice(
        seq(str(low), fraction(low_rest, top)) if partial_low else NEVER,
        seq(_whole(low + partial_low, high - partial_high), fraction(0, top)),
        seq(str(high), fraction(0, high_rest)) if partial_high else NEVER,
    )


def _whole(low: int, high: int) -> Node:
    if low > high:
        return NEVER
    if low == 0:
        return choice("0", _whole(1, high))
    narrow, wide = len(str(low)), len(str(high))
    if narrow == wide:
        return _digits(str(low), str(high))
    partial_low, partial_high = low > 10 ** (narrow - 1), high < 10**wide - 1
    return choice(
        _digits(str(low), "9" * narrow) if partial_low else NEVER,
        seq(_LEADING, repeat(_DIGIT, narrow - 1 + partial_low, wide - 1 - partial_high)),
        _digits(str(10 ** (wide - 1)), str(high)) if partial_high else NEVER,
    )


def _digits(low: str, high: str, may_stop: bool = False) -> Node:
    """Digit strings from `low` to `high`, which are equally long. With `may_stop`, zeros at the end are optional."""
    if not low:
        return EMPTY
    zeros, nines = "0" * (len(low) - 1), "9" * (len(low) - 1)
    if low == zeros + "0" and high in (zeros + "0", nines + "9"):
        return repeat("0" if high == low else _DIGIT, 1 if may_stop else len(low), len(low))

    def then(first: int, last: int, least: str, most: str) -> Node:
        if first > last:
            return NEVER
        rest = _digits(least, most, may_stop)
        digit = chars(charsets.between(str(first), str(last)))
        return seq(digit, optional(rest) if may_stop and least == zeros else rest)

    first, last = int(low[0]), int(high[0])
    if first == last:
        return then(first, first, low[1:], high[1:])
    partial_low, partial_high = low[1:] != zeros, high[1:] != nines
    return choice(
        then(first, first, low[1:], nines) if partial_low else NEVER,
        then(first + partial_low, last - partial_high, zeros, nines),
        then(last, last, zeros, high[1:]) if partial_high else NEVER,
    )


def _with_exponent(low: Bound, high: Bound) -> Node:
    """Forms such as 1.5e-07, for each power of ten whose numbers are all within the bounds."""
    if high is not None and high <= 0:
        return NEVER
    least = max(-MAX_EXPONENT, -_floor_log(1 / low)) if low is not None and low > 0 else -MAX_EXPONENT
    most = min(MAX_EXPONENT, _floor_log(high) - 1) if high is not None else MAX_EXPONENT
    return seq(_SCIENTIFIC, _exponents(least, most))


def _exponents(least: int, most: int) -> Node:
    return choice(
        seq(optional("+"), optional("0"), _whole(max(least, 0), most)),
        seq("-", optional("0"), _whole(max(-most, 1), -least)),
    )


def _floor_log(value: Fraction) -> int:
    estimate = len(str(value.numerator)) - len(str(value.denominator))
    return estimate if Fraction(10) ** estimate <= value else estimate - 1


def _negate(bound: Bound) -> Bound:
    return None if bound is None else -bound


INTEGER = Rule("integer", seq(optional("-"), _WHOLE), lexeme=True)
NUMBER = Rule(
    "number",
    seq(
        optional("-"),
        choice(seq(_WHOLE, _FRACTION), seq(_SCIENTIFIC, _exponents(-MAX_EXPONENT, MAX_EXPONENT))),
    ),
    lexeme=True,
)
