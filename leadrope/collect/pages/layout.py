"""A page's text in one string, and the stretch of it that each element covers."""

import re
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from leadrope.sources.document import Unreadable
from leadrope.sources.html import BLOCKS

MAX_ELEMENTS = 200_000
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_SKIPPED = frozenset(("head", "iframe", "noscript", "script", "select", "style", "svg", "template", "textarea"))
_OWN_LINE = BLOCKS | {*HEADINGS, "button", "dd", "dt", "label", "li", "td", "th", "tr"}
_MARGINS = frozenset(("aside", "footer", "nav", "banner", "complementary", "contentinfo", "dialog", "navigation"))
_STRUCK = frozenset(("del", "s", "strike"))
_SIDEBAR, _MARGIN, _HIDDEN, _WITHDRAWN = 0.82, 0.7, 0.8, 0.5


@dataclass(eq=False, slots=True)
class Box:
    element: Any
    parent: "Box | None"
    start: int
    end: int = 0
    path: int = 0
    """Equal for elements that the same tags lead to."""
    weight: float = 1.0
    in_margin: bool = False
    in_article: bool = False
    children: list["Box"] = field(default_factory=list)

    @property
    def tag(self) -> str:
        return str(self.element.tag)

    @property
    def slot(self) -> str:
        classes = (name for box in (self.parent, self) if box for name in box.element.get("class", "").split()[:1])
        return " ".join([str(self.path), *(re.sub(r"\d+", "", name) for name in classes)])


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
            if element.tag in _OWN_LINE:
                self._gap = "\n"
            if element.tag in _SKIPPED:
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
        box, tag = Box(element, parent, self._length), element.tag
        if parent:
            parent.children.append(box)
            box.path = hash((parent.path, tag))
            box.in_article = parent.in_article or tag in ("article", "main")
            is_margin = (tag in _MARGINS or element.get("role") in _MARGINS) and not (
                tag == "footer" and box.in_article
            )
            box.in_margin = parent.in_margin or is_margin
            style = element.get("style", "").replace(" ", "")
            is_hidden = tag != "body" and ("hidden" in element.attrib or "display:none" in style)
            is_struck = tag in _STRUCK or "line-through" in style
            own = _WITHDRAWN if is_struck else _HIDDEN if is_hidden else 1
            own = min(own, (_SIDEBAR if tag == "aside" else _MARGIN) if is_margin else 1)
            box.weight = min(parent.weight, own)
        self.boxes.append(box)
        self._unplaced.append(box)
        return box

    def _add(self, raw: str | None, box: Box) -> None:
        if raw and raw[0].isspace():
            self._gap = self._gap or " "
        if not raw or not (text := " ".join(raw.split())):
            return
        if self._parts and (self._gap or (text[0].isdigit() and self._parts[-1][-1].isdigit())):
            self._parts.append(self._gap or " ")
            self._length += 1
        for opened in self._unplaced:
            opened.start = self._length
        self._unplaced = []
        self.runs.append(TextRun(self._length, self._length + len(text), box))
        self._parts.append(text)
        self._length += len(text)
        self._gap = " " if raw[-1].isspace() else ""


def _in_full(element: Any) -> str:
    """A listing often cuts a long name short, and keeps the whole for the tooltip."""
    text, title = element.text or "", element.get("title", "")
    start = text.strip().rstrip(".… ")
    return str(title if start and text.strip().endswith(("...", "…")) and title.startswith(start) else text)
