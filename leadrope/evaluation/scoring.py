"""Whether a result is the one that a case expects. No model is asked."""

import math
import re
from collections.abc import Sequence
from typing import Any

from leadrope.evaluation.cases import ExpectedCall
from leadrope.messages import ToolCall
from leadrope.text import words
from leadrope.text.dates import dates_in
from leadrope.text.locales import habits_of
from leadrope.text.numbers import numbers_in

# An answer may round to two decimals.
_ROUNDING = 0.00501
_ARTICLE = re.compile(r"^(?:an?|the) (?=\S)", re.IGNORECASE)


def holds(answer: str, expected: str | float) -> bool:
    """Whether the answer has these words in this order, or this number or date however it is written."""
    habits = habits_of("en")
    if isinstance(expected, int | float) and not isinstance(expected, bool):
        written = [float(reading.value) for reading in numbers_in(answer, habits)]
        spelt = [float(term) for term in words.terms(re.sub(r"\d", "", answer)) if term.isdecimal()]
        return any(math.isclose(number, expected, abs_tol=_ROUNDING) for number in written + spelt)
    if any(reading.value == expected for reading in dates_in(answer, habits)):
        return True
    wanted = words.in_order(_ARTICLE.sub("", str(expected)))
    return f" {' '.join(wanted)} " in f" {' '.join(words.in_order(answer))} " if wanted else str(expected) in answer


def same(given: Any, expected: Any) -> bool:
    """Text is compared by its letters and digits. `{"any_of": [...]}` lists several right values."""
    match expected:
        case {"any_of": list(options)}:
            return any(same(given, option) for option in options)
        case dict():
            return isinstance(given, dict) and all(same(given.get(key), value) for key, value in expected.items())
        case list():
            return isinstance(given, list) and len(given) == len(expected) and all(map(same, given, expected))
        case str():
            return isinstance(given, str) and _standard(given) == _standard(expected)
    return isinstance(given, bool) == isinstance(expected, bool) and bool(given == expected)


def fits(call: ToolCall, expected: ExpectedCall) -> bool:
    return call.name == expected.name and same(call.arguments, expected.arguments)


def are_the_calls(calls: Sequence[ToolCall], expected: Sequence[ExpectedCall]) -> bool:
    return len(calls) == len(expected) and not missing(calls, expected)


def missing(calls: Sequence[ToolCall], expected: Sequence[ExpectedCall]) -> list[ExpectedCall]:
    """Those left over when as many as can be are paired with a call of their own, in any order."""
    partners: dict[int, ExpectedCall] = {}

    def pair(wanted: ExpectedCall, tried: set[int]) -> bool:
        for number, call in enumerate(calls):
            if number not in tried and fits(call, wanted):
                tried.add(number)
                if number not in partners or pair(partners[number], tried):
                    partners[number] = wanted
                    return True
        return False

    return [wanted for wanted in expected if not pair(wanted, set())]


def _standard(text: str) -> str:
    """A number keeps its sign and its point."""
    return "".join(re.findall(r"(?<!\w)-(?=\d)|(?<=\d)\.(?=\d)|[^\W_]", text.casefold())) or text.strip()
