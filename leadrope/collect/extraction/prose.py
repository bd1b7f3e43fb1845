"""Values that have no label, but stand in a sentence that speaks of the field."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from leadrope import words
from leadrope.collect.extraction.candidates import Candidate, read
from leadrope.collect.extraction.matching import Matcher
from leadrope.collect.pages.facts import PROPER_NAME, Fact, Label
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.values.locales import Reading
from leadrope.values.numbers import is_amount

_PROPER = re.compile(rf"\b(?!The |It |Its ){PROPER_NAME}")
_LEAD, _BRIEF = 1200, 700
_REACH, _MAX_NAMES = 4, 3
_MAX_HITS = 20
_MENTION, _UNNAMED, _LEAST = 0.78, 0.58, 0.7


def in_prose(sentences: Sequence[Fact], field: Field, matcher: Matcher, page: Page) -> Iterator[Candidate]:
    """The field's own name counts anywhere. Words of like meaning count only in the lead."""
    own = set(words.keywords(field.words))
    lengths = [len(sentence.text) for sentence in sentences]
    is_brief, lead = sum(lengths) < _BRIEF, _count_within(lengths, _LEAD)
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
                cues = [*words_in(near), *["price"] * (is_brief and field.kind == "number" and is_amount(amount))]
                matcher.prepare([replace(sentence, labels=tuple(Label(cue, 1, True) for cue in cues))])
                match = max((matcher.score(cue, True) for cue in cues), default=0) * (1 if is_brief else 0.75)
            else:
                continue
            score = max(_MENTION * match**0.5 * (match >= _LEAST), _UNNAMED * (is_brief and field.kind == "text"))
            yield replace(candidate, match=match, score=score)


def names_in(sentence: Candidate, matcher: Matcher) -> list[Candidate]:
    """Its runs of capitalised words. Those after the word that speaks of the field come first."""
    text = sentence.fact.text
    cue = max(
        ((matcher.score(word[0].lower(), True), word.start()) for word in re.finditer(r"\w+", text)), default=(0, 0)
    )[1]
    runs = [found for found in _PROPER.finditer(text) if found[0][0].isupper() and words.keywords(found[0])]
    runs.sort(key=lambda found: (found.start() < cue, abs(found.start() - cue)))
    return [replace(sentence, reading=Reading(found[0], *found.span())) for found in runs[:_MAX_NAMES]]


def words_in(near: list[str]) -> list[str]:
    return [word for word in re.findall(r"[^\W\d_]{3,}", " ".join(near).lower()) if words.keywords(word)]


def _around(before: str, after: str) -> list[str]:
    """The words beside a value, as far as the next number."""
    return [*re.split(r"\d", before)[-1].split()[-_REACH:], *re.split(r"[\d,;]", after)[0].split()[:3]]


def _count_within(lengths: list[int], limit: int) -> int:
    total = 0
    return sum((total := total + length) - length < limit for length in lengths)
