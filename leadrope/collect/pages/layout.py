"""A page's visible text in one string, and the stretch of it that each element covers."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from lxml import etree

from leadrope.sources.document import Unreadable
from leadrope.sources.html import BLOCKS, is_hidden, is_struck

MAX_ELEMENTS = 200_000
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
WITHIN = " > "

_SKIPPED = frozenset(("head", "iframe", "noscript", "script", "select", "style", "svg", "template", "textarea"))
OWN_LINE = BLOCKS | {*HEADINGS, "button", "dd", "dt", "label", "li", "td", "th", "tr"}
_MARGINS = frozenset(("aside", "footer", "nav", "banner", "complementary", "contentinfo", "dialog", "navigation"))
_STEPS, _MAX_NAME = 4, 80


@dataclass(eq=False, slots=True)
class Box:
    element: Any
    parent: "Box | None"
    steps: tuple[str, ...]
    """Its nearest ancestors and itself, as in a CSS selector."""
    start: int
    end: int = 0
    is_hidden: bool = False
    in_margin: bool = False
    in_article: bool = False
    in_link: bool = False

    @property
    def tag(self) -> str:
        return str(self.element.tag)

    @property
    def place(self) -> str:
        return WITHIN.join(self.steps)


@dataclass(frozen=True, slots=True)
class TextRun:
    """Text with no tag in it."""

    start: int
    end: int
    box: Box


class Layout:
    def __init__(self, root: Any) -> None:
        self.boxes: list[Box] = []
        self.runs: list[TextRun] = []
        self._parts: list[str] = []
        self._length = 0
        self._gap = ""
        self._unplaced: list[Box] = []  # Opened since the last text, so they start where the next does.
        self._walk(root)
        self.text = "".join(self._parts)

    def of(self, span: Box | TextRun) -> str:
        return self.text[span.start : span.end]

    def _walk(self, root: Any) -> None:
        box: Box | None = None
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            if element.tag in OWN_LINE:
                self._gap = "\n"
            if element.tag in _SKIPPED or is_struck(element):
                if event == "start":
                    walk.skip_subtree()
            elif event == "start":
                box = self._open(element, box)
                self._add(_in_full(element), box)
            elif box:
                box.end, box = max(self._length, box.start), box.parent
                self._unplaced = self._unplaced[:-1]
            if event == "end" and box:
                self._add(element.tail, box)

    def _open(self, element: Any, parent: Box | None) -> Box:
        if len(self.boxes) == MAX_ELEMENTS:
            raise Unreadable(f"it has over {MAX_ELEMENTS:,} elements")
        tag = element.tag
        step = _step(tag, element.get("id", "")[:_MAX_NAME], element.get("class", "")[:_MAX_NAME])
        box = Box(element, parent, (*parent.steps[1 - _STEPS :], step) if parent else (step,), self._length)
        if parent:
            box.in_article = parent.in_article or tag in ("article", "main")
            is_byline = tag == "footer" and box.in_article
            box.in_margin = parent.in_margin or ((tag in _MARGINS or element.get("role") in _MARGINS) and not is_byline)
            box.is_hidden = parent.is_hidden or is_hidden(element)
            box.in_link = parent.in_link or tag in ("a", "button")
        self.boxes.append(box)
        self._unplaced.append(box)
        return box

    def _add(self, raw: str | None, box: Box) -> None:
        if raw and raw[0].isspace():
            self._gap = self._gap or " "
        if not raw or not (text := " ".join(raw.split())):
            return
        if self._parts and (self._gap or _would_fuse(self._parts[-1][-1], text[0])):
            self._parts.append(self._gap or " ")
            self._length += 1
        for opened in self._unplaced:
            opened.start = self._length
        self._unplaced = []
        self.runs.append(TextRun(self._length, self._length + len(text), box))
        self._parts.append(text)
        self._length += len(text)
        self._gap = " " if raw[-1].isspace() else ""


@lru_cache(maxsize=4096)
def _step(tag: str, identifier: str, classes: str) -> str:
    """Without the digits, which mostly number a page or an item."""
    if tag in ("html", "body"):  # Their classes are about the visit or the page.
        return tag
    name = f".{classes.split()[0]}" if classes.strip() else f"#{identifier}" if identifier else ""
    return tag + re.sub(r"[\d\s>]+", "", name)


def _would_fuse(last: str, first: str) -> bool:
    """Styles set apart what the markup runs together, as in `<b>4</b><b>5</b>` and `<b>Size</b><i>Large</i>`."""
    return (last.isdigit() and first.isdigit()) or (last.islower() and (first.isupper() or first.isdigit()))


def _in_full(element: Any) -> str:
    """A listing often cuts a long name short, and keeps the whole for the tooltip."""
    text, title = element.text or "", element.get("title", "")
    start = text.strip().rstrip(".… ")
    return str(title if start and text.strip().endswith(("...", "…")) and title.startswith(start) else text)
