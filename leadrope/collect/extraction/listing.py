"""Many records from one page. The model settles which column is which once, so 200 items cost no more than 20."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from statistics import fmean

from leadrope.collect.extraction.candidates import HINTED, NAMED, POSSIBLE, SURE, Candidate, read
from leadrope.collect.extraction.choosing import close_to_best
from leadrope.collect.extraction.finder import Finder
from leadrope.collect.extraction.finding import BLANK, Finding
from leadrope.collect.extraction.prose import from_prose
from leadrope.collect.extraction.signs import from_signs, like_an_option
from leadrope.collect.pages.facts import Fact, Label
from leadrope.collect.pages.page import Page
from leadrope.text.numbers import is_amount

Item = Sequence[Fact]

_LEAD = tuple(Label(name, NAMED, True) for name in ("name", "title"))
# The scores of a column that only looks the part, and of an item that is one line with a price in it.
_BY_LOOKS, _UNLABELLED = 0.58, 0.6
_SAMPLES, _MAX_GUESSES = 5, 12
# What the place that the model chose gains, and the lead by which a place is clearly another field's.
_CHOSEN, _CLEAR_LEAD = 0.05, 0.05


def listed(page: Page, finders: Sequence[Finder]) -> list[list[Finding | list[Finding]]]:
    """Each item's findings, in the order of the finders. Empty if the page is about one thing."""
    scores = [_Scores(finder, page) for finder in finders]
    best, items = _merit([page.facts], scores), list[Item]()
    for group in (list(map(_led, group)) for group in page.lists()):
        if (merit := _merit(group, scores)) > best:
            best, items = merit, group
    if not items:
        return []
    columns = [_Column(finder, page, items) for finder in finders]
    for column in columns:
        column.leave_to([other for other in columns if other is not column])
    for column in columns:
        column.guess({other.usual_slot for other in columns})
    found = [column.findings() for column in columns]
    return [list(record) for record in zip(*found, strict=True) if _is_an_item(record, columns)]


class _Scores:
    def __init__(self, finder: Finder, page: Page) -> None:
        self._finder, self._page = finder, page
        self._known: dict[Fact, float] = {}
        finder.clues.matcher.prepare(page.facts)

    def best(self, item: Item) -> float:
        for fact in item:
            if fact not in self._known:
                found = self._finder.clues.candidates([fact], self._page)
                self._known[fact] = max((candidate.score for candidate in found), default=0)
        best = max((self._known[fact] for fact in item), default=0)
        if best >= POSSIBLE:
            return min(best, SURE)
        line = _only_line(item)
        return _UNLABELLED * bool(
            line and _has_amount(line.text) and any(read(line, self._finder.field, self._page, Label(""), 1))
        )


def _merit(items: Sequence[Item], scores: Sequence[_Scores]) -> float:
    """A menu has many items and few of the fields. A row of a grid has the fields, and fewer items."""
    coverage = fmean(sum(field.best(item) for field in scores) for item in items)
    # Of two that cover as much, the one that holds more of each item may have values without labels.
    breadth = fmean(min(len(item), 8) for item in items)
    return float(coverage**4 * len(items) ** 0.6 * breadth**0.3)


