"""Finds one field's value on a page. It looks further only while that is missing or in doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import dropwhile
from typing import Any

from leadrope.collect.extraction.candidates import HINTED, NAMED, Candidate, candidates_in, ranked, read
from leadrope.collect.extraction.judging import Judge
from leadrope.collect.extraction.looks import Looks
from leadrope.collect.extraction.matching import Matcher
from leadrope.collect.extraction.prose import in_prose, names_in
from leadrope.collect.extraction.thesaurus import Thesaurus
from leadrope.collect.pages.facts import Fact, Label, words_of
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.models.embedder import Embedder
from leadrope.values.locales import Reading
from leadrope.words import bare

# Scores above which no other name is tried, the model is not asked, and a candidate is considered at all.
CERTAIN, SURE, POSSIBLE = 0.93, 0.75, 0.56

_CLOSE, _SHOWN, _MAX_LINE = 0.03, 3, 240
_FIRM, _RESEMBLES, _NOTICE, _BUTTON = 0.85, 0.35, 0.78, 0.72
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
        self._meaning = lru_cache(1024)(lambda lines: judge.choose(field, lines, field.options))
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
        best = found[0].score if found else 0
        return next((one for one in self._attempts(found, page) if one.value is not None), Finding(None, 1 - best / 2))

    def find_all(self, facts: Sequence[Fact], page: Page) -> list[Finding]:
        """For a list: every value in the place of the template that matches best."""
        found = [one for one in self.candidates(facts, page) if "\n" not in one.fact.text and one.score >= POSSIBLE]
        sizes = Counter(one.fact.slot for one in found)
        best = max(found, key=lambda one: one.score + 0.1 * (sizes[one.fact.slot] > 1), default=None)
        alike = {one.key: one for one in found if best and one.fact.slot == best.fact.slot}
        return [self.interpret([one]) if self.field.options else Finding.of(one) for one in alike.values()]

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
        value, odds = ask(self.field, _lines(close), spellings, or_null=close[0].score < HINTED)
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
        named = {bare(str(option)): option for option in field.options}
        named |= {bare(field.words): True, "yes": True, "no": False} if field.is_boolean else {}
        if best.score >= HINTED and (key := bare(best.quote)) in named:
            return replace(Finding.of(best), value=named[key])
        value, odds = self._meaning(tuple(_lines(close)))
        return replace(Finding.of(best, odds), value=value)

    def from_prose(self, sentences: Sequence[Fact], page: Page) -> Finding:
        if self.matcher.wants_url:
            return Finding(None, 1)
        found = sorted(in_prose(sentences, self.field, self.matcher, page), key=lambda candidate: -candidate.score)
        found = [candidate for candidate in found if candidate.score >= POSSIBLE]
        if self.field.kind != "text":
            return self.decide(close_to_best(found), is_whole=True) if found else Finding(None, 1)
        if self.looks.sort:
            names = (name for sentence in found[:_SHOWN] for name in names_in(sentence, self.matcher))
            fitting = (name for name in names if self._is_meant(name) and self.looks.is_of_its_sort(name.quote))
            return next(map(Finding.of, fitting), Finding(None, 0.8))
        finding = self.decide(close_to_best(found), is_whole=False) if found else Finding(None, 1)
        # A small model copies something from any sentence.
        is_fit = finding.candidate and self.looks.could_be(finding.value) and self._is_meant(finding.candidate)
        return finding if is_fit else Finding(None, 0.8)

    def _is_meant(self, candidate: Candidate) -> bool:
        """Whether its sentence speaks of the field, or it is itself much like the field's examples."""
        looks = self.looks
        if candidate.match >= HINTED:
            return True
        least = _RESEMBLES - 0.1 * (looks.sort == "place")
        return not looks.is_code and looks.sort != "person" and looks.resemblance(candidate.quote) >= least

    def _attempts(self, found: list[Candidate], page: Page) -> Iterator[Finding]:
        found = [candidate for candidate in found[: 2 * _SHOWN] if candidate.score >= POSSIBLE]
        if self.field.options and found and found[0].score < SURE:
            found = self.like_an_option(found)
        found = list(dropwhile(self._is_another_sort, found))
        if found:
            best = found[0]
            is_whole = self.field.kind != "text" or best.fact.is_for_machines or best.label.is_declared
            yield self.decide(
                close_to_best(found), is_whole=is_whole or len(best.quote) > _MAX_LINE or "\n" in best.quote
            )
        if self.field.options:
            yield self.from_signs(_near_centre(page), page)
        yield self.from_prose(page.sentences, page)

    def _is_another_sort(self, candidate: Candidate) -> bool:
        """A headline is not a `ceo_name`, though its label is `name`."""
        is_named = candidate.match >= NAMED or set(self.field.words.split()) <= set(candidate.label.words.split())
        is_phrase = not (candidate.fact.is_for_machines or candidate.label.is_declared)  # It may only hold the name.
        if self.field.kind != "text" or candidate.fact.is_url or is_named or (is_phrase and candidate.score >= HINTED):
            return False
        return not self.looks.is_of_its_sort(candidate.quote)

    def like_an_option(self, found: Sequence[Candidate]) -> list[Candidate]:
        """Those with a faint label that say something like one of the options."""
        likeness = self.looks.likeness_to_notices([words_of(candidate.quote) for candidate in found])
        return [
            candidate
            for candidate, like in zip(found, likeness, strict=True)
            if like >= _RESEMBLES or (candidate.match > CERTAIN and candidate.quote in ("true", "false"))
        ]

    def from_signs(self, facts: Sequence[Fact], page: Page) -> Finding:
        """A notice with no label at all, as `Sold out` is, or else a button."""
        facts = [f for f in facts if f.origin == "text" and f.weight > 0.9 and 2 < len(f.text) < 40][:_MAX_SIGNS]

        def candidate(fact: Fact, score: float) -> Candidate:
            return next(read(fact, self.field, page, Label(self.field.words), score))

        likeness = self.looks.likeness_to_notices([fact.text.lower() for fact in facts])
        if facts and (like := max(likeness)) >= _NOTICE:
            return self.interpret([candidate(facts[likeness.index(like)], like * HINTED)])
        # A button's class is in English where its text is not.
        said = [(fact, text) for fact in facts for text in (fact.text.lower(), *(one.words for one in fact.labels[:3]))]
        offers = zip(self.looks.options_offered([text for _, text in said]), said, strict=False)
        for (like, option), (fact, _) in sorted(offers, key=lambda offer: -offer[0][0])[:1]:
            if like >= _BUTTON:
                return replace(Finding.of(candidate(fact, like * POSSIBLE)), value=option)
        return Finding(None, 1)


def close_to_best(found: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in found[:_SHOWN] if candidate.score > found[0].score - _CLOSE]


def _near_centre(page: Page) -> list[Fact]:
    near = (fact for fact in page.facts if -_NEAR / 10 < fact.start - (page.centre or 0) < _NEAR)
    return sorted(near, key=lambda fact: fact.start)


def _lines(close: Sequence[Candidate]) -> list[str]:
    texts = ((one.label.words, one.fact.text[: max(_MAX_LINE, one.reading.start + 40)]) for one in close)
    return list(dict.fromkeys(" ".join(f"{label}: {text}".removeprefix(": ").split()) for label, text in texts))
