"""The text of a PDF, Word, Markdown or text file as HTML, so that it is read as any page is."""

import re

from markdown_it import MarkdownIt

from leadrope.sources.document import Parts

_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(["heading", "list", "table", "newline", "link", "emphasis"])
_WRAPPED = re.compile(r"(?<=[a-z,])\n(?=[a-z][^:\n]*$)", re.MULTILINE)
_FIRST_ROW = re.compile(r"^(?<!\|\n)(\|.*\|)\n(?=\|)(?![|:\s-]+$)", re.MULTILINE)


def as_html(parts: Parts) -> str:
    text = _WRAPPED.sub(" ", "\n\n".join(parts.values()))
    # A Word table comes without the rule under its first row that makes it one in Markdown.
    text = _FIRST_ROW.sub(lambda row: f"{row[1]}\n|{'-|' * (row[1].count('|') - 1)}\n", text)
    return re.sub(r"<br ?/?>\n", "</p><p>", _MARKDOWN.render(text))
