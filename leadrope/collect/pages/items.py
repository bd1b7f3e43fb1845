"""The runs of like things on a page, any of which may be a listing. Each item becomes a page of its own."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

from lxml import etree

from leadrope.collect.pages.layout import HEADINGS, WITHIN, Box
from leadrope.collect.pages.markup import json_in
from leadrope.collect.pages.page import Page
from leadrope.sources.html_tables import grid_of

_MAX_DEPTH, _MAX_CLASSES = 8, 6


class Item(NamedTuple):
    text: str
    elements: Callable[[], list[Any]]
    is_marked: bool = True
    """Whether it is like the others by more than its tag, and is visible."""

    def as_page(self, within: Page) -> Page:
        root = etree.Element("div")
        root.extend(self.elements())
        return Page(root, within=within)


def groups(page: Page) -> dict[str, list[Item]]:
    """By a name that is the same on the listing's other pages."""
    found, alike = defaultdict[str, list[Item]](list), defaultdict[str, list[Box]](list)
    boxes = {box.element: box for box in page.layout.boxes if box.end > box.start and not box.in_margin}
    for element, box in boxes.items():
        if box.tag == "table":
            for name, row in _rows(page, element, boxes):
                found[f"{box.place}{WITHIN}{name}"].append(row)
        elif box.parent and box.tag not in ("tr", "td", "th"):
            for name in _names(box):
                alike[name].append(box)
            if box.tag in (*HEADINGS, "dt"):  # Items with no element around them: each runs to the next heading.
                rest = takewhile(lambda other: other.tag != box.tag, element.itersiblings())  # noqa: B023
                section = [box, *(boxes[one] for one in rest if one in boxes)]
                copies = partial(_copies, [one.element for one in section])
                found[f"{box.place} ~ *"].append(Item(page.text[box.start : section[-1].end], copies, False))
    for name, run in alike.items():
        found[name] = [_item(page, box, following, "*" not in name) for box, following in zip_longest(run, run[1:])]
    for script in page.root.iter("script"):
        for name, thing in _things(json_in(script), "JSON", 0):
            found[name].append(_json_item(thing))
    return found


def _names(box: Box) -> list[str]:
    """By each class, since only some cards are on `sale`; and by its tag alone, since rows may be `odd` or `even`."""
    classes = [re.sub(r"\d+", "", name) for name in box.element.get("class", "").split()[:_MAX_CLASSES]]
    by_class = [f"{box.steps[-2]}{WITHIN}{box.tag}.{name}" for name in dict.fromkeys(classes)] or [box.place]
    return [*by_class, WITHIN.join([*box.steps[:-1], f"{box.tag}.*"])]


def _item(page: Page, box: Box, following: Box | None, is_marked: bool) -> Item:
    if not following or following.start >= box.end:
        return Item(page.layout.of(box), partial(_copies, [box.element]), is_marked)

    def without_the_next() -> list[Any]:
        """Where an end tag is missing, each item holds all the later ones."""
        parent, inner = following.element.getparent(), following.element
        position = parent.index(inner)
        parent.remove(inner)
        copies = _copies([box.element])
        parent.insert(position, inner)
        return copies

    return Item(page.text[box.start : following.start], without_the_next, is_marked)


def _rows(page: Page, table: Any, boxes: dict[Any, Box]) -> Iterator[tuple[str, Item]]:
    """With each cell under its column's header."""

    def text(cell: Any) -> str:
        return page.layout.of(boxes[cell]) if cell in boxes else ""

    headers: dict[int, str] = {}
    for number, (row, cells) in enumerate(grid_of(table)):
        is_header = row.getparent().tag == "thead" or all(cell.tag == "th" for cell in cells.values())
        if is_header and len(set(cells.values())) > 1:
            above = headers if row.getparent().tag == "thead" and number else {}
            headers = {n: " ".join(dict.fromkeys([above.get(n, ""), text(cell)])).strip() for n, cell in cells.items()}
        elif not is_header and row.getparent().tag != "tfoot":
            firsts = {cell: headers.get(column, "") for column, cell in reversed(cells.items())}
            pairs = [(header, cell) for cell, header in reversed(firsts.items())]
            yield f"tr({', '.join(headers.values())})", _row_item(pairs, "\n".join(text(cell) for _, cell in pairs))


def _row_item(pairs: list[tuple[str, Any]], text: str) -> Item:
    def elements() -> Iterator[Any]:
        for header, cell in pairs:
            caption = etree.Element("dt")
            caption.text = header and "".join(filter(str.isprintable, f"{header}:"))
            yield from (caption, *_copies([cell]))

    return Item(text, lambda: list(elements()))


def _things(value: Any, name: str, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """The objects in each array."""
    if isinstance(value, list) and depth < _MAX_DEPTH:
        for member in (member for member in value if isinstance(member, dict)):
            yield f"{name}[{member.get('@type', '')}]", member
            yield from _things(member, name, depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        for key, member in value.items():
            yield from _things(member, f"{name}.{key}", depth + 1)


def _json_item(thing: dict[str, Any]) -> Item:
    def elements() -> list[Any]:
        script = etree.Element("script", type="application/ld+json")
        script.text = json.dumps(thing)
        return [script]

    return Item(json.dumps(thing, ensure_ascii=False), elements, False)


def _copies(elements: Sequence[Any]) -> list[Any]:
    copies = list(map(deepcopy, elements))
    for copy in copies:
        copy.tail = None
    return copies
