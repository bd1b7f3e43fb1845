"""Choices that a page shows by a notice or a button, under a faint label or none."""

from collections.abc import Sequence
from dataclasses import replace

from leadrope.collect.extraction.candidates import CERTAIN, HINTED, POSSIBLE, Candidate, read
from leadrope.collect.extraction.choosing import Chooser
from leadrope.collect.extraction.clues import Clues
from leadrope.collect.extraction.finding import NOTHING, Finding
from leadrope.collect.extraction.looks import RESEMBLES, Looks
from leadrope.collect.pages.facts import Fact, Label, words_of
from leadrope.collect.pages.page import Page

# The likeness at which a text counts as one of an option's notices, or one of its buttons.
_NOTICE, _BUTTON = 0.78, 0.72
# A sign is short, is not hidden or in a margin, and stands within these many characters of the page's centre.
_MAX_LENGTH, _IN_VIEW, _BEFORE, _AFTER = 40, 0.9, 250, 2500
_MAX_SIGNS = 120


def like_an_option(found: Sequence[Candidate], looks: Looks) -> list[Candidate]:
    """Those with a faint label that say something like one of the options."""
    likeness = looks.likeness_to_notices([words_of(candidate.quote) for candidate in found])
    return [
        candidate
        for candidate, like in zip(found, likeness, strict=True)
        if like >= RESEMBLES or (candidate.match > CERTAIN and candidate.quote in ("true", "false"))
    ]


def near_centre(page: Page) -> list[Fact]:
    near = (fact for fact in page.facts if -_BEFORE < fact.start - (page.centre or 0) < _AFTER)
    return sorted(near, key=lambda fact: fact.start)


def from_signs(facts: Sequence[Fact], page: Page, clues: Clues, chooser: Chooser) -> Finding:
    """A notice with no label at all, as `Sold out` is, or else a button."""
    signs = list(filter(_could_be_a_sign, facts))[:_MAX_SIGNS]

    def candidate(fact: Fact, score: float) -> Candidate:
        return next(read(fact, clues.field, page, Label(clues.field.words), score))

    likeness = clues.looks.likeness_to_notices([fact.text.lower() for fact in signs])
    if signs and (like := max(likeness)) >= _NOTICE:
        return chooser.interpret([candidate(signs[likeness.index(like)], like * HINTED)])
    # A button's class is in English where its text is not.
    said = [(fact, text) for fact in signs for text in (fact.text.lower(), *(one.words for one in fact.labels[:3]))]
    if offers := clues.looks.options_offered([text for _, text in said]):
        (like, option), (fact, _) = max(zip(offers, said, strict=True), key=lambda offer: offer[0][0])
        if like >= _BUTTON:
            return replace(Finding.of(candidate(fact, like * POSSIBLE)), value=option)
    return NOTHING


def _could_be_a_sign(fact: Fact) -> bool:
    return fact.origin == "text" and fact.weight > _IN_VIEW and 2 < len(fact.text) < _MAX_LENGTH
