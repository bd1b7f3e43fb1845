"""Reads BFCL cases, and judges calls by the rules of its syntax-tree checker."""

import json
import re
from pathlib import Path
from typing import Any

from leadrope import ToolCall

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")

Case = dict[str, Any]


def read_cases(data: Path, category: str) -> list[Case]:
    lines = (data / "bfcl" / f"{category}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def question(case: Case) -> str:
    return "\n".join(message["content"] for message in case["question"][0])


def is_right(calls: list[ToolCall], case: Case) -> bool:
    """Whether the calls are the expected ones, in any order."""
    unmatched = list(calls)
    for expected in case["ground_truth"]:
        ((name, accepted),) = expected.items()
        found = next((call for call in unmatched if call.name == name and _fits(call.arguments, accepted)), None)
        if found is None:
            return False
        unmatched.remove(found)
    return not unmatched


def _fits(given: dict[str, Any], accepted: dict[str, list[Any]]) -> bool:
    """An accepted value of "" means that the parameter may be left out."""
    return given.keys() <= accepted.keys() and all(
        any(_same(given[name], value) for value in values) if name in given else "" in values
        for name, values in accepted.items()
    )


def _same(given: Any, expected: Any) -> bool:
    if isinstance(expected, str):
        return isinstance(given, str) and _standard(given) == _standard(expected)
    if isinstance(expected, dict):
        listed = {key: value if isinstance(value, list) else [value] for key, value in expected.items()}
        return isinstance(given, dict) and _fits(given, listed)
    if isinstance(expected, list):
        return isinstance(given, list) and len(given) == len(expected) and all(map(_same, given, expected))
    return isinstance(given, bool) == isinstance(expected, bool) and given == expected


def _standard(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
