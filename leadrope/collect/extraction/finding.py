"""Finds one field's value on a page. It looks further only while that is missing or in doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from leadrope.collect.extraction.candidates import Candidate, candidates_in, ranked, read
from leadrope.collect.extraction.judging import Judge
from leadrope.collect.extraction.looks import Looks
from leadrope.collect.extraction.matching import Matcher
from leadrope.collect.extraction.prose import in_prose
from leadrope.collect.extraction.thesaurus import Thesaurus
from leadrope.collect.pages.facts import Fact, Label, words_of
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.collect.values.locales import Reading
from leadrope.models.embedder import Embedder

# Scores above which no other name is tried, the model may not say null, and a candidate is considered at all.
CERTAIN, SURE, POSSIBLE = 0.93, 0.75, 0.56

_CLOSE, _SHOWN, _MAX_LINE = 0.03, 3, 240
_FIRM, _RESEMBLES, _SIGN = 0.85, 0.35, 0.72
_NEAR, _MAX_SIGNS = 2500, 120


@dataclass(frozen=True)
class Finding:
    value: Any
    confidence: float
    candidate: Candidate | None = None

    @classmethod
    def of(cls, candidate: Candidate, odds: float = 1) -> "Finding":
        return cls(candidate.reading.value, odds * min(candidate.score, 1), candidate)


class Finder:
    """Threads may share one."""

    def __init__(self, field: Field, embedder: Embedder, thesaurus: Thesaurus, judge: Judge) -> None:
        self.field = field
        self.looks = Looks(field, embedder, thesaurus)
        self._embedder, self._thesaurus, self._judge = embedder, thesaurus, judge
        self._by_name = Matcher(field, embedder)

    @cached_property
    def matcher(self) -> Matcher:
        field, thesaurus = self.field, self._thesaurus
        names = [name for name in thesaurus.names(field.words, field.description) if name not in thesaurus.fields]
        if field.kind == "text" and self.looks.is_code:
            names = [*thesaurus.abbreviations([field.words, *names[:1]]), *names]
        return Matcher(field, self._embedder, [name for name in dict.fromkeys(names) if name != field.words])

    def find(self, page: Page) -> Finding:
        self._by_name.prepare(page.facts)
        found = ranked(list(candidates_in(page.facts, self.field, self._by_name, page)), page.centre)
        if not (found and found[0].score >= CERTAIN and len(close_to_best(found)) == 1):
            found = ranked(self.candidates(page.facts, page), page.centre)
        best = max((candidate.score for candidate in found), default=0)
        return next((one for one in self._attempts(found, page) if one.value is not None), Finding(None, 1 - best / 2))

    def find_all(self, facts: Sequence[Fact], page: Page) -> list[Finding]:
        """For a list: every value in the place of the template that matches best."""
        found = [candidate for candidate in self.candidates(facts, page) if "\n" not in candidate.fact.text]
        best = max(found, key=lambda candidate: candidate.score, default=None)
        if best is None or best.score < POSSIBLE:
            return []
        alike = {c.key: c for c in found if c.fact.slot == best.fact.slot and c.score > best.score - _CLOSE}
        return [self.interpret([c]) if self.field.options else Finding.of(c) for c in alike.values()]

    def candidates(self, facts: Sequence[Fact], page: Page) -> list[Candidate]:
        return list(candidates_in(facts, self.field, self.matcher, page, self.looks))

    def decide(self, close: Sequence[Candidate], *, is_whole: bool) -> Finding:
        """The model is asked only if there is a choice. Unless a text `is_whole`, it may take a part."""
        is_sure = close[0].score >= SURE
        if self.field.options:
            return self.interpret(close)
        if is_sure and is_whole and len(close) == 1:
            return Finding.of(close[0])
        ask = self._judge.choose if is_whole else self._judge.copy
        spellings = [candidate.quote[:_MAX_LINE] for candidate in close]
        value, odds = ask(self.field, _lines(close), spellings, or_null=not is_sure)
        if value is None:  # A small model is often unsure, and then the label is the better guide.
            return Finding(None, odds) if odds > _FIRM or not is_whole else Finding.of(close[0], 1 - odds / 2)
        if value in spellings:
            return Finding.of(close[spellings.index(value)], odds)
        holder = next(candidate for candidate in close if value in candidate.quote)
        start = holder.quote.index(value)
        return Finding.of(replace(holder, reading=Reading(value, start, start + len(value))), odds)

    def interpret(self, close: Sequence[Candidate]) -> Finding:
        """Which of the field's options the text means."""
        best, field = close[0], self.field
        named = {_bare(str(option)): option for option in field.options}
        named |= {_bare(field.words): True, "yes": True, "no": False} if field.is_boolean else {}
        if best.score >= SURE and (key := _bare(best.quote)) in named:
            return replace(Finding.of(best), value=named[key])
        value, odds = self._judge.choose(field, _lines(close), field.options)
        return replace(Finding.of(best, odds), value=value)

    def from_prose(self, sentences: Sequence[Fact], page: Page) -> Finding:
        field = self.field
        found = sorted(in_prose(sentences, field, self.matcher, page), key=lambda candidate: -candidate.score)
        if not found or found[0].score < POSSIBLE or self.matcher.wants_url:
            return Finding(None, 1)
        close = [replace(one, score=min(one.score, SURE - 0.01)) for one in close_to_best(found)]
        finding = self.decide(close, is_whole=field.kind != "text")
        if field.kind != "text" or finding.value is None:
            return finding
        # A small model copies something from any sentence.
        is_named = finding.candidate is not None and finding.candidate.match >= SURE
        is_fit = self.looks.could_be(finding.value, strictly=True) and (
            is_named or (not self.looks.is_code and self.looks.resemblance(finding.value) >= _RESEMBLES)
        )
        return finding if is_fit else Finding(None, 0.5)

    def _attempts(self, found: list[Candidate], page: Page) -> Iterator[Finding]:
        if self.field.options and found and found[0].score < SURE:
            found = self._signs([candidate for candidate in found[: 4 * _SHOWN] if candidate.score >= POSSIBLE])
        if found and found[0].score >= POSSIBLE:
            best = found[0]
            is_whole = self.field.kind != "text" or best.fact.is_for_machines or best.label.is_declared
            yield self.decide(close_to_best(found), is_whole=is_whole or len(best.quote) > _MAX_LINE)
        if self.field.options:
            yield self.from_signs(_near_centre(page), page)
        yield self.from_prose(page.sentences, page)

    def _signs(self, found: list[Candidate]) -> list[Candidate]:
        """Those with a faint label that say something like one of the options."""
        signs = self.looks.signs_of_options([words_of(candidate.quote) for candidate in found])
        return [
            candidate
            for candidate, (like, _) in zip(found, signs, strict=True)
            if like >= _RESEMBLES or (candidate.match > CERTAIN and candidate.quote in ("true", "false"))
        ]

    def from_signs(self, facts: Sequence[Fact], page: Page) -> Finding:
        """A button or a notice with no label at all, as `Sold out` is."""
        facts = [f for f in facts if f.origin == "text" and f.weight > 0.9 and 2 < len(f.text) < 40][:_MAX_SIGNS]
        # A button's class is in English where its text is not.
        said = [
            (f, text) for f in facts for text in (f.text.lower(), *(c.words for c in f.labels[:3] if " " in c.words))
        ]
        signs = self.looks.signs_of_options([text for _, text in said])
        for (like, option), (fact, _) in sorted(zip(signs, said, strict=True), key=lambda pair: -pair[0][0])[:1]:
            if like >= _SIGN:
                return replace(Finding.of(next(read(fact, self.field, page, Label(""), like**2 * SURE))), value=option)
        return Finding(None, 1)


def close_to_best(found: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in found[:_SHOWN] if candidate.score > found[0].score - _CLOSE]


def _near_centre(page: Page) -> list[Fact]:
    near = (fact for fact in page.facts if -_NEAR / 10 < fact.start - (page.centre or 0) < _NEAR)
    return sorted(near, key=lambda fact: fact.start)


def _lines(close: Sequence[Candidate]) -> list[str]:
    texts = ((one.label.words, one.fact.text[: max(_MAX_LINE, one.reading.start + 40)]) for one in close)
    return list(dict.fromkeys(" ".join(f"{label}: {text}".removeprefix(": ").split()) for label, text in texts))


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
