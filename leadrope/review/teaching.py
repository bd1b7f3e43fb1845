"""Makes a rule from a corrected value, and tries it on the site's other rows before it changes any."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from leadrope.collect.corrections import readings_of, with_correction
from leadrope.collect.extraction.field_rules import TAUGHT
from leadrope.collect.extraction.records import record_of
from leadrope.collect.extraction.rules import Rule, rules_for
from leadrope.collect.extraction.values import Finding
from leadrope.collect.journal import Revision
from leadrope.collect.pages.page import Page
from leadrope.collect.rows import Evidence, Row
from leadrope.collect.typed import text_of
from leadrope.errors import UsageError
from leadrope.review.session import Cell, Review
from leadrope.system.disk import as_job_error
from leadrope.text import words

_STEP, _MAX_LISTED = 25, 500
_SAMPLE_SOURCES, _SAMPLE_ROWS = 100, 20


class _Value(NamedTuple):
    value: Any
    evidence: dict[str, Evidence]


class Proposal:
    """`choice` says which of the rules that fit is tried, the likeliest first."""

    def __init__(self, review: Review, cell: Cell, choice: int) -> None:
        self._review, self._cell, self._field = review, cell, cell.field
        if review.journal.header.task:
            raise UsageError("A task's answers come from the agent, so there is no rule to teach.")
        if cell.field.options or cell.field.members or cell.field.kind == "summary":
            raise UsageError("A rule copies from the page, so it cannot be taught a choice, a summary or records.")
        if not (origin := review.origins.of(cell.entry, cell.place, cell.field.name)):
            raise UsageError("The job has no copy of this page. Run its command with `--refresh` to make one.")
        if not origin.rules:
            raise UsageError(
                "The job has no rules for pages like this one. It learns them from HTML pages that are alike."
            )
        self._template = origin.rules
        self._rules = self._rules_from(origin.part)
        self._choice = choice % len(self._rules)
        self._tried, self._tally = 0, Counter[str]()
        self._changes = defaultdict[str, dict[int, _Value]](dict)
        self._listed: list[list[str]] = []

    @property
    def is_complete(self) -> bool:
        return self._tried == len(self._review.keys)

    def advance(self) -> dict[str, Any]:
        """Try it on a few more sources, so that a large job shows its progress and can be left. Gives all so far."""
        keys, rule, name = self._review.keys[self._tried : self._tried + _STEP], self._rule, self._field.name
        for other, part in self._alike(keys):
            found, old = part and self._read(rule, part), other.row.value(name)
            if not found:
                self._tally["unfit" if part else "no_copy"] += 1
            elif found.value == old:
                self._tally["same"] += 1
            elif _is_settled(other.row, name):
                self._tally["contradicted"] += 1
            else:
                self._tally["changed"] += 1
                self._changes[other.entry.key][other.place] = found
                if len(self._listed) < _MAX_LISTED:
                    source = other.row.source + f" · {other.row.item}" * bool(other.row.item)
                    self._listed.append([source, text_of(old), text_of(found.value)])
        self._tried += len(keys)
        progress = {"tried": self._tried, "sources": len(self._review.keys), "choices": len(self._rules)}
        return progress | {"rule": _described(rule), "tally": self._tally, "changes": self._listed}

    def apply(self) -> None:
        if not self.is_complete:
            raise UsageError("The rule has not yet been tried on every row.")
        with as_job_error(self._review.output.path):
            self._review.origins.sites.teach(self._template, self._field.name, self._rule)
            self._review.journal.revise(self._revisions())
        self._review.reload()

    @property
    def _rule(self) -> Rule:
        return self._rules[self._choice]

    def _rules_from(self, page: Page) -> list[Rule]:
        """One for each way of reading the nearest pages. Last come those that give one value, as a footer would."""
        value = self._cell.row.value(self._field.name)
        readings = readings_of(self._field, value, page)
        candidates = rules_for(self._field, page, Finding(readings)) if readings else []
        if not (exact := [rule for rule in candidates if (found := self._read(rule, page)) and found.value == value]):
            raise UsageError("No rule can find this value in its page. A rule needs it spelt as the page has it.")
        start = max(self._review.keys.index(self._cell.entry.key) - _SAMPLE_ROWS // 2, 0)
        near = self._alike(self._review.keys[start : start + _SAMPLE_SOURCES])
        sample = list(islice((part for _, part in near if part), _SAMPLE_ROWS))
        by_values: dict[tuple[str, ...], Rule] = {}

        def is_shown(rule: Rule) -> bool:
            return page.is_visible(rule.find(self._field, page)[0].start)

        def frailty(rule: Rule) -> tuple[bool, ...]:
            """A caption that does not name the field may be anything that stood there, such as a basket's count."""
            is_named = not set(words.terms(self._field.words)).isdisjoint(words.terms(f"{rule.caption} {rule.after}"))
            return not is_shown(rule), bool(rule.nth), not is_named, bool(rule.caption)

        for rule in sorted(exact, key=frailty):
            values = (self._read(rule, other) for other in sample)
            by_values.setdefault(tuple(text_of(one.value) if one else "" for one in values), rule)
        ranked = sorted(by_values.items(), key=lambda pair: (not is_shown(pair[1]), -len({*pair[0]} - {""})))
        return [rule for _, rule in ranked]

    def _alike(self, keys: Iterable[str]) -> Iterator[tuple[Cell, Page | None]]:
        """The other rows of the same template, with what each was read from; and those whose page is not to be had."""
        for entry in filter(None, map(self._review.journal.get, keys)):
            for place, row in enumerate(entry.rows):
                if row.data is not None and (entry.key, place) != (self._cell.entry.key, self._cell.place):
                    origin = self._review.origins.of(entry, place, self._field.name)
                    if not origin or origin.rules is self._template:
                        yield Cell(entry, place, self._field), origin.part if origin else None

    def _read(self, rule: Rule, page: Page) -> _Value | None:
        if not (readings := rule.find(self._field, page)):
            return None
        record = record_of(page, [self._field], {self._field: Finding(readings, TAUGHT)})
        return _Value(Row("", data=record.data).value(self._field.name), record.evidence)

    def _revisions(self) -> Iterator[Revision]:
        name = self._field.name
        for entry in filter(None, map(self._review.journal.get, self._changes)):
            changes = ((place, entry.rows[place], found) for place, found in self._changes[entry.key].items())
            rows = {
                n: with_correction(row, name, *found, "rule") for n, row, found in changes if not _is_settled(row, name)
            }
            yield Revision(entry.key, rows, entry.inputs)


def _is_settled(row: Row, name: str) -> bool:
    """No rule overrules a person."""
    return (correction := row.corrections.get(name)) is not None and correction.by != "rule" and not correction.lapsed


def _described(rule: Rule) -> str:
    bounds = {"under": rule.caption, "after": rule.after.strip(), "until": rule.until.strip()}
    parts = [f"Take the value from “{rule.place}”", *[f"number {rule.nth + 1} of {rule.among}"] * bool(rule.nth)]
    return ", ".join([*parts, *(f"{word} “{text}”" for word, text in bounds.items() if text)]) + "."