class _Column:
    """A field's candidates in every item, and how well each place in the template suits it."""

    def __init__(self, finder: Finder, page: Page, items: Sequence[Item]) -> None:
        items = items if finder.field.is_list else list(map(_numbered, items))
        self._finder, self._page, self._items = finder, page, items
        self._found = [finder.clues.candidates(_parts(item), page) for item in items]
        self._score_slots()

    def guess(self, taken: set[str | None]) -> None:
        """With no label to go by, take the one free place whose texts look the part."""
        field, texts = self._finder.field, defaultdict[str, list[str]](list)
        if self.usual_slot is not None or field.options or self._finder.clues.matcher.wants_url:
            return
        for fact in (fact for item in self._items[:_SAMPLES] for fact in item if fact.origin == "text"):
            texts[fact.slot].append(fact.text)
        free = [slot for slot, some in texts.items() if slot not in taken and len(set(some)) > 1]
        if len(fitting := [slot for slot in free[:_MAX_GUESSES] if self._look_the_part(texts[slot])]) == 1:
            facts = [[fact for fact in item if fact.slot == fitting[0]] for item in self._items]
            self._found = [
                [c for fact in some for c in read(fact, field, self._page, Label(""), _BY_LOOKS)] for some in facts
            ]
            self._score_slots()

    def _look_the_part(self, texts: list[str]) -> bool:
        looks, kind = self._finder.clues.looks, self._finder.field.kind
        if kind != "text":
            return kind == "number" and all(re.fullmatch(r"[\d .,]+", text) for text in texts)
        if looks.is_code:
            return all(looks.is_such_a_code(text) and not text.isdigit() for text in texts)
        return bool(looks.sort) and all(
            text[0].isupper() and "\n" not in text and looks.is_of_its_sort(text) for text in texts[:3]
        )

    def _score_slots(self) -> None:
        scores = defaultdict[str, dict[int, float]](dict)
        for number, found in enumerate(self._found):
            for candidate in sorted(found, key=lambda candidate: candidate.score):
                scores[candidate.fact.slot][number] = candidate.score
        self.slots = {slot: fmean(by_item.values()) for slot, by_item in scores.items()}
        self._shares = {slot: len(by_item) / len(self._items) for slot, by_item in scores.items()}

    def leave_to(self, others: Sequence["_Column"]) -> None:
        """Give up each place that is clearly another field's."""
        for slot, score in self.slots.items():
            rivals = (other for other in others if other._finder.field.kind == self._finder.field.kind)
            if any(other.slots.get(slot, 0) > score + _CLEAR_LEAD and slot == other.usual_slot for other in rivals):
                self._found = [[c for c in found if c.fact.slot != slot] for found in self._found]
        self._score_slots()

    @property
    def usual_slot(self) -> str | None:
        possible = (slot for slot in self.slots if self.slots[slot] >= POSSIBLE)
        return max(possible, key=lambda slot: self.slots[slot] * self._shares[slot] ** 0.25, default=None)

    def findings(self) -> list[Finding | list[Finding]]:
        if self._finder.field.is_list:
            return [self._finder.find_all(item, self._page) for item in self._items]
        self._settle()
        return [self._finding(item, self._ranked(found)) for item, found in zip(self._items, self._found, strict=True)]

    def _settle(self) -> None:
        closes = (close_to_best(self._ranked(found)) for found in self._found if not self._finder.field.options)
        tie = next((close for close in closes if len(close) > 1), None)
        if tie and (chosen := self._finder.chooser.decide(tie, is_whole=True).candidate):
            self.slots[chosen.fact.slot] += _CHOSEN

    def _ranked(self, found: Sequence[Candidate]) -> list[Candidate]:
        scored = (replace(c, score=(c.score + self.slots[c.fact.slot]) / 2) for c in found)
        best_first = sorted((c for c in scored if c.score >= POSSIBLE), key=lambda candidate: -candidate.score)
        return _distinct(best_first)

    def _finding(self, item: Item, found: Sequence[Candidate]) -> Finding:
        finder, line = self._finder, _only_line(item)
        if finder.field.options:
            return self._meaning(item, found)
        if line and not found:
            return from_prose([line], self._page, finder.clues, finder.chooser)
        if not found:
            return BLANK
        is_sentence = finder.field.kind == "text" and line and found[0].quote == line.text and _has_amount(line.text)
        return finder.chooser.decide(found[:1], is_whole=False) if is_sentence else Finding.of(found[0])

    def _meaning(self, item: Item, found: Sequence[Candidate]) -> Finding:
        clues, chooser = self._finder.clues, self._finder.chooser
        if found and found[0].score < HINTED:
            found = like_an_option(found[:3], clues.looks)
        return chooser.interpret(found[:1]) if found else from_signs(item, self._page, clues, chooser)


def _distinct(found: Sequence[Candidate]) -> list[Candidate]:
    firsts: dict[object, Candidate] = {}
    for candidate in found:
        firsts.setdefault(candidate.key, candidate)
    return list(firsts.values())


def _led(item: Item) -> Item:
    """An item's first words are its name, unless something says otherwise."""
    texts = (fact for fact in item if fact.origin == "text" and sum(map(str.isalpha, fact.text[:200])) > 1)
    lead = min((fact for fact in texts if not is_amount(fact.text)), key=lambda f: (f.start, len(f.text)), default=None)
    return [replace(fact, labels=fact.labels + _LEAD) if fact is lead else fact for fact in item]


def _numbered(item: Item) -> Item:
    """Two like elements in one item are two places."""
    counts = defaultdict[str, Iterator[int]](count)
    return [replace(fact, slot=f"{fact.slot} #{next(counts[fact.slot])}") for fact in item]


def _parts(item: Item) -> Item:
    """Without the item as a whole, whose class names the kind of item and not a field."""
    texts = [fact for fact in item if fact.origin == "text"]
    whole = max(texts, key=lambda fact: len(fact.text), default=None)
    return [fact for fact in item if fact is not whole or len(texts) == 1 or not _holds_all(fact, texts)]


def _holds_all(whole: Fact, texts: list[Fact]) -> bool:
    return all(
        whole.start <= fact.start and fact.start + len(fact.text) <= whole.start + len(whole.text) for fact in texts
    ) and any(len(fact.text) < len(whole.text) for fact in texts)


def _only_line(item: Item) -> Fact | None:
    """The item's text, if no markup or separator divides it."""
    texts = [fact for fact in item if fact.origin == "text"]
    return texts[0] if len(texts) == 1 and texts[0].text.count(" ") > 1 else None


def _has_amount(text: str) -> bool:
    parts = text.split()
    return any(is_amount(" ".join(parts[n : n + 2])) for n in range(len(parts)))


def _is_an_item(record: Sequence[Finding | list[Finding]], columns: Sequence[_Column]) -> bool:
    """An advert or a `Load more` among the items has at most one value, and that in a place of its own."""
    filled = [
        (one, column)
        for one, column in zip(record, columns, strict=True)
        if (one if isinstance(one, list) else one.value is not None)
    ]
    return len(filled) > 1 or any(
        isinstance(one, list) or (one.candidate and one.candidate.fact.slot == column.usual_slot)
        for one, column in filled
    )
