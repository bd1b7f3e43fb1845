"""Reads results as records, to find what is known about the thing that a call names."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from leadrope.engine.conduct.values import is_spelt_in
from leadrope.messages import NOTHING_FOUND, Step, ToolCall
from leadrope.text import words

Record = dict[str, Any]
"""Plain values, by name."""

_MAX_DEPTH = 4


class Subject(NamedTuple):
    """The argument that says which record a call is about."""

    parameter: str
    value: Any


def records_of(step: Step) -> list[Record]:
    """One for each item of a list, and otherwise one in all. A bare value is named after its tool."""
    try:
        result = json.loads(step.result)
    except (ValueError, RecursionError):
        result = step.result
    records = [record for record in _records(result, step.tool, _MAX_DEPTH) if record]
    return [_plain(step.arguments) | records[0]] if len(records) == 1 else records


def is_fruitless(step: Step) -> bool:
    return step.failed or step.result in (NOTHING_FOUND, "{}")


def subject_of(call: ToolCall, steps: Sequence[Step]) -> Subject | None:
    """The argument whose value is in the fewest records."""
    records = [record for step in steps for record in records_of(step)]
    keys = [Subject(name, value) for name, value in call.arguments.items() if type(value) in (str, int)]
    counts = {key: count for key in keys if (count := sum(has(record, key.value) for record in records))}
    return min(counts, key=counts.__getitem__, default=None)


def others_like(subject: Subject | None, steps: Sequence[Step], task: str) -> list[Subject]:
    """The other items of the list that the subject was picked from. There are none if the task names it."""
    if subject is None:
        return []
    for records in map(records_of, reversed(steps)):
        if len(records) > 1 and (own := next((r for r in records if has(r, subject.value)), None)):
            rest = [record for record in records if record is not own]
            unique = [value for value in own.values() if not any(has(record, value) for record in rest)]
            if any(is_spelt_in(task, value) for value in unique if isinstance(value, str) or value == subject.value):
                return []
            key = next(name for name, value in own.items() if has({name: value}, subject.value))
            return [Subject(subject.parameter, record[key]) for record in rest if key in record]
    return []


def facts_about(subjects: Sequence[Subject | None], steps: Sequence[Step]) -> list[Record]:
    """For each: its own fields, and those of single results that are not about others of its kind."""
    results = [(step, records_of(step)) for step in steps]
    by_value = [
        {str(one).casefold(): record for record in records for one in record.values()} for _, records in results
    ]

    def facts(parameter: str | None, key: Any) -> Record:
        own, others = Record(), list[tuple[Step, Record]]()
        for (step, records), index in zip(results, by_value, strict=True):
            if key is not None and (record := index.get(str(key).casefold())):
                # A test of its own number would always hold.
                own |= {name: one for name, one in record.items() if one != key or name not in (parameter, step.tool)}
            elif len(records) == 1 and parameter not in step.arguments:
                others.append((step, {name: value for name, value in records[0].items() if name not in step.arguments}))
        return _merged(own, others)

    return [facts(*(subject or (None, None))) for subject in subjects]


def listed_under(call: ToolCall, facts: Record) -> float | None:
    """The number that a table by name, such as `{"red wool": 3, "silk": 9}`, has for the thing that the call names."""
    names = [set(words.terms(value)) for value in call.arguments.values() if isinstance(value, str)]
    found = [
        value
        for field, value in facts.items()
        if type(value) in (int, float) and any(set() < name <= set(words.terms(field)) for name in names)
    ]
    return found[0] if len(found) == 1 else None


def differences(record: Record, others: Sequence[Record]) -> Record:
    """The fields that could tell it from one of the others."""
    return {
        name: value
        for name, value in record.items()
        if any(name not in other or other[name] != value for other in others)
    }


def has(record: Record, value: Any) -> bool:
    return value is not None and any(str(one).casefold() == str(value).casefold() for one in record.values())


def _merged(own: Record, others: Sequence[tuple[Step, Record]]) -> Record:
    """Under names that a test can use. One that would be unclear gets its call's arguments, as in `balance_savings`."""
    uses = Counter([*own, *(name for _, record in others for name in record)])
    for step, record in others:
        for name, value in record.items():
            is_plain = (uses[name] == 1 and name != step.tool) or (name, value) in own.items()
            own["_".join([name, *map(str, () if is_plain else _plain(step.arguments).values())])] = value
    return {re.sub(r"\W+|^(?=\d)", "_", name): value for name, value in own.items()}


def _records(value: Any, name: str, depth: int) -> Iterator[Record]:
    if not isinstance(value, dict | list):
        yield {name: value}
    elif not depth:
        return
    elif isinstance(value, list):
        yield from (record for item in value for record in _records(item, name, depth - 1))
    elif all(isinstance(member, dict) for member in value.values()):
        yield from ({"name": key} | _plain(member) for key, member in value.items())
    else:
        lists = [(key, member) for key, member in value.items() if isinstance(member, list)]
        items = [_plain(value) | item for key, member in lists for item in _records(member, key, depth - 1)]
        yield from items or [_plain(value)]


def _plain(members: dict[str, Any]) -> Record:
    return {name: value for name, value in members.items() if not isinstance(value, dict | list)}
