"""The facts in a page's text. Their labels are captions, table headers, tags and classes."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from leadrope.collect.pages.facts import MAX_TEXT, PROPER_NAME, Fact, Label, words_of
from leadrope.collect.pages.layout import HEADINGS, Box, Layout, TextRun
from leadrope.text.dates import dates_in
from leadrope.text.locales import Habits
from leadrope.text.numbers import is_amount

_NAMING_ATTRIBUTES = ("class", "id", "rel", "data-testid", "data-test", "data-label")
# What HTML itself says that an element is.
_MEANINGS: dict[str, dict[str, float]] = {
    "h1": {"title": 1, "headline": 1, "name": 1},
    "time": {"date": 0.85},
    "address": {"address": 0.9},
}
_CAPTION_TAGS = ("dt", "label", "th")
_CAPTIONED = re.compile(r"([^\W\d][^:：\n]{0,39}?)\s*(?::\s|：)\s*(\S.*)", re.DOTALL)
_SEPARATOR = re.compile(r"\s+[-–—|·•»/]\s+|\s*[|｜]\s*")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)|\d[./]\d\d?[./]\d")
_MEASURE = re.compile(r"\d[\d.,]{0,12} ?([^\W\d_]{2,12})")
_PRICED = re.compile(r"(.*[A-Z\d]\w*) ([^\w\s]\d[\d.,]*|\d[\d.,]* ?[^\w\s])")
_BY = "by|von|par|por|di|door|av"
_CREDIT = re.compile(
    rf"(?:^(?:(?P<verb>[^\W\d]+) )?|(?<=\d\d),? )(?i:{_BY}) (?P<name>{PROPER_NAME})(?=$|,? ?[\d|·(–—-]|,| on | am )"
)
_MAX_CREDIT = 120
_MAX_DATED = 80
_MAX_CLASSES, _MAX_CAPTION_WORDS, _MAX_LINE, _MAX_SMALL = 8, 5, 300, 400
_INHERITED, _INLINE, _BESIDE, _PIECE = 0.88, 0.9, 0.8, 0.93


def visible_facts(layout: Layout, properties: Mapping[Box, list[Label]]) -> list[Fact]:
    return list(_Reader(layout, properties).facts())


def pieces_of(fact: Fact) -> Iterator[Fact]:
    """The parts of `Rope | Chandlers Ltd`, and the value of `Code: 0638`."""
    if len(fact.text) > _MAX_LINE or "\n" in fact.text or fact.is_url:
        return
    texts, position = list(filter(None, _SEPARATOR.split(fact.text))), 0
    if len(texts) == 1 and (priced := _PRICED.fullmatch(fact.text)) and is_amount(priced[2]):
        texts = [priced[1], priced[2]]
    for number, text in enumerate(texts):
        position = fact.text.index(text, position)
        start, slot = fact.start + position if fact.origin == "text" else fact.start, f"{fact.slot} {number}"
        if len(texts) > 1:
            labels = (*fact.labels, *_kinds(text))
            yield replace(fact, text=text, labels=labels, slot=slot, start=start, weight=fact.weight * _PIECE)
        if fact.origin == "text" and (found := _CAPTIONED.fullmatch(text)) and _is_caption(found[1]):
            labels = (Label(words_of(found[1]), 1, True), *_weakened(fact.labels, _INHERITED), *_kinds(found[2]))
            yield replace(
                fact,
                text=found[2],
                labels=labels,
                slot=f"{slot} {'' if is_amount(found[2]) else found[1]}",
                start=start + found.start(2),
            )
            if is_amount(found[2]):  # A line of a price list, whose caption is a thing's name.
                yield replace(fact, text=found[1], labels=(), slot=f"{slot} caption", start=start)


def _credited(fact: Fact) -> Iterator[Fact]:
    """The name in `Posted on Monday by Ann Lee`."""
    if len(fact.text) < _MAX_CREDIT and (found := _CREDIT.search(fact.text)):
        verb = words_of(found["verb"] or "")
        own = [Label(f"{verb} by".strip(), _INLINE, True), Label("by", _BESIDE if verb else _INLINE, True)]
        start, slot = fact.start + found.start("name"), f"{fact.slot} by"
        yield replace(fact, text=found["name"], labels=(*own, *fact.labels), slot=slot, start=start)


def names_of(box: Box) -> list[Label]:
    """What an element's own markup calls it."""
    names = [name for key in _NAMING_ATTRIBUTES for name in box.element.get(key, "").split()[:_MAX_CLASSES]]
    labels = [Label(spelt, 0.92) for name in names if (spelt := words_of(name))]
    if box.tag in HEADINGS[1:]:
        return [*labels, Label("title", 0.7), Label("name", 0.7)]
    return labels + [Label(name, weight, True) for name, weight in _MEANINGS.get(box.tag, {}).items()]


