"""What is known of one field on one template: its rules, and how each has fared on the pages that the model read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from leadrope.collect.extraction.rules import Rule, rules_for
from leadrope.collect.extraction.values import Finding, agreement, text_agreement
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.text import words
from leadrope.text.locales import Reading

# A rule is trusted once it has been right on two pages that it was not made from. Its credit is capped so that it
# loses that trust soon after a site changes.
_TRUSTED, _MOST_CREDIT, _LEAST_CREDIT = 1.5, 3, -1
TAUGHT = 0.9
"""The confidence in a value that a person's rule gives."""

_MAX_RULES, _MAX_MEANINGS, _MAX_CUES, _MAX_CAPTION = 80, 200, 200, 40


@dataclass
class ScoredRule:
    rule: Rule
    credit: float = 0.0


class _Vote(NamedTuple):
    weight: float
    readings: tuple[Reading, ...]

    @property
    def key(self) -> str:
        return repr([reading.value for reading in self.readings])


@dataclass
class FieldRules:
    rules: list[ScoredRule] = field(default_factory=list)
    meanings: dict[str, Any] = field(default_factory=dict)
    """For a choice: what the model took each of the grounds to mean."""
    always_has: list[str] | None = None
    """`digits` or `letters`, if each value so far had them. A rule that gives one without has hit something else."""
    absences: int = 0
    """How often lately the model found nothing where no rule did."""
    idle_cues: list[str] = field(default_factory=list)
    """The captions and places on those pages that bear the field's name all the same."""
    confidence: float = 0.0
    """The model's, on the latest pages."""
    taught: list[Rule] = field(default_factory=list)
    """From a person's corrections, newest first. Where one finds a value, it overrules the others and the model."""

    def find_as_taught(self, wanted: Field, page: Page) -> Finding | None:
        readings = next(filter(None, (rule.find(wanted, page) for rule in self.taught)), None)
        return Finding(readings, TAUGHT) if readings else None

    def find(self, wanted: Field, page: Page) -> Finding | None:
        """None unless most of the trusted rules agree, so that the page is for the model."""
        votes = [
            _Vote(one.credit**2, self._read(one.rule, wanted, page)) for one in self.rules if one.credit >= _TRUSTED
        ]
        if not (cast := [vote for vote in votes if vote.readings]):
            is_absent = self.absences > _TRUSTED and _cues(wanted, page) <= set(self.idle_cues)
            is_absent = is_absent and not any(one.rule.find(wanted, page) for one in self.rules if one.credit > 0)
            return Finding((), self.confidence) if is_absent else None

        # Dozens of rules give the same value, and comparing texts is slow, so each pair of values is compared once.
        values = {vote.key: Finding(vote.readings).values for vote in cast}
        agrees = {(a, b): agreement(wanted, values[a], values[b]) for a in values for b in values}
        support = {key: sum(vote.weight for vote in cast if agrees[key, vote.key]) for key in values}
        # Markup may be stale, and never overrules what the page shows.
        shown = [vote for vote in cast if page.is_visible(vote.readings[0].start)]
        leader = max(shown or cast, key=lambda vote: (support[vote.key], vote.weight))
        best = max((vote for vote in (*shown, *cast) if agrees[vote.key, leader.key]), key=lambda vote: vote.weight)
        share = support[best.key] / sum(vote.weight for vote in cast)
        if share <= 0.5 or 3 * support[best.key] <= sum(vote.weight for vote in votes):
            return None
        return Finding(best.readings, min(share, (1 + self.confidence) / 2))

    def learn(self, wanted: Field, page: Page, found: Mapping[Field, Finding]) -> None:
        finding = found[wanted]
        if wanted.kind == "summary" or (wanted.options and wanted.is_list):
            return
        has_answered = False
        for one in self.rules:
            if readings := one.rule.find(wanted, page):
                has_answered |= one.credit >= _TRUSTED
                is_too_wide = _takes_anothers(readings, finding, found)
                gain = 0 if is_too_wide else self._agreement(wanted, page, readings, finding)
                one.credit = round(min(one.credit + (gain or -1), _MOST_CREDIT - 1 + gain), 2)
            elif finding.readings:  # It may be for another kind of page, so it only loses its say.
                one.credit = max(one.credit - 0.5, _TRUSTED) if one.credit >= _TRUSTED else one.credit - 0.25
        if not finding.readings:
            self.absences = min(self.absences + 1, _MOST_CREDIT)
            self.idle_cues = sorted({*self.idle_cues, *_cues(wanted, page)})[:_MAX_CUES]
        else:
            self.absences = max(self.absences - (not has_answered), 0)
            traits = _traits(finding.readings)
            self.always_has = sorted(traits if self.always_has is None else traits.intersection(self.always_has))
            known = {one.rule for one in self.rules}
            self.rules[:0] = [ScoredRule(rule) for rule in rules_for(wanted, page, finding) if rule not in known]
        self.rules = sorted((one for one in self.rules if one.credit >= _LEAST_CREDIT), key=lambda one: -one.credit)
        del self.rules[_MAX_RULES:]
        self.confidence = round((finding.confidence + (self.confidence or finding.confidence)) / 2, 2)
        if wanted.options and finding.readings:
            self._note_meanings(wanted, page, finding)

    def _read(self, rule: Rule, wanted: Field, page: Page) -> tuple[Reading, ...]:
        readings = rule.find(wanted, page)
        if not wanted.options:
            return readings if set(self.always_has or ()) <= _traits(readings) else ()
        return tuple(
            one._replace(value=self.meanings[str(one.value)]) for one in readings if one.value in self.meanings
        )

    def _agreement(self, wanted: Field, page: Page, readings: tuple[Reading, ...], finding: Finding) -> float:
        if wanted.options and readings[0].value in self.meanings:
            return float([self.meanings[str(readings[0].value)]] == finding.values)
        if wanted.options:
            return text_agreement(Finding(readings).values, finding.quotes(page))
        return agreement(wanted, Finding(readings).values, finding.values)

    def _note_meanings(self, wanted: Field, page: Page, finding: Finding) -> None:
        for text in (str(reading.value) for one in self.rules for reading in one.rule.find(wanted, page)):
            if len(self.meanings) < _MAX_MEANINGS and text_agreement([text], finding.quotes(page)):
                self.meanings[text] = finding.values[0]


