"""The text that a reader sees in HTML, as plain Markdown: headings, paragraphs, list items and table rows."""

import warnings
from typing import Any

import lxml.html
from lxml import etree

from leadrope.sources.document import Unreadable
from leadrope.text.words import bare

_UNSEEN = frozenset(("head", "nav", "noscript", "script", "style", "svg", "template"))
BLOCKS = frozenset(
    """address article aside blockquote br caption details div dl fieldset figcaption figure footer form header hr main
    ol p pre section summary table ul""".split()  # noqa: SIM905
)
_LINES = {"li": "- ", "dt": "- ", "tr": "| "} | {f"h{level}": "#" * level + " " for level in range(1, 7)}
_OF_THE_HEAD = frozenset(("base", "link", "meta", "noscript", "script", "style", "template", "title"))
_APART = frozenset(("button", "dd", "label", "option"))
# Inside a list item or a table row, blocks stay on its line, unless that is long enough to be the page's layout.
_MAX_LINE = 400


def visible_text(html: str) -> str:
    root = parse(html)
    title, text = " ".join((root.findtext("head/title") or "").split()), _Lines().of(root)
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text


def article_first(html: str) -> str:
    """All the visible text, beginning where trafilatura finds the article. What stood before that comes last."""
    with warnings.catch_warnings(action="ignore"):  # It warns about SOCKS, which only its own downloads use.
        import trafilatura  # Slow to import, and most runs never need it.

    blocks = visible_text(html).split("\n\n")
    try:
        opening = bare((trafilatura.extract(parse(html), include_comments=False, fast=True) or "")[:2000])
    except RecursionError:
        opening = ""
    start = next((n for n, block in enumerate(blocks) if len(block) > 40 and bare(block)[:40] in opening), 0)
    titles = (n for n in range(start, 0, -1) if blocks[n].startswith("# "))
    if not (start := next(titles, 0)):  # Without a title of its own to go back to, the order is safer as it is.
        return "\n\n".join(blocks)
    before = blocks[:start] if blocks[0].startswith("# ") else [blocks[start], *blocks[:start]]
    return "\n\n".join(blocks[start:] + before)


def parse(html: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        root = lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except etree.LxmlError:
        raise Unreadable("it has no text") from None
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):  # The rest has been dropped.
        raise Unreadable("its elements are nested over 2,000 deep")
    # Without a `body` tag, libxml2 leaves newer elements such as `main` in the head, where a browser would not.
    if strays := [element for element in root.iterfind("head/*") if element.tag not in _OF_THE_HEAD]:
        body = root.find("body")
        (etree.SubElement(root, "body") if body is None else body)[:0] = strays
    return root


def _is_unseen(element: Any) -> bool:
    # A whole page that is hidden is waiting for its script to show it.
    is_hidden = "hidden" in element.attrib or "display:none" in element.get("style", "").replace(" ", "")
    return element.tag in _UNSEEN or (is_hidden and element.tag not in ("html", "body"))


def _is_definition(element: Any) -> bool:
    return element is not None and element.tag == "dd"


class _Lines:
    def __init__(self) -> None:
        self._done: list[str] = []
        self._line: list[str] = []
        self._length = self._depth = 0
        self._mark = self._gap = ""
        self._is_defining = False

    def of(self, root: Any) -> str:
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            opens, is_seen = event == "start", not _is_unseen(element)
            if is_seen:
                self._edge(element, opens)
            elif opens:
                walk.skip_subtree()
                continue
            self._add((element.text if opens else element.tail) or "")
        self._break("")
        return "".join(self._done).strip()

    def _edge(self, element: Any, opens: bool) -> None:
        tag = element.tag
        if tag == "dt" and not opens and _is_definition(element.getnext()):  # Apart, neither says anything.
            self._depth -= 1
            term = "".join(self._line).strip().rstrip(":¶")
            self._line = [f"{term}: "] if term else []
            self._is_defining = True
        elif tag in _LINES:
            self._break("\n\n" if tag.startswith("h") else "\n")
            self._depth += 1 if opens else -1
            self._mark = _LINES[tag] if opens else ""
        elif tag in BLOCKS and self._is_defining:
            self._add(" ")
        elif tag in BLOCKS and (tag == "table" or not self._depth or self._length > _MAX_LINE):
            self._break("\n\n")
        elif tag in ("td", "th"):
            self._add(" " if opens else " | ")
        elif tag in BLOCKS or tag in _APART:
            self._add(" ")
        elif tag == "sup" and opens and next(element.itertext(), "")[:1].isdigit():
            self._add("^")

    def _add(self, text: str) -> None:
        if text:
            joins_numbers = text[0].isdigit() and bool(self._line) and self._line[-1][-1].isdigit()
            self._line.append(" " * joins_numbers + text)
            self._length += len(text.strip())
            self._is_defining &= text.isspace()

    def _break(self, gap: str) -> None:
        line = " ".join("".join(self._line).split())
        if line.strip("| "):
            # Indented, a comment in a listing is no heading.
            self._done += [self._gap, self._mark or " " * line.startswith("#"), line]
            self._gap = self._mark = ""
        self._line, self._length, self._gap = [], 0, max(self._gap, gap, key=len)