class _Reader:
    def __init__(self, layout: Layout, properties: Mapping[Box, list[Label]]) -> None:
        self._properties = properties
        self._layout = layout
        self._labels: dict[Box, list[Label]] = {}
        self._headers: dict[Box, Label] = {}
        runs = [run for run in layout.runs if layout.of(run) != ":"]
        self._before = {run.start: earlier for earlier, run in pairwise(runs)}

    def facts(self) -> Iterator[Fact]:
        innermost: dict[tuple[int, int], Box] = {}  # Wrappers that add no text only add labels.
        for box in self._layout.boxes:
            if box.tag == "table":
                self._read_headers(box)
            self._labels[box] = self._labels_of(box)
            if box.end > box.start and box.tag not in ("html", "body"):
                innermost[box.start, box.end] = box
        seen = Counter[tuple[Box | None, str]]()
        for box in innermost.values():
            seen[key := (box.parent, box.slot)] += 1
            yield from self._facts(box, box, self._labels[box], f"{box.slot} {seen[key] if box.tag == 'td' else ''}")
        for run in self._layout.runs:
            if (run.start, run.end) not in innermost:
                seen[key := (run.box, "")] += 1
                labels = [*_weakened(self._labels[run.box], _INHERITED), *self._caption(run)]
                yield from self._facts(run, run.box, labels, f"{run.box.slot} text {seen[key]}")

    def _facts(self, span: Box | TextRun, box: Box, labels: list[Label], slot: str) -> Iterator[Fact]:
        text = self._layout.text[span.start : min(span.end, span.start + MAX_TEXT)]
        is_cut = span.end - span.start > MAX_TEXT
        if text.startswith((": ", "：")):
            text, span = text[1:].lstrip(), replace(span, start=span.end - len(text[1:].lstrip()))
        if text.endswith((":", "：")) or not _says_something(text) or self._is_caption_cell(box):
            return
        lines = text.count("\n")
        inner = [child for child in box.children if child.end > child.start] if span is box else []
        fact = Fact(text, tuple(labels), "text", slot, box.weight, span.start, is_cut=is_cut)
        pieces = [] if inner else [*pieces_of(fact), *_credited(fact)]
        fact = replace(fact, labels=(*labels, *_kinds(text)))
        if labels or not lines:
            is_captioned = lines == 0 and bool(_CAPTIONED.fullmatch(text)) and box.tag not in HEADINGS
            is_mixed = is_captioned or (inner and box.tag not in HEADINGS and len(text) < _MAX_LINE)
            is_prose = lines and all(child.tag == "p" for child in inner)
            yield replace(fact, weight=fact.weight * (1 if is_prose else 0.8 if lines else 0.85 if is_mixed else 1))
        yield from pieces

    def _labels_of(self, box: Box) -> list[Label]:
        if box.tag in ("html", "body") or not (parent := box.parent):
            return []
        own, above = [*self._properties.get(box, ()), *names_of(box)], self._labels[parent]
        if box in self._headers:
            own.append(self._headers[box])
        if (parent.start, parent.end) == (box.start, box.end):
            return (own + above)[: 4 * _MAX_CLASSES]
        if parent.end - parent.start > _MAX_SMALL and box.tag != "li":  # A large part's name says little of each bit.
            above = []
        caption = self._caption(box)
        # In `By <a>Ann</a>`, the part after the caption is what the whole's name is about.
        is_the_point = caption and box.end == parent.end and self._before[box.start].start == parent.start
        inherited = _weakened(above, 1 if is_the_point else _INHERITED)
        return (own + caption + [label for label in inherited if label.weight > 0.6])[: 4 * _MAX_CLASSES]

    def _caption(self, span: Box | TextRun) -> list[Label]:
        """The words just before, if they could be naming it."""
        if span.end == span.start or not (before := self._before.get(span.start)):
            return []
        text = self._layout.text[before.start : min(before.end, before.start + _MAX_LINE)]
        has_colon = any(colon in self._layout.text[before.end - 1 : span.start + 1] for colon in ":：")
        text = _SEPARATOR.split(text)[-1].rstrip(":： ")
        if not _is_caption(text):
            return []
        is_sure = has_colon or self._is_caption_cell(before.box) or self._opens_a_pair(before.box)
        is_inline = "\n" not in self._layout.text[before.end : span.start]
        said = re.sub(rf"\b(?:{_BY})$", "by", words_of(text))
        return [Label(said, 1 if is_sure else _INLINE if is_inline else _BESIDE, is_sure or is_inline)]

    def _is_caption_cell(self, box: Box) -> bool:
        """A `th` is a value where it ends its row, or where a column's header stands over it."""
        holder = box.parent if box.parent and box.tag not in _CAPTION_TAGS else box
        if holder.tag not in _CAPTION_TAGS or (holder.start, holder.end) != (box.start, box.end):
            return False
        return holder not in self._headers and (holder.parent is None or holder.parent.end > holder.end)

    def _opens_a_pair(self, box: Box) -> bool:
        while box.parent and box.tag != "td" and (box.parent.start, box.parent.end) == (box.start, box.end):
            box = box.parent
        cells = box.parent.children if box.tag == "td" and box.parent else []
        return len(cells) == 2 and cells[0] is box and box not in self._headers

    def _read_headers(self, table: Box) -> None:
        rows = [row for part in table.children for row in ([part] if part.tag == "tr" else part.children)]
        first = next((row for row in rows if row.tag == "tr" and len(row.children) > 1), None)
        if first and (all(cell.tag == "th" for cell in first.children) or (first.parent or table).tag == "thead"):
            headers = {column: Label(words_of(self._layout.of(cell)), 1, True) for column, cell in _columns(first)}
            for row in rows[rows.index(first) + 1 :]:
                self._headers |= {cell: headers[column] for column, cell in _columns(row) if column in headers}


