"""The values on a page that a field could have, best first."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from leadrope.collect.extraction.looks import Looks
from leadrope.collect.extraction.matching import Matcher
from leadrope.collect.pages.facts import ASIDE, Fact, Label
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.text.dates import dates_in
from leadrope.text.locales import Habits, Reading
from leadrope.text.numbers import numbers_in

# A label at these levels names the field, hints at it, or is the least that counts.
NAMED, HINTED, FAINT = 0.86, 0.7, 0.4
# Scores above which no other name is tried, the model is not asked, and a candidate is considered at all.
CERTAIN, SURE, POSSIBLE = 0.93, 0.75, 0.56

_MAX_SCANNED = 600

# A match: the least that looks can mend; its factor for what is unlike the field, and its gain for each sign of a code.
_TRACE, _UNLIKE, _CODE_BONUS = 0.3, 0.6, 0.24
# The match of a notice in the text, and that under which a bare `name` may be anyone's.
_NOTICED, _ANYONES = HINTED + 0.1, HINTED + 0.03

# Factors of a score: for a value with over `_MAX_BESIDE` other characters or a rival in its text, for a text that the
# page does not show, and for a place that holds many values.
_MIXED, _MAX_BESIDE, _UNSEEN, _ONE_OF_MANY = 0.85, 30, 0.82, 0.8
# What the farthest value loses, and the distance in characters that costs half of that.
_FAR_COST, _HALF_WAY = 0.25, 800
# The share of that loss that is borne under a declared label of over `_FIRM_LABEL`, and under any other.
_IF_FIRM, _IF_NOT, _FIRM_LABEL = 0.6, 1.2, 0.85
# What a value gains for each other place that gives it with a score over `_MAY_VOTE`.
_VOTE, _MAX_VOTES, _MAY_VOTE = 0.03, 5, 0.55


@dataclass(frozen=True)
class Candidate:
    fact: Fact
    reading: Reading
    label: Label
    match: float
    """How well the label names the field."""
    score: float

    @property
    def quote(self) -> str:
        return self.fact.text[self.reading.start : self.reading.end]

    @property
    def key(self) -> object:
        """Equal for two spellings of one value."""
        value = self.reading.value
        return re.sub(r"\W+", "", value.casefold()) if isinstance(value, str) else value


def candidates_in(
    facts: Iterable[Fact], field: Field, matcher: Matcher, page: Page, looks: Looks | None = None
) -> Iterator[Candidate]:
    """With `looks`, a text whose label is no exact match must look the part."""
    for fact in facts:
        is_stated_link = fact.is_url and fact.origin in ("JSON-LD", "meta") and fact.labels[0].words == field.words
        if fact.is_url != matcher.wants_url and not (is_stated_link and looks and not looks.sort):
            continue
        match, label = matcher.best_label(fact)
        if fact.is_aside and not ASIDE.search(field.words):
            match *= _UNLIKE
        if (
            looks
            and field.kind == "text"
            and not fact.is_url
            and _TRACE <= match < NAMED
            and label.words != field.words
        ):
            match = _by_looks(match, fact, label, page, looks)
        if looks and field.options and looks.is_a_notice(fact.text):  # `In stock` says what it is under any label.
            match = max(match, NAMED if fact.is_for_machines else _NOTICED)
        if match >= FAINT and (field.kind == "choice" or fact.text.casefold() not in (field.words, label.words)):
            yield from read(fact, field, page, label, match)


def _by_looks(match: float, fact: Fact, label: Label, page: Page, looks: Looks) -> float:
    is_anyones = looks.sort == "person" and label.words == "name" and match < _ANYONES
    if is_anyones or not looks.could_be(fact.text, strictly=match < HINTED):
        return match * _UNLIKE
    if looks.is_such_a_code(fact.text):  # A page's own code is printed under a caption, or is part of its address.
        signs = (label.is_declared and not fact.is_for_machines) + (fact.text in page.addresses)
        return min(match + _CODE_BONUS * signs, NAMED)
    return match


def read(fact: Fact, field: Field, page: Page, label: Label, match: float) -> Iterator[Candidate]:
    """Each value of the field's type that the fact holds."""
    readings = _readings(fact, field, page)
    for reading in readings:
        rest = len(fact.text) - (reading.end - reading.start)
        is_stated = fact.is_for_machines and rest < _MAX_BESIDE
        purity = _MIXED if not is_stated and (rest > _MAX_BESIDE or len(readings) > 1) else 1
        if field.kind == "text" and fact.is_for_machines and not fact.is_url and not page.shows(fact.text):
            purity *= _UNSEEN
        if field.kind in ("choice", "text") or field.allows(reading.value):
            yield Candidate(fact, reading, label, match, match * fact.weight * purity)


def ranked(found: Sequence[Candidate], centre: int | None) -> list[Candidate]:
    """One for each value. It gains by being said in several places, and by standing near the `centre` of the text."""
    in_slot = defaultdict[tuple[str, str], set[object]](set)
    for candidate in found:
        in_slot[candidate.fact.slot, candidate.label.words].add(candidate.key)
    by_value = defaultdict[object, list[Candidate]](list)
    for candidate in found:
        score, fact = candidate.score, candidate.fact
        if len(in_slot[fact.slot, candidate.label.words]) > 2:  # Related products, comments or the like.
            score *= _ONE_OF_MANY
        if centre is not None and fact.start >= 0:
            distance = abs(fact.start - centre)
            share = _IF_FIRM if candidate.label.is_declared and candidate.label.weight > _FIRM_LABEL else _IF_NOT
            score *= 1 - _FAR_COST * share * distance / (distance + _HALF_WAY)
        by_value[candidate.key].append(replace(candidate, score=score))
    return sorted(map(_voted, by_value.values()), key=lambda candidate: -candidate.score)


def _voted(alike: list[Candidate]) -> Candidate:
    best = max(alike, key=lambda candidate: candidate.score)
    places = {(c.fact.origin, c.label.words) for c in alike if c.score > _MAY_VOTE}
    votes = min(max(len(places) - 1, 0), _MAX_VOTES)
    sure = any(candidate.reading.sure for candidate in alike)
    return replace(best, score=best.score + _VOTE * votes, reading=best.reading._replace(sure=sure))


def _readings(fact: Fact, field: Field, page: Page) -> list[Reading]:
    if field.kind in ("text", "url", "choice"):
        return [Reading(page.absolute(fact.text) if fact.is_url else fact.text, 0, len(fact.text))]
    text = fact.text if len(fact.text) <= _MAX_SCANNED else ""
    if not any(map(str.isdigit, text)):
        return []
    dates = dates_in(text, page.habits, with_time=field.kind != "date")
    if field.kind in ("date", "datetime"):
        return dates
    if (
        field.kind == "integer"
        and len(dates) == 1
        and not re.search(r"\d", text[: dates[0].start] + text[dates[0].end :])
    ):
        # What is asked for is then its year.
        year = re.search(r"\d{4}", text[dates[0].start : dates[0].end])
        return [Reading(int(year[0]), dates[0].start + year.start(), dates[0].start + year.end())] if year else []
    is_plain = fact.is_for_machines and re.fullmatch(r"-?[\d.]+", text)
    return [
        number
        for number in numbers_in(text, Habits(decimal_mark=".") if is_plain else page.habits)
        if (field.kind == "number" or isinstance(number.value, int))
        and not any(date.start <= number.start < date.end for date in dates)
    ]
