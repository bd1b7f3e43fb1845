"""Finds where sentences begin and end."""

import re
from collections.abc import Iterator
from itertools import pairwise

_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)"  # Not after `J.` or `Dr.`
    r"""(?:(?<=[.!?])|(?<=[.!?]["”')\]]))\s++(?=[^a-z\s])"""
    r"|(?<=[。！？])"
    r"|\n(?=[ \t]{0,16}(?:\||(?:[-*+]|\d{1,4}\.)\s))"  # Before a table row or a list item.
    r"|\n[^\S\n]*+\n"
)
_NUMBERING = re.compile(r"\s*+(?:\d{1,3}\.){1,5} ++")
# A sentence that is too long to be worth reading whole is cut at a space, if it has any.
_PIECE = re.compile(r"\S(?:.{0,598}\S(?=\s|\Z)|\S{0,599})", re.DOTALL)


def sentence_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for cut in [*(found.end() for found in _END.finditer(text, start, end)), end]:
        if cut == end or not _NUMBERING.fullmatch(text, start, cut):  # `2.1.` belongs to what follows.
            yield from (piece.span() for piece in _PIECE.finditer(text, start, cut))
            start = cut


def spans_by_line(text: str) -> Iterator[tuple[int, int]]:
    """For a text that is not wrapped, in which the end of a line ends a sentence too."""
    return (span for line in re.finditer(".+", text) for span in sentence_spans(text, *line.span()))


def sentences_of(paragraph: str) -> list[str]:
    cuts = [0, *[start for start, _ in spans_by_line(paragraph)][1:], len(paragraph)]
    return [paragraph[start:end] for start, end in pairwise(cuts) if start < end]