def _columns(row: Box) -> Iterator[tuple[int, Box]]:
    column = 0
    for cell in row.children:
        yield column, cell
        column += int(span) if re.fullmatch("[1-9][0-9]?", span := cell.element.get("colspan", "")) else 1


def _is_caption(text: str) -> bool:
    return 0 < len(text.split()) <= _MAX_CAPTION_WORDS and len(text) <= 40 and bool(words_of(text))


def _says_something(text: str) -> bool:
    """`By` and `|` do not."""
    return any(map(str.isalnum, text)) and not re.fullmatch(_BY, text, re.IGNORECASE)


def _kinds(text: str) -> list[Label]:
    """What a value is by its form alone."""
    if is_amount(text):
        return [Label("price", 0.8, True)]
    if len(text) < _MAX_DATED and _YEAR.search(text) and dates_in(text, Habits()):
        return [Label("date", 0.82, True), Label("published", 0.8, True)]
    if measure := _MEASURE.fullmatch(text):
        return [Label(measure[1].lower(), 0.85, True)]
    return [Label("email", 0.9)] if len(text) < _MAX_LINE and _EMAIL.fullmatch(text) else []


def _weakened(labels: list[Label] | tuple[Label, ...], factor: float) -> list[Label]:
    return [Label(label.words, label.weight * factor, label.is_declared) for label in labels]
