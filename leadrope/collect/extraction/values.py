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
_SPACED = r"[^\W_\u0e00-\U0010ffff]"  # A letter or digit of a script that has spaces between its words.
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

    def quotes(self, page: Page) -> list[str]:
        return [page.text[reading.start : reading.end] for reading in self.readings]


Findings = dict[Field, Finding]


def anchor_of(record: Findings) -> Reading | None:
    """Its first value."""
    return next((finding.readings[0] for finding in record.values() if finding.readings), None)


def kind_of(field: Field) -> str:
    """A text that is asked for in ISO form is a date."""
    return "date" if field.kind == "text" and _ISO_DATE.search(field.description) else field.kind


def is_converted(field: Field) -> bool:
    return kind_of(field) in ("number", "integer", "date", "datetime", "url")


def converted(field: Field, page: Page, start: int, end: int) -> list[Reading]:
    """Each value of the field's type in a stretch of the page."""
    text, kind = page.text[start:end], kind_of(field)
    is_for_machines = not page.is_visible(start) and re.fullmatch(r"-?[\d.]+", text) and text not in page.layout.text
    habits = page.habits._replace(decimal_mark=".") if is_for_machines else page.habits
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
    before, after = (
        edge * bool(re.match(_SPACED, one))
        for edge, one in ((f"(?<!{_SPACED})", quote[:1]), (f"(?!{_SPACED})", quote[-1:]))
    )
    return (found.span() for found in re.finditer(before + pattern + after, page.text))


def agreement(field: Field, values: Sequence[Any], others: Sequence[Any]) -> float:
    return float(values == others) if is_converted(field) or field.options else text_agreement(values, others)


def text_agreement(values: Sequence[str], others: Sequence[str]) -> float:
    """1 if they are the same, 0 if they differ, and somewhat under 1 for one text that is cut in two ways."""
    if list(map(_bare, values)) == list(map(_bare, others)):
        return 1.0
    shorter, longer = sorted((words.in_order(" ".join(texts)) for texts in (values, others)), key=len)
    share = 2 * len({*shorter} & {*longer}) / (len({*shorter}) + len({*longer}) or 1)
    is_one_line = all("\n" not in text and len(text) < _MAX_LINE for text in (*values, *others))
    is_its_start = len(values) == len(others) == 1 < len(shorter) and is_one_line and longer[: len(shorter)] == shorter
    is_alike = is_its_start or (
        share >= _SAME_WORDS and shorter != longer and ({*shorter} <= {*longer} or len(values) > 1)
    )
    return 0.75 + 0.2 * share if is_alike else 0.0


def _bare(text: str) -> str:
    """In a text as short as `A+`, every mark counts."""
    return bare if len(bare := words.bare(text)) > 3 else text.strip(" .,;:").casefold()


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
    taken = {position for length in lengths for position in range(length.start, length.end)}
    found = sorted(
        [*lengths, *(one for one in numbers_in(text, habits) if one.start not in taken)], key=lambda one: one.start
    )

    def stands_alone(one: Reading) -> bool:
        """Not so in `1:30`, `1½ hours` and `1-2 hours`."""
        return not any(map(str.isnumeric, text[max(one.start - 2, 0) : one.start] + text[one.end : one.end + 2]))

    return [one._replace(sure=one.sure and stands_alone(one)) for one in found] if unit else found
