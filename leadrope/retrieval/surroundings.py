"""Puts a document together again from its paragraphs, around a citation."""

from collections.abc import Sequence

from leadrope.retrieval.paragraphs import Paragraph
from leadrope.shapes import Quote
from leadrope.text import rows
from leadrope.text.prefixes import common_length

_AROUND = 20_000


def around(quote: Quote, paragraphs: Sequence[Paragraph]) -> tuple[str, str] | None:
    """The Markdown before and after it; None if the paragraphs do not have it."""
    pieces, split, previous = list[str](), None, None
    for paragraph in paragraphs:
        pieces.append(_between(previous, paragraph))
        if split is None and paragraph.has(quote, quote.start):
            split = sum(map(len, pieces)) + quote.start - paragraph.start
        pieces.append(paragraph.text)
        previous = paragraph
    text = "".join(pieces)
    return None if split is None else clipped(text[:split].lstrip("\n"), text[split + len(quote) :])


def clipped(before: str, after: str) -> tuple[str, str]:
    return "…" * (len(before) > _AROUND) + before[-_AROUND:], after[:_AROUND] + "…" * (len(after) > _AROUND)


def _between(previous: Paragraph | None, paragraph: Paragraph) -> str:
    """The headings that begin here, or else a break."""
    if previous and previous.unit == paragraph.unit:
        return "\n"
    earlier, headings = _headings(previous) if previous else [], _headings(paragraph)
    if previous and paragraph.is_row and headings[-1:] == [" ".join(previous.text.split())]:
        headings.pop()  # The table's caption, which has just stood as text.
    begun = list(enumerate(headings, 1))[common_length(earlier, headings) :]
    said = [f"{'#' * level} {line}" for level, line in begun if line != paragraph.text.strip("#¶ \n")]
    return "\n\n".join(["", *said, ""])


def _headings(paragraph: Paragraph) -> list[str]:
    return [line for line in paragraph.heading.splitlines() if not rows.is_row(line)]
