"""A source as HTML, whatever kind of document it was."""

from pathlib import Path
from typing import NamedTuple

from leadrope.collect.pages.documents import as_html
from leadrope.sources.decoding import page_text
from leadrope.sources.document import Parts
from leadrope.sources.readers import opened, read_html, unread


class Content(NamedTuple):
    html: str
    url: str
    was_html: bool = True
    unread: str = ""

    @classmethod
    def of(cls, parts: Parts, url: str = "") -> "Content":
        return cls(as_html(parts), url, False, unread(parts))

    @classmethod
    def of_file(cls, path: Path) -> "Content":
        reader, data = opened(path)
        return cls(page_text(data), "") if reader.parse is read_html else cls.of(reader.read(data))
