"""The strings and numbers of a case."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

from leadrope.grammars.automata import TooIntricate, restrict
from leadrope.grammars.nodes import (
    ANY_TEXT,
    NEVER,
    Chars,
    Node,
    Repeat,
    choice,
    lexeme,
    repeat,
    seq,
)
from leadrope.grammars.regex import parse_pattern
from leadrope.grammars.schema import numbers
from leadrope.grammars.schema.case import EXCEPT, EXCEPT_PATTERN, Case
from leadrope.grammars.schema.formats import FORMATS, QUOTE
from leadrope.grammars.schema.spelling import CHARACTER, STRING, other_than, spell

_MAX_LISTED_MULTIPLES = 1000
_MAX_EXCLUDED_LENGTH = 100


def string(case: Case, quotes: Node | None) -> Node:
    least, most = case.counts("Length")
    keep, drop = _patterns(case)
    excluded = [value for value in case.joined(EXCEPT) if isinstance(value, str)]
    if quotes is not None and QUOTE in case.each("format"):
        if keep or drop or excluded or least > 1 or most is not None:
            case.leave("the constraints on a quote")
        inside = spell(quotes)
    elif not (keep or drop or excluded):
        if (least, most) == (0, None):
            return STRING
        inside = repeat(CHARACTER, least, most)
    elif not (keep or drop) and (least, most) == (0, None) and max(map(len, excluded)) <= _MAX_EXCLUDED_LENGTH:
        inside = other_than(excluded)
    else:
        drop += [choice(*excluded)] if excluded else []
        inside = spell(_matching(case, keep or [ANY_TEXT], drop, least, most))
    return lexeme(case.name, seq('"', inside, '"'))


def _patterns(case: Case) -> tuple[list[Node], list[Node]]:
    formats = [parse_pattern(FORMATS[name], whole=True) for name in case.each("format") if name in FORMATS]
    patterns = [*map(parse_pattern, case.each("pattern")), *formats]
    keep = [node for pattern in patterns for node in pattern.keep]
    drop = [node for pattern in patterns for node in pattern.drop]
    if not all(pattern.exact for pattern in patterns):
        case.leave("pattern")
    for pattern in map(parse_pattern, case.joined(EXCEPT_PATTERN)):
        if pattern.exact and len(pattern.keep) == 1 and not pattern.drop:
            drop += pattern.keep
        else:
            case.leave("pattern")
    return list(dict.fromkeys(keep)), drop


def _matching(case: Case, keep: Sequence[Node], drop: Sequence[Node], least: int, most: int | None) -> Node:
    first, alone = keep[0], len(keep) == 1 and not drop
    if alone and isinstance(first, Repeat) and isinstance(first.item, Chars):
        tightest = min((bound for bound in (most, first.most) if bound is not None), default=None)
        return repeat(first.item, max(least, first.least), tightest)
    if alone and (least, most) == (0, None):
        return first
    try:
        return restrict(keep, drop, least, most)
    except TooIntricate:
        if most is None:
            case.leave("pattern")
            return first
        case.leave("maxLength")
        return _matching(case, keep, drop, least, None) if least <= most else NEVER


def number(case: Case, whole: bool) -> Node:
    low, high = _bound(case, "minimum", +1, whole), _bound(case, "maximum", -1, whole)
    steps = [Fraction(str(step)) for step in case.each("multipleOf")]
    holes = sorted({value for value in case.joined(EXCEPT) if type(value) in (int, float)})
    if low is None and high is None and not steps and not holes:
        return numbers.INTEGER if whole else numbers.NUMBER
    if steps:
        if holes:
            case.leave("not")
        return lexeme(case.name, _multiples(case, low, high, [*steps, Fraction(1)] if whole else steps))
    ranges = []
    for below, above in pairwise([None, *holes, None]):
        starts = [bound for bound in (low, _beyond(below, +1, whole)) if bound is not None]
        ends = [bound for bound in (high, _beyond(above, -1, whole)) if bound is not None]
        decimals = 0 if whole else numbers.DECIMALS
        ranges.append(numbers.between(max(starts, default=None), min(ends, default=None), decimals))
    return lexeme(case.name, choice(*ranges))


def _bound(case: Case, keyword: str, inward: int, whole: bool) -> Fraction | None:
    """The tightest bound on one side, made inclusive."""
    bounds = []
    for part in case.parts:
        exclusive = part.get(f"exclusive{keyword.title()}", False)
        if keyword in part:  # Draft 4 marks this bound as exclusive, where later drafts give another.
            bounds.append(_beyond(part[keyword], inward, whole) if exclusive is True else _exact(part[keyword]))
        if not isinstance(exclusive, bool):
            bounds.append(_beyond(exclusive, inward, whole))
    return max((bound for bound in bounds if bound is not None), key=lambda bound: bound * inward, default=None)


def _beyond(value: float | None, direction: int, whole: bool) -> Fraction | None:
    """The nearest number past `value` that still differs from it once parsed."""
    if value is None:
        return None
    if whole or abs(value) >= 2**53:
        return Fraction(math.floor(value) + 1 if direction > 0 else math.ceil(value) - 1)
    return _exact(math.nextafter(value, direction * math.inf))


def _exact(value: float) -> Fraction:
    return Fraction(value) if abs(value) >= 2**53 else Fraction(str(value))


def _multiples(case: Case, low: Fraction | None, high: Fraction | None, steps: list[Fraction]) -> Node:
    step = Fraction(math.lcm(*(s.numerator for s in steps)), math.gcd(*(s.denominator for s in steps)))
    decimals = next((n for n in range(numbers.DECIMALS) if (step * 10**n).denominator == 1), numbers.DECIMALS)
    if step * 10**decimals == 1:
        return numbers.between(low, high, decimals)
    if low is not None and high is not None and (high - low) / step <= _MAX_LISTED_MULTIPLES:
        values = (n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1))
        return choice(*(numbers.between(value, value, decimals) for value in values))
    within = numbers.between(low, high, decimals)
    if decimals == 0 and 1000 % step == 0:  # Then the last three digits decide.
        places = next(n for n in (1, 2, 3) if 10**n % step == 0)
        multiples = range(0, 10**places, int(step))
        short = seq(repeat("-", 0, 1), choice(*map(str, multiples)))
        try:
            return restrict([within, choice(short, seq(ANY_TEXT, choice(*(f"{n:0{places}}" for n in multiples))))])
        except TooIntricate:
            pass
    case.leave("multipleOf")
    return within