def _takes_anothers(readings: tuple[Reading, ...], own: Finding, found: Mapping[Field, Finding]) -> bool:
    """Whether what a rule gives beyond the model's value is the value of another field."""
    if not (len(readings) == len(own.values) == 1 and isinstance(text := readings[0].value, str)):
        return False
    before, quote, after = text.partition(str(own.values[0]))
    others = (value for finding in found.values() for value in finding.values if isinstance(value, str))
    return bool(quote) and any(value in before or value in after for value in others if value not in quote)


def _traits(readings: tuple[Reading, ...]) -> set[str]:
    text = "".join(str(reading.value) for reading in readings)
    return {name for name, test in (("digits", str.isdigit), ("letters", str.isalpha)) if any(map(test, text))}


def _cues(wanted: Field, page: Page) -> set[str]:
    """Signs that the page may have the field after all: its name in a caption, a class or a label."""
    pairs = pairwise([*map(page.of, page.lines), ":"])
    followed = (text for text, after in pairs if not text[-1] == after[-1] == ":")  # Not a caption with no value.
    captions = {text.partition(":")[0] for text in followed if ":" in text or not page.is_an_item}
    short = {
        text for text in captions | {node.place.rpartition(" ")[2] for node in page.nodes} if len(text) < _MAX_CAPTION
    }
    if page.is_an_item:  # It has so few that any may be the one.
        return short
    name = set(words.terms(wanted.words))
    return {text for text in short if name <= set(words.terms(words.of_name(text)))}
