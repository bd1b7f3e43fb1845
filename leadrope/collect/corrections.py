"""What a person's word does to a row, whether it is given in the review or in the CSV, and how long it holds."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from leadrope.collect.extraction.records import context_of
from leadrope.collect.extraction.values import converted, is_converted, occurrences
from leadrope.collect.outputs.lineage import ancestors
from leadrope.collect.pages.page import Page
from leadrope.collect.rows import Author, Correction, Evidence, Row
from leadrope.collect.schema import Field
from leadrope.text.locales import Reading

log = logging.getLogger("leadrope")

_CAPTION = 12


def corrected(row: Row, field: Field, value: Any, page: Page | None, by: Author) -> Row:
    """With this value, and its place in the page as evidence. To give the value that was collected confirms it."""
    collected = row.uncorrected(field.name)
    if value == collected.value(field.name):
        return with_correction(row, field.name, value, _confirmed(collected.evidence_of(field.name)), by)
    readings = readings_of(field, value, page) if page else ()
    evidence = _evidence(field, readings, page) if page and readings else {field.name: Evidence(None, 1.0)}
    return with_correction(row, field.name, value, evidence, by)


def with_correction(row: Row, name: str, value: Any, evidence: dict[str, Evidence], by: Author) -> Row:
    row = row.uncorrected(name)
    if by == "rule" and value == row.value(name):  # Only a person confirms.
        return row
    correction = Correction(value, row.value(name), row.evidence_of(name), by)
    return row.with_value(name, value, evidence, correction)


def readings_of(field: Field, value: Any, page: Page) -> tuple[Reading, ...]:
    """Where the page first has the value, or each member of a list. Nowhere unless it has them all."""
    if value is None or field.options or field.members or field.kind == "summary":
        return ()
    found, start = list[Reading](), 0
    for member in value if field.is_list else [value]:
        if not (reading := next((one for one in _readings(field, member, page) if one.start >= start), None)):
            return ()
        found.append(reading)
        start = reading.end
    return tuple(found)


def _evidence(field: Field, readings: Sequence[Reading], page: Page) -> dict[str, Evidence]:
    return {
        f"{field.name}.{number}" if field.is_list else field.name: Evidence(
            page.text[one.start : one.end], 1.0, False, False, *context_of(page, one.start, one.end)
        )
        for number, one in enumerate(readings)
    }


def carried(old: list[Row], new: list[Row], text: Callable[[int, str], str] | None) -> list[Row]:
    """A source's new rows, with the corrections of its old ones.

    Args:
        text: That which a new row's field was read from. None if the source is exactly as it was.
    """
    places = range(len(new)) if text is None and len(old) == len(new) else ancestors(old, new)
    rows = list(new)
    for place, ancestor in enumerate(places):
        if ancestor is None or new[place].data is None:
            continue
        for name, correction in old[ancestor].corrections.items():
            if correction.by != "rule":  # The rule itself has been applied again.
                rows[place] = _carried(old[ancestor], rows[place], name, text(place, name) if text else None)
    dropped = (old[place] for place in {*range(len(old))} - {*places})
    if lost := sum(one.is_a_persons_change for row in dropped for one in row.corrections.values()):
        log.warning("%s no longer lists some items, so their corrections go with them: %s.", old[0].source, lost)
    return rows


def _carried(old: Row, new: Row, name: str, text: str | None) -> Row:
    """It holds if the page gives what it gave, and still has the words of the corrected value."""
    was, value, evidence = old.corrections[name], new.value(name), new.evidence_of(name)
    now = replace(was, collected=value, evidence=evidence)
    if value == was.value:
        return new.with_value(name, value, _confirmed(evidence), replace(now, lapsed=False))
    quotes = [_with_its_caption(one) for one in old.evidence_of(name).values() if one.quote]
    is_still_there = text is None or all(quote in text for quote in quotes)
    if is_still_there and (text is None or value == was.collected) and not was.lapsed:
        return new.with_value(name, was.value, old.evidence_of(name), now)
    if not (was.is_a_persons_change or (quotes and is_still_there)):  # A confirmed value has simply changed.
        return new
    doubted = {path: replace(one, doubtful=True) for path, one in evidence.items()}
    return new.with_value(name, value, doubted, replace(now, lapsed=True))


def _with_its_caption(evidence: Evidence) -> str:
    """Alone, a quote such as `5` is on any page. The caption begins after a line's end, or a label such as `[meta]`."""
    return re.split(r"\n|\] ", evidence.before)[-1][-_CAPTION:] + (evidence.quote or "") + evidence.after[:1]


def _confirmed(evidence: dict[str, Evidence]) -> dict[str, Evidence]:
    return {path: replace(one, confidence=1.0, doubtful=False) for path, one in evidence.items()}


def _readings(field: Field, value: Any, page: Page) -> Iterator[Reading]:
    if not is_converted(field):
        return (Reading(value, *span) for span in occurrences(value, page))
    lines = (*page.lines, *page.stated)
    return (one for line in lines for one in converted(field, page, line.start, line.end) if one.value == value)
