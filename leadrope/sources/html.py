"""The text that a reader sees in HTML, as plain Markdown: headings, paragraphs, list items and table rows."""

import warnings
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import lxml.html
from lxml import etree

from leadrope.sources.document import Unreadable, check_length
from leadrope.sources.html_tables import grid_of
from leadrope.text.words import bare

_UNSEEN = frozenset(("head", "nav", "noscript", "script", "style", "svg", "template"))
BLOCKS = frozenset(
    """address article aside blockquote br caption details div dl fieldset figcaption figure footer form header hr main
    ol p pre section summary table ul""".split()  # noqa: SIM905
)
_LINES = {"li": "- ", "dt": "- "} | {f"h{level}": "#" * level + " " for level in range(1, 7)}
_OF_THE_HEAD = frozenset(("base", "link", "meta", "noscript", "script", "style", "template", "title"))
_APART = frozenset(("button", "dd", "label", "option", "td", "th"))
_STRUCK = frozenset(("del", "s", "strike"))
# Inside a list item or a cell, blocks stay on its line, unless that is long enough to be the page's layout.
_MAX_LINE, _MAX_CELL = 400, 1000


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


def is_hidden(element: Any) -> bool:
    # A whole page that is hidden is waiting for its script to show it.
    is_marked = "hidden" in element.attrib or "display:none" in element.get("style", "").replace(" ", "")
    return is_marked and element.tag not in ("html", "body")


def is_struck(element: Any) -> bool:
    return element.tag in _STRUCK or "line-through" in element.get("style", "")


def _is_unseen(element: Any) -> bool:
    return element.tag in _UNSEEN or is_hidden(element) or is_struck(element)


def _holds_data(table: Any) -> bool:
    """Other tables lay out a page."""
    if table.find("*//table") is not None or not table.xpath("tr/*[2] | */tr/*[2]"):
        return False
    is_marked = table.get("role") == "grid" or table.find(".//th") is not None
    is_regular = not table.xpath(
        ".//tr[not(parent::table or parent::*/parent::table)] | .//tr/*[not(self::td or self::th)]/td"
    )
    return is_regular and (is_marked or all(len(cell.text_content()) <= _MAX_CELL for cell in table.iter("td")))


def _rows(table: Any) -> Iterator[str]:
    """A cell that spans rows or columns is in each. Several rows of headers become one."""
    texts = {cell: " ".join(_Lines().of(cell).split()).replace("|", "\\|") for cell in table.iter("td", "th")}
    grid, size = [], 0
    for row, cells in grid_of(table):
        check_length(size := size + sum(len(texts[cell]) + 3 for cell in cells.values()))
        if not (_is_unseen(row) or _is_unseen(row.getparent())) and any(texts[cell] for cell in cells.values()):
            grid.append(list(cells.values()))
    depth = next((n for n, cells in enumerate(grid) if any(cell.tag == "td" for cell in cells[n == 0 :])), 0)
    rows = [[texts[cell] for cell in (cells if len(set(cells)) > 1 else cells[:1])] for cells in grid]
    stacked = [row for row in rows[:depth] if len(row) > 1]
    header = [" ".join(filter(None, dict.fromkeys(column))) for column in zip_longest(*stacked)]
    for row in filter(None, [*(row for row in rows[:depth] if len(row) == 1), header, *rows[depth:]]):
        yield f"| {' | '.join(row)} |"


def _is_definition(element: Any) -> bool:
    return element is not None and element.tag == "dd"


class _Lines:
    def __init__(self) -> None:
        self._done: list[str] = []
        self._line: list[str] = []
        self._length = self._depth = 0
        self._mark = self._gap = ""
        self._is_defining = False
        self._numbers: dict[Any, int] = {}

    def of(self, root: Any) -> str:
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            opens = event == "start"
            if opens and (_is_unseen(element) or self._took_whole(element)):
                walk.skip_subtree()
                continue
            if not _is_unseen(element):
                self._edge(element, opens)
            if opens or element is not root:
                self._add((element.text if opens else element.tail) or "")
        self._break("")
        return "".join(self._done).strip()

    def _took_whole(self, element: Any) -> bool:
        """Tables and listings keep their lines."""
        if element.tag == "table" and _holds_data(element):
            caption = "".join(" ".join(one.text_content().split()) + "\n\n" for one in element.iterfind("caption"))
            text = caption + "\n".join(_rows(element))
        elif element.tag == "pre" and element.text_content().strip():
            pieces = (one if isinstance(one, str) else "\n" for one in element.xpath(".//text() | .//br"))
            text = "```\n{}\n```".format("".join(pieces).strip("\n"))
        else:
            return False
        self._break("\n\n")
        self._done += [self._gap, text]
        return True

    def _number(self, item: Any) -> str:
        if item.tag != "li" or (parent := item.getparent()).tag != "ol":
            return ""
        start = parent.get("start", "")[:6]
        self._numbers[parent] = self._numbers.get(parent, int(start) - 1 if start.isdecimal() else 0) + 1
        return f"{self._numbers[parent]}. "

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
            self._mark = (self._number(element) or _LINES[tag]) if opens else ""
        elif tag in BLOCKS and self._is_defining:
            self._add(" ")
        elif tag in BLOCKS and (tag == "table" or not self._depth or self._length > _MAX_LINE):
            self._break("\n\n")
        elif tag == "tr":
            self._break("\n")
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
        if line:
            # Indented, a comment in a listing is no heading.
            self._done += [self._gap, self._mark or " " * line.startswith("#"), line]
            self._gap = self._mark = ""
        self._line, self._length, self._gap = [], 0, max(self._gap, gap, key=len)
