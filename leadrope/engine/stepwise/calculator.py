"""Works out a sum, a comparison or a date for the model."""

import ast
import math
import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from simpleeval import EvalWithCompoundTypes

_LONGEST = 200
_ISO_DATE = re.compile(r"\b(\d{4})-(?=\d\d-\d\d\b)0?(\d+)-0?(\d+)")
FUNCTIONS: dict[str, Any] = {function.__name__: function for function in (abs, len, max, min, round, sum, math.sqrt)}
FUNCTIONS |= {"date": date, "days": timedelta}
# The rest could make a small expression take long, or reach into objects.
_REFUSED = (ast.Attribute, ast.ListComp, ast.GeneratorExp, ast.DictComp)


def calculate(expression: str) -> str:
    evaluator = EvalWithCompoundTypes(functions=FUNCTIONS)
    evaluator.operators[ast.Pow] = math.pow  # It overflows at once, where integers would grow for minutes.
    evaluator.operators[ast.Add] = _counting_days(evaluator.operators[ast.Add])
    evaluator.operators[ast.Sub] = _counting_days(evaluator.operators[ast.Sub])
    del evaluator.operators[ast.LShift]
    for node in _REFUSED:
        evaluator.nodes.pop(node, None)
    try:
        return _shown(evaluator.eval(_ISO_DATE.sub(r"date(\1, \2, \3)", expression)))[:_LONGEST]
    except Exception:
        return "Error: write only numbers, operators, and date(year, month, day) or days(count)"


def _counting_days(operator: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda left, right: operator(left, timedelta(right) if type(left) is date and type(right) is int else right)


def _shown(value: Any) -> str:
    if isinstance(value, date):
        return f"{value}, a {value:%A}"
    if isinstance(value, timedelta):
        return f"{value.days} days"
    return f"{value:.12g}" if isinstance(value, float) else str(value)
