"""Teaches a site a rule from a corrected value, or takes one back. Either is tried before it changes a row."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from leadrope.collect.corrections import readings_of, with_correction
from leadrope.collect.extraction.field_rules import TAUGHT, FieldRules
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


class Trial(ABC):
    """A change to the taught rules of one field, tried on every row of the cell's template before it is kept."""

    def __init__(self, review: Review, cell: Cell) -> None:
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
        self._page, self._template = origin.part, origin.rules
        self._of_field = origin.rules.fields.setdefault(cell.field.name, FieldRules())
        self._tried, self._tally = 0, Counter[str]()
        self._changes = defaultdict[str, dict[int, _Value]](dict)
        self._listed: list[list[str]] = []

    @property
    def is_complete(self) -> bool:
        return self._tried == len(self._review.keys)

    def advance(self) -> dict[str, Any]:
        """Try it on a few more sources, so that a large job shows its progress and can be left. Gives all so far."""
        keys = self._review.keys[self._tried : self._tried + _STEP]
        for cell, page in self._alike(keys):
            outcome = self._outcome(cell, page) if page else "no_copy"
            if isinstance(outcome, _Value):
                self._note_change(cell, outcome)
            elif outcome:
                self._tally[outcome] += 1
        self._tried += len(keys)
        progress = {"tried": self._tried, "sources": len(self._review.keys)}
        return progress | {"tally": self._tally, "changes": self._listed, **self._about()}

    def apply(self) -> None:
        if not self.is_complete:
            raise UsageError("The rule has not yet been tried on every row.")
        try:
            with as_job_error(self._review.journal.path):
                self._store()
        finally:  # A full disk may have let some rows through.
            self._review.reload()

    @abstractmethod
    def _outcome(self, cell: Cell, page: Page) -> _Value | str:
        """The row's new value, or else what to count the row as, if anything."""

    @abstractmethod
    def _about(self) -> dict[str, Any]:
        """The `rule` in words, and how many `choices` of rule there are."""

    @abstractmethod
    def _store(self) -> None:
        """If it is cut short, the rule is left in the job, so that the same steps finish the change."""

    def _note_change(self, cell: Cell, new: _Value) -> None:
        self._tally["changed"] += 1
        self._changes[cell.entry.key][cell.place] = new
        if len(self._listed) < _MAX_LISTED:
            source = cell.row.source + f" · {cell.row.item}" * bool(cell.row.item)
            self._listed.append([source, text_of(cell.row.value(self._field.name)), text_of(new.value)])

    def _alike(self, keys: Iterable[str]) -> Iterator[tuple[Cell, Page | None]]:
        """The rows of the same template, with what each was read from; and those whose page is not to be had."""
        for entry in filter(None, map(self._review.journal.get, keys)):
            for place, row in enumerate(entry.rows):
                if row.data is not None:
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


class Proposal(Trial):
    """Teaches a rule that gives the cell's value. `choice` says which of those that fit, the likeliest first."""

    def __init__(self, review: Review, cell: Cell, choice: int) -> None:
        super().__init__(review, cell)
        rules = self._rules_from(self._page)
        self._rule, self._choices = rules[choice % len(rules)], len(rules)

    def _outcome(self, cell: Cell, page: Page) -> _Value | str:
        if self._is_the_example(cell):
            return ""
        if not (found := self._read(self._rule, page)):
            return "unfit"
        if found.value == cell.row.value(self._field.name):
            return "same"
        return "contradicted" if _is_settled(cell.row, self._field.name) else found

    def _about(self) -> dict[str, Any]:
        return {"rule": _described(self._rule), "choices": self._choices}

    def _store(self) -> None:
        self._review.origins.sites.set_taught(self._of_field, list(dict.fromkeys([self._rule, *self._of_field.taught])))
        self._review.journal.revise(self._revisions())

    def _is_the_example(self, cell: Cell) -> bool:
        return (cell.entry.key, cell.place) == (self._cell.entry.key, self._cell.place)

    def _rules_from(self, page: Page) -> list[Rule]:
        """One for each way of reading the nearest pages. Last come those that give one value, as a footer would."""
        value = self._cell.row.value(self._field.name)
        readings = readings_of(self._field, value, page)
        candidates = rules_for(self._field, page, Finding(readings)) if readings else []
        if not (exact := [rule for rule in candidates if (found := self._read(rule, page)) and found.value == value]):
            raise UsageError("No rule can find this value in its page. A rule needs it spelt as the page has it.")
        start = max(self._review.keys.index(self._cell.entry.key) - _SAMPLE_ROWS // 2, 0)
        near = self._alike(self._review.keys[start : start + _SAMPLE_SOURCES])
        sample = list(islice((part for cell, part in near if part and not self._is_the_example(cell)), _SAMPLE_ROWS))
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


class Withdrawal(Trial):
    """Forgets the newest rule that was taught. A row that it changed gets an older rule's value, or what was read."""

    def __init__(self, review: Review, cell: Cell) -> None:
        super().__init__(review, cell)
        if not self._of_field.taught:
            raise UsageError(f"No rule has been taught for `{self._field.name}` on pages like this one.")
        self._rule, *self._older = self._of_field.taught

    def _outcome(self, cell: Cell, page: Page) -> _Value | str:
        name, found = self._field.name, self._read(self._rule, page)
        if not found or found.value != cell.row.value(name) or _is_settled(cell.row, name):
            return ""
        collected = cell.row.uncorrected(name)
        older = next(filter(None, (self._read(rule, page) for rule in self._older)), None)
        new = older or _Value(collected.value(name), collected.evidence_of(name))
        return new if new.value != found.value else "" if older else "collected"

    def _about(self) -> dict[str, Any]:
        return {"rule": _described(self._rule), "choices": 1}

    def _store(self) -> None:
        self._review.journal.revise(self._revisions())
        self._review.origins.sites.set_taught(self._of_field, self._older)


def _is_settled(row: Row, name: str) -> bool:
    """No rule overrules a person."""
    return (correction := row.corrections.get(name)) is not None and correction.by != "rule" and not correction.lapsed


def _described(rule: Rule) -> str:
    bounds = {"under": rule.caption, "after": rule.after.strip(), "until": rule.until.strip()}
    parts = [f"Take the value from “{rule.place}”", *[f"number {rule.nth + 1} of {rule.among}"] * bool(rule.nth)]
    return ", ".join([*parts, *(f"{word} “{text}”" for word, text in bounds.items() if text)]) + "."
