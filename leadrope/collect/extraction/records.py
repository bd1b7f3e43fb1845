"""Puts findings together into records, each value with its evidence."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from leadrope.collect.extraction.asking import Asker
from leadrope.collect.extraction.candidates import SURE
from leadrope.collect.extraction.choosing import Chooser
from leadrope.collect.extraction.clues import Clues
from leadrope.collect.extraction.finder import Finder
from leadrope.collect.extraction.finding import BLANK, REJECTED, Finding
from leadrope.collect.extraction.judging import Judge
from leadrope.collect.extraction.listing import listed
from leadrope.collect.extraction.thesaurus import Thesaurus
from leadrope.collect.pages.page import Page
from leadrope.collect.rows import DOUBTFUL, Evidence
from leadrope.collect.schema import Field, Form
from leadrope.models.embedder import Embedder

_CONTEXT = 70
# The most confidence in a number or date that can be read in two ways.
_AMBIGUOUS = 0.5
# The lead in its match by which one field takes a value from another.
_BETTER_CLAIM = 0.1


class Record(NamedTuple):
    data: dict[str, Any]
    evidence: dict[str, Evidence]


class Extractor:
    """Threads may share one."""

    def __init__(self, form: Form, asker: Asker, embedder: Embedder) -> None:
        self._form, self.many = form, form.many
        self._finders: dict[Field, Finder] = {}
        for fields in (form.fields, *(field.members for field in form.fields)):
            thesaurus = Thesaurus(asker, [field.words for field in fields])
            for field in fields:
                self._finders[field] = Finder(Clues(field, embedder, thesaurus), Chooser(field, Judge(asker)))

    def records(self, page: Page) -> list[Record]:
        """At least one, though all its values may be null."""
        fields = self._form.fields
        return (self._many(fields, page) if self._form.many else []) or [self._one(fields, page)]

    def _one(self, fields: Sequence[Field], page: Page) -> Record:
        plain = [field for field in fields if not field.members]
        finders = [self._finders[field] for field in plain]
        found = [one.find_all(page.facts, page) if one.field.is_list else one.find(page) for one in finders]
        by_field: dict[Field, Any] = dict(zip(plain, _uncontested(found), strict=True))
        return _record([(field, by_field.get(field) or self._members(field, page)) for field in fields], page)

    def _members(self, field: Field, page: Page) -> list[Record]:
        if not field.members:
            return []
        found = self._many(field.members, page) or [self._one(field.members, page)]
        return [record for record in found if any(evidence.quote for evidence in record.evidence.values())]

    def _many(self, fields: Sequence[Field], page: Page) -> list[Record]:
        items = listed(page, [self._finders[field] for field in fields])
        return [_record(zip(fields, findings, strict=True), page) for findings in items]


def _uncontested(found: list[Finding | list[Finding]]) -> list[Finding | list[Finding]]:
    """A page's name is not its `seller_name` too, when the schema has a `name`."""
    matches = [(one.value, one.candidate.match) for one in found if isinstance(one, Finding) and one.candidate]

    def is_anothers(one: Finding) -> bool:
        own = one.candidate.match if one.candidate and not isinstance(one.value, bool) else 1
        return own < SURE and any(value == one.value and match > own + _BETTER_CLAIM for value, match in matches)

    return [REJECTED if isinstance(one, Finding) and is_anothers(one) else one for one in found]


def _record(found: Iterable[tuple[Field, Finding | Sequence[Finding | Record]]], page: Page) -> Record:
    record = Record({}, {})

    def entered(field: Field, path: str, one: Finding | Record) -> Any:
        if isinstance(one, Record):
            record.evidence.update({f"{path}.{inner}": evidence for inner, evidence in one.evidence.items()})
            return one.data
        value, record.evidence[path] = _checked(field, one, page)
        return value

    for field, result in found:
        holder = record.data
        for name in field.path[:-1]:
            holder = holder.setdefault(name, {})
        if isinstance(result, Finding):
            holder[field.path[-1]] = entered(field, field.name, result)
            continue
        kept = [one for one in result if isinstance(one, Record) or _checked(field, one, page)[0] is not None]
        values = [entered(field, f"{field.name}.{number}", one) for number, one in enumerate(kept)]
        holder[field.path[-1]] = values or entered(field, field.name, BLANK)
    return record


def _checked(field: Field, finding: Finding, page: Page) -> tuple[Any, Evidence]:
    """The value as the schema allows it."""
    value, candidate, confidence = finding.value, finding.candidate, finding.confidence
    if value is None or candidate is None:
        return None, Evidence(None, round(confidence, 2), confidence < DOUBTFUL)
    fact, reading = candidate.fact, candidate.reading
    is_cut, end = fact.is_cut and reading.end == len(fact.text), reading.end
    if field.kind == "text" and field.max_length is not None and len(value) > field.max_length:
        value, end, is_cut = value[: field.max_length], reading.start + field.max_length, True
    if not reading.sure:
        confidence = min(confidence, _AMBIGUOUS)
    if fact.origin == "text":
        first, last = fact.start + reading.start, fact.start + end
        before, after = page.text[max(first - _CONTEXT, 0) : first], page.text[last : last + _CONTEXT]
    else:
        before = f"[{fact.origin}] {candidate.label.words}: {fact.text[: reading.start][-_CONTEXT:]}"
        after = fact.text[end : end + _CONTEXT]
    quote = fact.text[reading.start : end]
    if not field.allows(value):
        return None, Evidence(quote, 0, True, False, before, after)
    value = float(value) if field.kind == "number" else value
    return value, Evidence(quote, round(confidence, 2), confidence < DOUBTFUL, is_cut, before, after)
