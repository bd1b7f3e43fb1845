"""The runs of like things on a page, any of which may be a listing. Each item becomes a page of its own."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from itertools import takewhile
from typing import Any, NamedTuple

from lxml import etree

from leadrope.collect.pages.layout import HEADINGS, WITHIN, Box
from leadrope.collect.pages.markup import json_in
from leadrope.collect.pages.page import Page

_MAX_SPAN, _MAX_COLUMNS, _MAX_DEPTH = 1000, 100, 8


class Item(NamedTuple):
    text: str
    elements: Callable[[], list[Any]]

    def as_page(self, within: Page) -> Page:
        root = etree.Element("div")
        root.extend(self.elements())
        return Page(root, within=within)


def groups(page: Page) -> dict[str, list[Item]]:
    """By a name that is the same on the listing's other pages."""
    found = defaultdict[str, list[Item]](list)
    boxes = {box.element: box for box in page.layout.boxes if box.end > box.start and not box.in_margin}
    for element, box in boxes.items():
        if box.tag == "table":
            for name, row in _rows(page, element, boxes):
                found[f"{box.place}{WITHIN}{name}"].append(row)
        elif box.parent and box.tag not in ("tr", "td", "th"):
            # By tags alone too, since the first class of a card may be `odd`, or name its category.
            for name in dict.fromkeys([box.place, WITHIN.join([*box.steps[:-1], f"{box.tag}.*"])]):
                found[name].append(_item(page, [box]))
            if box.tag in (*HEADINGS, "dt"):  # Items with no element around them: each runs to the next heading.
                rest = takewhile(lambda other: other.tag != box.tag, element.itersiblings())  # noqa: B023
                found[f"{box.place} ~ *"].append(_item(page, [box, *(boxes[one] for one in rest if one in boxes)]))
    for script in page.root.iter("script"):
        for name, thing in _things(json_in(script), "JSON", 0):
            found[name].append(_json_item(thing))
    return found


def _item(page: Page, boxes: Sequence[Box]) -> Item:
    return Item(page.text[boxes[0].start : boxes[-1].end], lambda: [_copy(box.element) for box in boxes])


def _rows(page: Page, table: Any, boxes: dict[Any, Box]) -> Iterator[tuple[str, Item]]:
    """With each cell under its column's header."""

    def text(cell: Any) -> str:
        return page.layout.of(boxes[cell]) if cell in boxes else ""

    headers: dict[int, str] = {}
    for number, (row, cells) in enumerate(_grid(table)):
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
            caption.text = header and f"{header}:"
            yield from (caption, _copy(cell))

    return Item(text, lambda: list(elements()))


def _grid(table: Any) -> Iterator[tuple[Any, dict[int, Any]]]:
    """Each row's cells by column. One that spans several rows or columns is in each."""
    hanging: dict[int, tuple[Any, int]] = {}
    for row in table.xpath("tr | thead/tr | tbody/tr | tfoot/tr"):
        column = 0
        for cell in row.xpath("td | th"):
            for _ in range(min(_span(cell, "colspan"), _MAX_COLUMNS - column)):
                while column in hanging:
                    column += 1
                hanging[column] = cell, _span(cell, "rowspan")
        yield row, {column: hanging[column][0] for column in sorted(hanging)}
        hanging = {column: (cell, left - 1) for column, (cell, left) in hanging.items() if left > 1}


def _span(cell: Any, name: str) -> int:
    written = cell.get(name, "").strip()[:4]
    return min(max(int(written), 1), _MAX_SPAN) if written.isdecimal() else 1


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

    return Item(json.dumps(thing, ensure_ascii=False), elements)


def _copy(element: Any) -> Any:
    copy = deepcopy(element)
    copy.tail = None
    return copy
