"""Cuts a text into paragraphs of sentences, keeping their offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from leadrope.messages import Passage
from leadrope.text.sentences import sentence_spans
from leadrope.text.words import bare

_MAX_SENTENCES = 12
# Shorter blocks, such as a product's name and its price, mean little without their neighbours.
_SHORT_BLOCK = 80
_MAX_HEADING = 160

_HEADING = r"#{1,6}[^\S\n]"
_BLOCK = re.compile(
    rf"^```.*\n(?:(?!```).*\n){{0,200}}```.*|^(?P<heading>{_HEADING}.*)|^(?:(?!{_HEADING}|```)[^\S\n]*+\S.*\n?)++|^```.*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Paragraph:
    heading: str
    """The headings that it stands under, outermost first, and for a table its header; a line each."""
    text: str
    start: int
    source: str = ""
    name: str = ""
    """What the model calls the document."""

    @property
    def title(self) -> str:
        """The document's name, and the headings that say more than that."""
        headings = (line for line in self.heading.splitlines() if bare(line) not in bare(self.name))
        return " › ".join(filter(None, (self.name, *headings)))

    @property
    def sentences(self) -> list[Passage]:
        spans, title = sentence_spans(self.text, 0, len(self.text)), self.title
        return [Passage(self.source, self.text[start:end], self.start + start, title) for start, end in spans]


def paragraphs(text: str) -> Iterator[Paragraph]:
    for heading, start, end in _blocks(text):
        spans = list(sentence_spans(text, start, end))
        if text.startswith("|", start) and len(spans) > 1:
            heading += "\n" + text[slice(*spans[0])][:_MAX_HEADING]
        for first in range(0, len(spans), _MAX_SENTENCES):
            group = spans[first : first + _MAX_SENTENCES]
            yield Paragraph(heading, text[group[0][0] : group[-1][1]], group[0][0])


def _blocks(text: str) -> list[tuple[str, int, int]]:
    """The heading and span of each block. A heading is one only if nothing stands under it."""
    blocks: list[tuple[str, int, int]] = []
    headings: dict[int, str] = {}
    previous: re.Match[str] | None = None
    for block in _BLOCK.finditer(text):
        start = block.start()
        if block["heading"]:
            level = len(block[0]) - len(block[0].lstrip("#"))
            headings = {above: line for above, line in headings.items() if above < level}
            headings[level] = block[0].strip("#¶").strip()[:_MAX_HEADING]
        elif previous and previous["heading"]:
            if len(previous[0]) <= _MAX_HEADING:
                blocks.pop()
        elif previous and len(previous[0]) < _SHORT_BLOCK and "|" not in (previous[0][0], block[0][0]):
            start = blocks.pop()[1]
        blocks.append(("\n".join(headings.values()), start, block.end()))
        previous = block
    return blocks
