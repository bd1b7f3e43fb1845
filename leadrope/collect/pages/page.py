"""A parsed page: what it shows and then what it states for machines, in one string."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self
from urllib.parse import urljoin

from leadrope.collect.pages.layout import OWN_LINE, WITHIN, Box, Layout
from leadrope.collect.pages.markup import Markup, Statement, statements
from leadrope.sources.html import parse
from leadrope.text.dates import day_first_in
from leadrope.text.locales import Habits, habits_of
from leadrope.text.numbers import decimal_mark_of
from leadrope.text.sentences import sentence_spans

_MAX_CAPTION, _MAX_LINE = 40, 200


class Node(NamedTuple):
    """An element, a text between two tags, or a statement's value."""

    start: int
    end: int
    place: str


class Line(NamedTuple):
    """Or a sentence of a long line."""

    start: int
    end: int
    box: Box | None
    origin: Markup | None = None
    """None if it is visible."""
    label_start: int = 0


class Page:
    def __init__(self, root: Any, url: str = "", within: "Page | None" = None) -> None:
        self.root, self.url, self._within, self.is_an_item = root, url, within, within is not None
        self.layout = Layout(root)
        self._base: str = within._base if within else url
        if (base := root.find("head/base[@href]")) is not None:
            self._base = self.absolute(base.get("href"))
        own = [Statement("meta", "page url", url)] if url else []
        self.stated: list[Line] = []
        self._stated_nodes: list[Node] = []
        self.text = self.layout.text + "".join(self._placed([*own, *statements(root, self.layout, self.absolute)]))

    @classmethod
    def parse(cls, html: str, url: str = "") -> Self:
        return cls(parse(html), url)

    def of(self, span: Node | Line) -> str:
        return self.text[span.start : span.end]

    def is_visible(self, position: int) -> bool:
        return position < len(self.layout.text)

    @cached_property
    def lines(self) -> list[Line]:
        """The visible ones."""
        text, runs, found = self.layout.text, self.layout.runs, []
        for line in re.finditer(".+", text):
            for start, end in sentence_spans(text, *line.span()) if len(line[0]) > _MAX_LINE else [line.span()]:
                found.append(Line(start, end, runs[bisect_right(self._run_starts, start) - 1].box, None, start))
        return found

    @cached_property
    def nodes(self) -> list[Node]:
        """Outermost first."""
        boxes = [Node(box.start, box.end, box.place) for box in self.layout.boxes if box.end > box.start]
        loose = (run for run in self.layout.runs if (run.start, run.end) != (run.box.start, run.box.end))
        texts = [Node(run.start, run.end, f"{run.box.place}{WITHIN}text()") for run in loose]
        return [*boxes, *texts, *self._stated_nodes]

    def nodes_at(self, place: str) -> list[Node]:
        found = self._by_last_step.get(place.rpartition(WITHIN)[2], ())
        return [node for node in found if node.place == place or node.place.endswith(WITHIN + place)]

    def runs_in(self, line: Line) -> list[tuple[int, int]]:
        runs = self.layout.runs[bisect_left(self._run_starts, line.start) : bisect_left(self._run_starts, line.end)]
        return [(run.start, run.end) for run in runs if run.end <= line.end and (run.start, run.end) != line[:2]]

    def caption_of(self, node: Node) -> str:
        """The words that stand just before it."""
        last = bisect_left(self._run_starts, node.start) if self.is_visible(node.start) else 0
        before = map(self.layout.of, reversed(self.layout.runs[max(last - 3, 0) : last]))
        return next((text[-_MAX_CAPTION:] for text in before if any(map(str.isalnum, text))), "")

    def end_of_passage(self, position: int, *, with_like_lines: bool) -> int:
        """The end of its line, or of the paragraphs that go on from that."""
        if not (with_like_lines and self.is_visible(position - 1)):
            return f"{self.text}\n".index("\n", position)
        box = self.layout.runs[bisect_right(self._run_starts, position - 1) - 1].box
        while box.parent and box.tag not in OWN_LINE:
            box = box.parent
        alike = (other.end for other in self.layout.boxes if other.parent is box.parent and other.steps == box.steps)
        return max(alike) if box.tag == "p" and self.title else box.end

    @cached_property
    def heading(self) -> Box | None:
        """The main one. A site's name is often an `h1` too, but a shorter one, or not in the page's title."""
        headings = [box for box in self.layout.boxes if box.tag == "h1" and box.end > box.start]
        return max(headings, key=lambda box: (self.layout.of(box) in self.title, box.end - box.start), default=None)

    @cached_property
    def title(self) -> str:
        return " ".join((self.root.findtext("head/title") or "").split())

    @cached_property
    def habits(self) -> Habits:
        """What the page's own numbers and dates show, else what its language implies."""
        if self._within:
            return self._within.habits
        usual = habits_of(self.root.get("lang") or self.root.get("xml:lang") or "")
        day_first = day_first_in(self.layout.text)
        mark = decimal_mark_of(self.layout.text) or usual.decimal_mark
        return usual._replace(decimal_mark=mark, day_first=usual.day_first if day_first is None else day_first)

    def absolute(self, link: str) -> str:
        with suppress(ValueError):
            return urljoin(self._base, link.strip())
        return link

    def _placed(self, stated: list[Statement]) -> Iterator[str]:
        """Each as the text that follows the visible one."""
        end = len(self.layout.text)
        for origin, label, text, box in stated:
            lead = f"{label}:\n" if "\n" in text else f"{label}: "
            start, end = end + 1 + len(lead), end + 1 + len(lead) + len(text)
            self.stated.append(Line(start, end, box, origin, start - len(lead)))
            # A link is known by where it stands, since its words may differ from page to page.
            place = f"{box.place}{WITHIN}@{origin}" if box and origin in ("link", "image") else f"[{origin}] {label}"
            self._stated_nodes.append(Node(start, end, place))
            yield f"\n{lead}{text}"

    @cached_property
    def _run_starts(self) -> list[int]:
        return [run.start for run in self.layout.runs]

    @cached_property
    def _by_last_step(self) -> dict[str, list[Node]]:
        found = defaultdict[str, list[Node]](list)
        for node in self.nodes:
            found[node.place.rpartition(WITHIN)[2]].append(node)
        return found
