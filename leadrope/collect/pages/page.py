"""A parsed page."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from urllib.parse import urljoin

from leadrope.collect.pages.facts import ASIDE, Fact, Label, stated
from leadrope.collect.pages.layout import HEADINGS, Box, Layout
from leadrope.collect.pages.linked_data import LinkedData
from leadrope.collect.pages.markup import element_facts, head_facts, microdata, script_facts
from leadrope.collect.pages.visible import visible_facts
from leadrope.sources.html import parse
from leadrope.text.dates import day_first_in
from leadrope.text.locales import Habits, habits_of
from leadrope.text.numbers import decimal_mark_of
from leadrope.text.sentences import sentence_spans

_NOT_LETTERS = re.compile(r"[^\w@]+")
_LINE = re.compile(".+")
_LEAST_SENTENCE = 12
_SITE = 0.75
_SEARCHED = 200_000


class Page:
    def __init__(self, html: str, url: str = "") -> None:
        self.root = parse(html)
        self.layout = Layout(self.root)
        self.text = self.layout.text
        self.url = url
        base = self.root.find("head/base[@href]")
        self._base = url
        self._base = url if base is None else self.absolute(base.get("href"))
        self._properties = microdata(self.layout)
        self._linked_data = LinkedData(self.root)

    @cached_property
    def facts(self) -> list[Fact]:
        facts = [*self._linked_data.facts(self.title), *head_facts(self.root), *self._body_facts]
        facts += stated(self.url, [Label("url", 0.95, True), Label("link", 0.9, True)], "link", "address")
        # The site's own name fills in for every title and author that its template lacks.
        site = {fact.text: fact for fact in facts if fact.slot in ("og:site_name", "application-name")}
        facts = [
            fact if site.get(fact.text, fact) is fact else replace(fact, weight=fact.weight * _SITE) for fact in facts
        ]
        return [*(replace(f, is_aside=True) if self._is_aside(f) else f for f in facts), *script_facts(self.root)]

    @cached_property
    def heading(self) -> Box | None:
        """The main one. A site's name is often an `h1` too, but a shorter one, or not in the page's title."""
        headings = [box for box in self.layout.boxes if box.tag == "h1" and box.end > box.start]
        return max(headings, key=lambda box: (self.layout.of(box) in self._tab, box.end - box.start), default=None)

    @property
    def title(self) -> str:
        return self.layout.of(self.heading) if self.heading else self._tab

    @cached_property
    def habits(self) -> Habits:
        """What the page's own numbers and dates show, else what its language implies."""
        usual = habits_of(self.root.get("lang") or self.root.get("xml:lang") or "")
        day_first = day_first_in(self.text)
        mark = decimal_mark_of(self.text) or usual.decimal_mark
        return usual._replace(decimal_mark=mark, day_first=usual.day_first if day_first is None else day_first)

    @cached_property
    def centre(self) -> int | None:
        """Where its subject begins in the text."""
        firsts = (box for box in self.layout.boxes if box.tag in HEADINGS and box.end > box.start)
        heading = self.heading or next((box for box in firsts if self.layout.of(box) in self._tab), None)
        return heading.start if heading else None

    @cached_property
    def sentences(self) -> list[Fact]:
        """Of the main text, beginning at its centre."""
        margins = {run.start for run in self.layout.runs if run.box.weight < 1}
        lines = (line for line in _LINE.finditer(self.text) if line.start() not in margins)
        found = [
            Fact(self.text[start:end], (), "text", "sentence", start=start)
            for line in lines
            for start, end in sentence_spans(self.text, *line.span())
            if end - start >= _LEAST_SENTENCE
        ]
        return sorted(found, key=lambda fact: fact.start < (self.centre or 0))

    @cached_property
    def addresses(self) -> str:
        """The page's own, in one string."""
        return " ".join([self.url, *(fact.text for fact in self.facts if fact.slot in ("canonical", "og:url"))])

    def shows(self, text: str) -> bool:
        return _NOT_LETTERS.sub("", text.casefold()) in self._folded

    def absolute(self, link: str) -> str:
        with suppress(ValueError):
            return urljoin(self._base, link.strip())
        return link

    def lists(self) -> Iterator[list[list[Fact]]]:
        """Each set of like elements that could be a listing's items, with the facts of each."""
        facts = sorted(self._body_facts, key=lambda fact: fact.start)
        starts = [fact.start for fact in facts]
        for spans in self._repeated():
            yield [
                [fact for fact in facts[bisect_left(starts, start) : bisect_left(starts, end)] if _within(fact, end)]
                for start, end in spans
            ]
        yield from self._linked_data.lists()

    def _is_aside(self, fact: Fact) -> bool:
        if fact.origin == "JSON-LD":
            return bool(ASIDE.search(fact.slot.rpartition("/")[0]))
        return fact.start >= 0 and bisect_right(self._aside_edges, fact.start) % 2 == 1

    @cached_property
    def _aside_edges(self) -> list[int]:
        """Where parts named for something else begin and end. One that holds the page's subject is not such."""
        edges: list[int] = []
        for box in self.layout.boxes if self.centre is not None else ():
            names = " ".join(box.element.get(key, "") for key in ("class", "id", "itemprop")).lower()
            is_list_or_entry = box.tag != "article" and "\n" in self.text[box.start : min(box.end, box.start + 500)]
            if box.start > max([self.centre or 0, *edges[-1:]]) and ASIDE.search(names) and is_list_or_entry:
                edges += [box.start, box.end]
        return edges

    def _repeated(self) -> Iterator[list[tuple[int, int]]]:
        groups = defaultdict[tuple[int, str], list[Box]](list)
        for box in self.layout.boxes:
            if box.end > box.start and not box.in_margin:
                for name in dict.fromkeys([*box.element.get("class", "").split()[:4], ""]):
                    groups[box.path, name].append(box)
        for boxes in dict.fromkeys(tuple(boxes) for boxes in groups.values() if len(boxes) > 1):
            yield [(box.start, box.end) for box in boxes]
            if boxes[0].tag in (*HEADINGS, "dt"):  # Items with no element around them: each runs to the next heading.
                nexts = [*(box.start for box in boxes[1:]), len(self.text)]
                yield [(box.start, min(end, (box.parent or box).end)) for box, end in zip(boxes, nexts, strict=True)]

    @cached_property
    def _body_facts(self) -> list[Fact]:
        return [*element_facts(self.layout, self._properties), *visible_facts(self.layout, self._properties)]

    @cached_property
    def _folded(self) -> str:
        return _NOT_LETTERS.sub("", self.text[:_SEARCHED].casefold())

    @cached_property
    def _tab(self) -> str:
        return " ".join((self.root.findtext("head/title") or "").split())


def _within(fact: Fact, end: int) -> bool:
    return fact.origin != "text" or fact.start + len(fact.text) <= end
