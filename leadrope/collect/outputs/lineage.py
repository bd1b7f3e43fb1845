"""Follows a row through a source's later versions, in which its place and some of its values may have changed."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from leadrope.collect.rows import Row


def ancestors(old: Sequence[Row], new: Sequence[Row]) -> list[int | None]:
    """For each new row, the place of the old one that it continues."""
    found: list[int | None] = [None] * len(new)
    marks: list[Callable[[Row], object]] = [
        lambda row: (row.input, row.uncorrected().data if row.item else None),
        lambda row: (row.input, row.data),  # An item that now gives what it was corrected to.
        lambda row: (row.input, _name(row.uncorrected())),  # One whose price has changed.
        lambda row: (row.input, _name(row)),
        lambda row: row.data if row.item else None,  # A list's line whose other columns have.
    ]
    for number, mark in enumerate(marks):
        if not old or None not in found:
            break
        waiting, taken = defaultdict[str, list[int]](list), set(found)
        for place, row in enumerate(old):
            if place not in taken:
                waiting[json.dumps(mark(row))].append(place)
        unmatched = {place: json.dumps(mark(row)) for place, row in enumerate(new) if found[place] is None}
        counts = Counter(unmatched.values())
        for place, key in unmatched.items():
            if waiting[key] and (not number or len(waiting[key]) == counts[key] == 1):
                found[place] = waiting[key].pop(0)
    return found


def _name(row: Row) -> object:
    """Its first text, or without one all of it."""
    return next((value for value in (row.data or {}).values() if isinstance(value, str)), row.data)
