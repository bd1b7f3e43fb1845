"""The text that a reader sees in HTML, as plain Markdown: headings, paragraphs, list items and table rows."""

import re
import warnings
from typing import Any

import lxml.html
from lxml import etree

from leadrope.errors import SourceError

_UNSEEN = "|".join(f"//{tag}" for tag in ("head", "script", "style", "template", "svg", "nav", "noscript"))
_HIDDEN = "//body//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
_BLOCKS = frozenset(
    """address article aside blockquote caption details div dl fieldset figcaption figure footer form header hr main
    ol p pre section summary table ul""".split()  # noqa: SIM905
)
_LINES = {"li": "- ", "dt": "- ", "tr": "| "} | {f"h{level}": "#" * level + " " for level in range(1, 7)}
_APART = frozenset(("br", "button", "dd", "label", "option", "td", "th"))
# Inside a list item or a table row, blocks stay on its line, unless it is long enough to be the page's layout.
_MAX_LINE = 400


def visible_text(html: str) -> str:
    root = _parse(html)
    title = " ".join((root.findtext("head/title") or "").split())
    for element in root.xpath(f"{_UNSEEN}|{_HIDDEN}"):
        element.drop_tree()
    text = _Lines().of(root)
    return f"# {title}\n\n{text}" if title and text and not text.startswith("# ") else text


def article_first(html: str) -> str:
    """The article as trafilatura finds it; then the blocks that it left out, for they may hold a list or a price."""
    with warnings.catch_warnings(action="ignore"):  # It warns about SOCKS, which only its own downloads use.
        import trafilatura  # Slow to import, and most runs never need it.

    everything = visible_text(html)
    article = _bare(trafilatura.extract(_parse(html), include_comments=False, fast=True) or "")
    inside, outside, position = list[str](), list[str](), 0
    for block in re.split(r"\n\n(?=\S)", everything):
        wanted = _bare(block)[:60]
        found = article.find(wanted, position, position + 5000)
        # Once the article has begun, whatever stands before its end stays in place.
        if wanted and found >= 0:
            inside += [*outside, block] if position else [block]
            outside, position = ([] if position else outside), found + len(wanted)
        else:
            outside.append(block)
    return "\n\n".join(inside + outside)


def _parse(html: str) -> Any:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    try:
        return lxml.html.document_fromstring(html.encode(errors="replace"), parser)
    except etree.LxmlError:
        raise SourceError("it has no text") from None


class _Lines:
    def __init__(self) -> None:
        self._done: list[str] = []
        self._line = self._mark = ""
        self._gap = "\n\n"
        self._depth = 0

    def of(self, root: Any) -> str:
        for event, element in etree.iterwalk(root, events=("start", "end")):
            tag, opens = element.tag, event == "start"
            if tag in _LINES:
                self._break("\n\n" if tag.startswith("h") else "\n")
                self._depth += 1 if opens else -1
                self._mark = _LINES[tag] if opens else ""
            elif tag in _BLOCKS and (tag == "table" or not self._depth or len(self._line) > _MAX_LINE):
                self._break("\n\n")
            elif tag in ("td", "th") and not opens:
                self._line += " | "
            elif tag in _BLOCKS or tag in _APART:
                self._line += " "
            self._line += (element.text if opens else element.tail) or ""
        self._break("")
        return "".join(self._done).strip()

    def _break(self, gap: str) -> None:
        line = " ".join(self._line.split())
        if line.strip("| "):
            self._done += [self._gap, self._mark, line]
            self._gap = self._mark = ""
        self._line, self._gap = "", max(self._gap, gap, key=len)


def _bare(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)
