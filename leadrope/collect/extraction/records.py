"""Puts findings together into records, each value with its evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from leadrope.collect.extraction.values import Finding
from leadrope.collect.pages.page import Page
from leadrope.collect.rows import DOUBTFUL, Evidence
from leadrope.collect.schema import Field
from leadrope.text.locales import Reading

MAX_TEXT = 10_000

_CONTEXT, _MAX_UNWRAPPED = 70, 300
# The most confidence in a number or date that can be read in two ways.
_AMBIGUOUS = 0.5


class Record(NamedTuple):
    data: dict[str, Any]
    evidence: dict[str, Evidence]
    link: str = ""
    """For an item of a listing, its own page."""


def record_of(page: Page, fields: Sequence[Field], found: Mapping[Field, Finding | list[Record]]) -> Record:
    record = Record({}, {})
    for field in fields:
        holder, result = record.data, found.get(field, Finding())
        for name in field.path[:-1]:
            holder = holder.setdefault(name, {})
        holder[field.path[-1]] = _entered(field, result, page, record.evidence)
    return record


def doubting_nulls(record: Record) -> Record:
    """For values that may be on a page that was not read."""
    doubted = {path: replace(one, doubtful=True) for path, one in record.evidence.items() if one.quote is None}
    return record._replace(evidence=record.evidence | doubted)


def _entered(field: Field, result: Finding | list[Record], page: Page, evidence: dict[str, Evidence]) -> Any:
    if isinstance(result, list) and result:
        for number, member in enumerate(result):
            evidence |= {f"{field.name}.{number}.{path}": one for path, one in member.evidence.items()}
        return [member.data for member in result]
    finding = result if isinstance(result, Finding) else Finding()
    checked = [_checked(field, reading, finding.confidence, page) for reading in finding.readings]
    if field.is_list and (kept := [pair for pair in checked if pair[0] is not None]):
        evidence |= {f"{field.name}.{number}": one for number, (_, one) in enumerate(kept)}
        if refused := [one for value, one in checked if value is None]:
            evidence[field.name] = refused[0]
        return [value for value, _ in kept]
    nothing = Evidence(None, round(finding.confidence, 2), finding.confidence < DOUBTFUL)
    value, evidence[field.name] = checked[0] if checked else (None, nothing)
    return value


def _checked(field: Field, reading: Reading, confidence: float, page: Page) -> tuple[Any, Evidence]:
    """The value as the schema allows it."""
    value, start, end, is_cut = reading.value, reading.start, reading.end, False
    if field.kind in ("text", "summary") and isinstance(value, str):
        limit = min(MAX_TEXT if field.max_length is None else field.max_length, MAX_TEXT)
        if is_cut := len(value) > limit:
            value, end = value[:limit], start + limit if field.kind == "text" else end
        value = value.replace("\n", " ") if len(value) < _MAX_UNWRAPPED else value
    confidence = round(confidence if reading.sure else min(confidence, _AMBIGUOUS), 2)
    quote, (before, after) = page.text[start:end], context_of(page, start, end)
    if not field.allows(value):
        return None, Evidence(quote, 0, True, False, before, after)
    value = float(value) if field.kind == "number" else value
    return value, Evidence(quote, confidence, confidence < DOUBTFUL, is_cut, before, after)


def context_of(page: Page, start: int, end: int) -> tuple[str, str]:
    if page.is_visible(start):
        return page.text[max(start - _CONTEXT, 0) : start], page.layout.text[end : end + _CONTEXT]
    line = next(line for line in page.stated if line.end >= end)
    before = page.text[line.label_start : line.start] + page.text[line.start : start][-_CONTEXT:]
    return f"[{line.origin}] {before}", page.text[end : min(line.end, end + _CONTEXT)]
