"""Cuts a document into paragraphs of sentences, keeping their offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from leadrope.messages import Passage

_MAX_SENTENCES = 12

_HEADING = r"#{1,6}[^\S\n]"
_BLOCK = re.compile(rf"^{_HEADING}.*|(?:(?!{_HEADING})[^\S\n]*\S.*\n?)+", re.MULTILINE)
_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?:(?<=[.!?])|(?<=[.!?]["”')\]]))\s+(?=[^a-z\s])"""  # Not after `J.` or `Dr.`
    r"|(?<=[。！？])"
    r"|\n(?=[ \t]{0,16}(?:[-*+|]|\d{1,4}\.)\s)"  # Before a list item or a table row.
)
# A sentence that is too long to be worth reading whole is cut at a space, if it has any.
_PIECE = re.compile(r"\S(?:.{0,598}\S(?=\s|\Z)|\S{0,599})", re.DOTALL)


@dataclass(frozen=True)
class Paragraph:
    heading: str
    """The document's title, and the heading that the paragraph stands under."""
    sentences: tuple[Passage, ...]


def paragraphs(document: Passage) -> Iterator[Paragraph]:
    title = heading = ""
    bare: Paragraph | None = None
    for block in _BLOCK.finditer(document.text):
        sentences = tuple(_sentences(document, *block.span()))
        if re.match(_HEADING, block[0]):
            title, heading = (title, block[0]) if title else (block[0], "")
            yield from filter(None, [bare])
            bare = Paragraph(title, sentences)  # A heading with nothing under it is all there is to find.
            continue
        bare = None
        for first in range(0, len(sentences), _MAX_SENTENCES):
            yield Paragraph(f"{title[:200]} {heading[:200]}", sentences[first : first + _MAX_SENTENCES])
    yield from filter(None, [bare])


def _sentences(document: Passage, start: int, end: int) -> Iterator[Passage]:
    for cut in [*(found.end() for found in _SENTENCE_END.finditer(document.text, start, end)), end]:
        for piece in _PIECE.finditer(document.text, start, cut):
            yield Passage(document.source, piece[0], document.start + piece.start())
        start = cut
