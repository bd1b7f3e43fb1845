"""Values that have no label, but stand in a sentence that speaks of the field."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice

from leadrope.collect.extraction.candidates import HINTED, POSSIBLE, Candidate, read
from leadrope.collect.extraction.choosing import SHOWN, Chooser, close_to_best
from leadrope.collect.extraction.clues import Clues
from leadrope.collect.extraction.finding import NOTHING, REJECTED, Finding
from leadrope.collect.extraction.looks import RESEMBLES, Looks
from leadrope.collect.extraction.matching import Matcher
from leadrope.collect.pages.facts import PROPER_NAME, Fact, Label
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.text import words
from leadrope.text.locales import Reading
from leadrope.text.numbers import is_amount

_PROPER = re.compile(rf"\b(?!The |It |Its ){PROPER_NAME}")
# In characters: the lead of a page, and a page so brief that all of it is about its subject.
_LEAD, _BRIEF = 1200, 700
# The words before and after a value that may say what it is.
_WORDS_BEFORE, _WORDS_AFTER = 4, 3
_MAX_NAMES, _MAX_HITS = 3, 20
# The scores of a sentence whose words match the field by `_LEAST` or more, and of any other on a brief page.
_MENTION, _UNNAMED, _LEAST = 0.78, 0.58, 0.7
# What a word of like meaning is worth on a page that is not brief.
_AMONG_MANY = 0.75
# How much less a place need resemble the field's examples.
_PLACE_LEEWAY = 0.1


def from_prose(sentences: Sequence[Fact], page: Page, clues: Clues, chooser: Chooser) -> Finding:
    field, matcher, looks = clues.field, clues.matcher, clues.looks
    if matcher.wants_url:
        return NOTHING
    possible = (candidate for candidate in _mentions(sentences, field, matcher, page) if candidate.score >= POSSIBLE)
    found = sorted(possible, key=lambda candidate: -candidate.score)
    if field.kind != "text":
        return chooser.decide(close_to_best(found), is_whole=True) if found else NOTHING
    if looks.sort:
        names = (name for sentence in found[:SHOWN] for name in _names_in(sentence, matcher))
        fitting = (name for name in names if _is_meant(name, looks) and looks.is_of_its_sort(name.quote))
        return next(map(Finding.of, fitting), REJECTED)
    finding = chooser.decide(close_to_best(found), is_whole=False) if found else NOTHING
    # A small model copies something from any sentence.
    is_fit = finding.candidate and looks.could_be(finding.value) and _is_meant(finding.candidate, looks)
    return finding if is_fit else REJECTED


def _is_meant(candidate: Candidate, looks: Looks) -> bool:
    """Whether its sentence speaks of the field, or it is itself much like the field's examples."""
    if candidate.match >= HINTED:
        return True
    least = RESEMBLES - _PLACE_LEEWAY * (looks.sort == "place")
    return not looks.is_code and looks.sort != "person" and looks.resemblance(candidate.quote) >= least


def _mentions(sentences: Sequence[Fact], field: Field, matcher: Matcher, page: Page) -> Iterator[Candidate]:
    """The field's own name counts anywhere. Words of like meaning count only in the lead."""
    own = set(words.keywords(field.words))
    *starts, length = accumulate((len(sentence.text) for sentence in sentences), initial=0)
    is_brief, lead = length < _BRIEF, sum(start < _LEAD for start in starts)
    stem = min(own, key=len, default="")[:4]
    later = (one for one in sentences[lead:] if stem in one.text.casefold() and own <= set(words.terms(one.text)))
    # A choice can be read into any sentence that has its word, such as `available`.
    reach = 0 if field.options else _MAX_HITS
    for number, sentence in enumerate([*sentences[: lead * (is_brief or not field.options)], *islice(later, reach)]):
        is_own = bool(own) and own <= set(words.terms(sentence.text))
        for candidate in read(sentence, field, page, Label(""), 1):
            before, after = sentence.text[: candidate.reading.start], sentence.text[candidate.reading.end :]
            near = sentence.text.split() if field.kind in ("text", "choice") else _around(before, after)
            if own & set(words.keywords(" ".join(near))) and is_own:
                match = 1.0
            elif number < lead:
                amount = " ".join([*before.split()[-1:], candidate.quote, *after.split()[:1]])
                cues = [*_words_in(near), *["price"] * (is_brief and field.kind == "number" and is_amount(amount))]
                matcher.prepare([replace(sentence, labels=tuple(Label(cue, 1, True) for cue in cues))])
                match = max((matcher.score(cue, True) for cue in cues), default=0) * (1 if is_brief else _AMONG_MANY)
            else:
                continue
            score = max(_MENTION * match**0.5 * (match >= _LEAST), _UNNAMED * (is_brief and field.kind == "text"))
            yield replace(candidate, match=match, score=score)


def _names_in(sentence: Candidate, matcher: Matcher) -> list[Candidate]:
    """Its runs of capitalised words. Those after the word that speaks of the field come first."""
    text = sentence.fact.text
    cue = max(
        ((matcher.score(word[0].lower(), True), word.start()) for word in re.finditer(r"\w+", text)), default=(0, 0)
    )[1]
    runs = [found for found in _PROPER.finditer(text) if found[0][0].isupper() and words.keywords(found[0])]
    runs.sort(key=lambda found: (found.start() < cue, abs(found.start() - cue)))
    return [replace(sentence, reading=Reading(found[0], *found.span())) for found in runs[:_MAX_NAMES]]


def _words_in(near: list[str]) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]{3,}", " ".join(near).lower()) if words.keywords(word)]


def _around(before: str, after: str) -> list[str]:
    """The words beside a value, as far as the next number."""
    return [
        *re.split(r"\d", before)[-1].split()[-_WORDS_BEFORE:],
        *re.split(r"[\d,;]", after)[0].split()[:_WORDS_AFTER],
    ]
