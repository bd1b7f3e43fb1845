"""Finds one field's value on a page. It looks further only while that is missing or in doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from leadrope.collect.extraction.candidates import CERTAIN, HINTED, NAMED, POSSIBLE, SURE, Candidate, ranked
from leadrope.collect.extraction.choosing import MAX_LINE, SHOWN, Chooser, close_to_best
from leadrope.collect.extraction.clues import Clues
from leadrope.collect.extraction.finding import Finding
from leadrope.collect.extraction.prose import from_prose
from leadrope.collect.extraction.signs import from_signs, like_an_option, near_centre
from leadrope.collect.pages.facts import Fact
from leadrope.collect.pages.page import Page

# What a place in the template gains, for a list, by holding several values.
_REPEATED = 0.1


class Finder:
    """Threads may share one."""

    def __init__(self, clues: Clues, chooser: Chooser) -> None:
        self.field, self.clues, self.chooser = clues.field, clues, chooser

    def find(self, page: Page) -> Finding:
        found = ranked(self.clues.by_own_name(page), page.centre)
        if not (found and found[0].score >= CERTAIN and len(close_to_best(found)) == 1):
            found = ranked(self.clues.candidates(page.facts, page), page.centre)
        best = found[0].score if found else 0
        return next((one for one in self._attempts(found, page) if one.value is not None), Finding(None, 1 - best / 2))

    def find_all(self, facts: Sequence[Fact], page: Page) -> list[Finding]:
        """For a list: every value in the place of the template that matches best."""
        candidates = self.clues.candidates(facts, page)
        found = [one for one in candidates if "\n" not in one.fact.text and one.score >= POSSIBLE]
        sizes = Counter(one.fact.slot for one in found)
        best = max(found, key=lambda one: one.score + _REPEATED * (sizes[one.fact.slot] > 1), default=None)
        alike = {one.key: one for one in found if best and one.fact.slot == best.fact.slot}
        return [self.chooser.interpret([one]) if self.field.options else Finding.of(one) for one in alike.values()]

    def _attempts(self, found: list[Candidate], page: Page) -> Iterator[Finding]:
        """By labels, then by signs, then in sentences."""
        found = [candidate for candidate in found[: 2 * SHOWN] if candidate.score >= POSSIBLE]
        if self.field.options and found and found[0].score < SURE:
            found = like_an_option(found, self.clues.looks)
        if found := list(dropwhile(self._is_another_sort, found)):
            best = found[0]
            is_short_phrase = self._is_phrase(best) and len(best.quote) <= MAX_LINE and "\n" not in best.quote
            yield self.chooser.decide(close_to_best(found), is_whole=not is_short_phrase)
        if self.field.options:
            yield from_signs(near_centre(page), page, self.clues, self.chooser)
        yield from_prose(page.sentences, page, self.clues, self.chooser)

    def _is_phrase(self, candidate: Candidate) -> bool:
        """Whether its text may only hold the value, among other words."""
        return self.field.kind == "text" and not (candidate.fact.is_for_machines or candidate.label.is_declared)

    def _is_another_sort(self, candidate: Candidate) -> bool:
        """A headline is not a `ceo_name`, though its label is `name`."""
        is_named = candidate.match >= NAMED or set(self.field.words.split()) <= set(candidate.label.words.split())
        may_hold_it = self._is_phrase(candidate) and candidate.score >= HINTED
        if self.field.kind != "text" or candidate.fact.is_url or is_named or may_hold_it:
            return False
        return not self.clues.looks.is_of_its_sort(candidate.quote)
