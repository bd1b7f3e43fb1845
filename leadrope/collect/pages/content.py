"""A source as HTML, whatever kind of document it was."""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from leadrope.sources.decoding import page_text
from leadrope.sources.document import Parts
from leadrope.sources.readers import opened, read_html, unread

_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(["heading", "list", "table", "newline", "link", "emphasis"])
_WRAPPED = re.compile(r"(?<=[a-z,])\n(?=[a-z][^:\n]*$)", re.MULTILINE)
_FIRST_ROW = re.compile(r"^(?<!\|\n)(\|.*\|)\n(?=\|)(?![|:\s-]+$)", re.MULTILINE)


class Content(NamedTuple):
    html: str
    url: str
    was_html: bool = True
    unread: str = ""

    @classmethod
    def of(cls, parts: Parts, url: str = "") -> "Content":
        return cls(_as_html(parts), url, False, unread(parts))

    @classmethod
    def of_file(cls, path: Path) -> "Content":
        reader, data = opened(path)
        return cls(page_text(data), "") if reader.parse is read_html else cls.of(reader.read(data))


def _as_html(parts: Parts) -> str:
    """So that a PDF, Word, Markdown or text file is read as any page is."""
    text = _WRAPPED.sub(" ", "\n\n".join(parts.values()))
    # A Word table comes without the rule under its first row that makes it one in Markdown.
    text = _FIRST_ROW.sub(lambda row: f"{row[1]}\n|{'-|' * (row[1].count('|') - 1)}\n", text)
    return re.sub(r"<br ?/?>\n", "</p><p>", _MARKDOWN.render(text))
