"""A field's values on a page: converting them, finding them again, and telling whether two agree."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.text import words
from leadrope.text.dates import dates_in
from leadrope.text.durations import durations_in, unit_named_in
from leadrope.text.locales import Habits, Reading
from leadrope.text.numbers import numbers_in

_ISO_DATE = re.compile(r"yyyy-mm-dd|iso.?8601", re.IGNORECASE)
_ADDRESS = re.compile(r"(?:https?://|www\.)[^\s<>\"]*[^\s<>\".,;)]")
# Two texts are one that is cut in two ways if they share this much of their words, or one begins the other's line.
_SAME_WORDS, _MAX_LINE = 0.66, 250


@dataclass(frozen=True)
class Finding:
    """What a page has for one field."""

    readings: tuple[Reading, ...] = ()
    """One for each value, and none if the page lacks it. A judgement's span is its grounds."""
    confidence: float = 1.0

    @property
    def values(self) -> list[Any]:
        return [reading.value for reading in self.readings]


def kind_of(field: Field) -> str:
    """A text that is asked for in ISO form is a date."""
    return "date" if field.kind == "text" and _ISO_DATE.search(field.description) else field.kind


def is_converted(field: Field) -> bool:
    return kind_of(field) in ("number", "integer", "date", "datetime", "url")


def converted(field: Field, page: Page, start: int, end: int) -> list[Reading]:
    """Each value of the field's type in a stretch of the page."""
    text, kind = page.text[start:end], kind_of(field)
    habits = page.habits if page.is_visible(start) else page.habits._replace(decimal_mark=_mark_for_machines(text))
    if kind == "url":
        is_link = not page.is_visible(start) and re.fullmatch(r"\S*[/.]\S+", text)
        found = [Reading(page.absolute(text), 0, len(text))] if is_link else list(_addresses(text))
    elif not any(map(str.isdigit, text)):
        found = []
    elif kind in ("date", "datetime"):
        found = dates_in(text, habits, with_time=kind == "datetime")
    else:
        found = [one for one in _numbers(field, text, habits) if kind == "number" or isinstance(one.value, int)]
    return [one._replace(start=start + one.start, end=start + one.end) for one in found]


def occurrences(quote: str, page: Page) -> Iterator[tuple[int, int]]:
    """Where these words stand, however their lines are broken."""
    pieces = (re.escape(word).replace("”", '["”]') for word in re.findall(r"[^\s,]+", quote))
    pattern = r"[\s,]+".join(pieces) or re.escape(quote)
    is_spaced = not any(map(words.is_unspaced, (quote[:1], quote[-1:])))
    edges = (r"(?<![^\W_])" * quote[:1].isalnum(), r"(?![^\W_])" * quote[-1:].isalnum()) if is_spaced else ("", "")
    return (found.span() for found in re.finditer(pattern.join(edges), page.text))


def agreement(values: Sequence[Any], others: Sequence[Any]) -> float:
    """1 if they are the same, 0 if they differ, and somewhat under 1 for one text that is cut in two ways."""
    if list(map(_bare, values)) == list(map(_bare, others)):
        return 1.0
    if not all(isinstance(value, str) for value in (*values, *others)):
        return 0.0
    shorter, longer = sorted((words.in_order(" ".join(texts)) for texts in (values, others)), key=len)
    share = 2 * len({*shorter} & {*longer}) / (len({*shorter}) + len({*longer}) or 1)
    is_one_line = all("\n" not in text and len(text) < _MAX_LINE for text in (*values, *others))
    is_its_start = len(values) == len(others) == 1 < len(shorter) and is_one_line and longer[: len(shorter)] == shorter
    is_alike = is_its_start or (share >= _SAME_WORDS and ({*shorter} <= {*longer} or len(values) > 1))
    return 0.75 + 0.2 * share if is_alike else 0.0


def _bare(value: Any) -> Any:
    return words.bare(value) if isinstance(value, str) else value


def _mark_for_machines(text: str) -> str | None:
    return "." if re.fullmatch(r"-?[\d.]+", text) else None


def _addresses(text: str) -> Iterator[Reading]:
    for found in _ADDRESS.finditer(text):
        yield Reading(found[0] if "://" in found[0] else f"https://{found[0]}", *found.span())


def _numbers(field: Field, text: str, habits: Habits) -> list[Reading]:
    """A length of time is one number, in the unit that the field names."""
    unit, lengths = unit_named_in(f"{field.words} {field.description}"), []
    for length in durations_in(text, habits):
        if unit or text[length.start] == "P":  # `PT25M` has no number but this.
            value = float(length.value) / (unit or 60)
            lengths.append(length._replace(value=int(value) if value.is_integer() else value, sure=bool(unit)))
    plain = (one for one in numbers_in(text, habits) if not any(it.start <= one.start < it.end for it in lengths))
    return sorted([*lengths, *plain], key=lambda reading: reading.start)
