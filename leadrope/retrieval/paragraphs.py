"""Cuts a document into the pieces that are searched, keeping their offsets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from leadrope.messages import WITHIN, Passage
from leadrope.retrieval.page_breaks import running_lines
from leadrope.sources.document import Document
from leadrope.text import rows
from leadrope.text.sentences import sentence_spans, spans_by_line
from leadrope.text.words import bare

_MAX_TOKENS = 180
# Shorter blocks, such as a product's name and its price, mean little without their neighbours.
_SHORT_BLOCK = 80
_MAX_HEADING, _MAX_ROW, _TITLE_ROWS = 160, 2000, 4

_HEADING = r"#{1,6}[^\S\n]"
_BLOCK = re.compile(
    rf"^```.*\n(?:(?!```).*\n){{0,200}}```.*|^(?P<heading>{_HEADING}.*)|^(?P<table>(?:\|.*\n?){{2,}}+)"
    rf"|^[^\S\n]*+\S.*\n?(?:(?!{_HEADING}|```|\|.*\n\|)[^\S\n]*+\S.*\n?)*+",
    re.MULTILINE,
)
_ITEM = re.compile(r"^[ \t]{0,16}(?:(?:[-*+•]|\(?\w{1,2}[.)])\s|```)", re.MULTILINE)

Span = tuple[int, int]


@dataclass(frozen=True)
class Paragraph:
    """A paragraph, a table's row, or a piece of a long paragraph or list."""

    heading: str
    """The headings that it stands under, outermost first, and for a row its header; a line each."""
    text: str
    start: int
    unit: int
    """Where its list or table starts, or else its own start, counted over all parts of its document."""
    source: str = ""
    name: str = ""
    """What the model calls the document."""
    id: int = 0

    @property
    def title(self) -> str:
        """The document's name, and the headings that say more than that."""
        headings = (line for line in self.heading.splitlines() if bare(line) not in bare(self.name))
        return WITHIN.join(filter(None, (self.name, *headings)))

    @property
    def is_row(self) -> bool:
        return rows.is_row(self.text) and rows.is_row(self.heading.rpartition("\n")[2])

    @property
    def sentences(self) -> list[Passage]:
        spans = [(0, len(self.text))] if self.is_row else sentence_spans(self.text, 0, len(self.text))
        title = self.title
        return [Passage(self.source, self.text[start:end], self.start + start, title) for start, end in spans]

    def has(self, text: str, start: int) -> bool:
        return start >= self.start and self.text.startswith(text, start - self.start)

    @property
    def in_context(self) -> str:
        """What the encoders read."""
        whole = Passage("", self.text, title=self.heading.replace("\n", WITHIN))
        return f"{whole.caption}: {whole.shown}" if whole.caption else whole.shown


def tokens_of(text: str) -> int:
    """An estimate, for any script and vocabulary."""
    return len(text.encode(errors="replace")) // 4 + 1


def paragraphs_of(document: Document) -> Iterator[tuple[str, Paragraph]]:
    """Each with its part."""
    # JSON can hold half a character.
    texts = {part: raw.encode(errors="replace").decode() for part, raw in document.parts.items()}
    headings, offset, last = dict[int, str](), 0, None
    for (part, text), running in zip(texts.items(), running_lines([*texts.values()]), strict=True):
        if not part.startswith("#page="):  # A section goes on over the page, and so may a list or a sentence.
            headings, running, last = {}, set(), None
        found = _of_code(text) if document.is_code else _of_markdown(text, headings, running)
        own = [replace(one, unit=offset + one.unit) for one in found]
        body = [one for one in own if one.text not in running]
        if last and body and _is_broken_off(last, body[0]):
            own = [replace(one, unit=last.unit) if one.unit == body[0].unit else one for one in own]
        yield from ((part, one) for one in own)
        offset, last = offset + len(text), next((one for one in reversed(own) if one.text not in running), None)


def _is_broken_off(last: Paragraph, following: Paragraph) -> bool:
    has_ended = last.text.endswith((".", "!", "?", "。")) and not _ITEM.match(following.text)
    return last.heading == following.heading and not has_ended


def _of_code(text: str) -> Iterator[Paragraph]:
    """What starts at the margin after an empty line is a definition, and heads the rest of itself."""
    for start, end in pairwise([0, *(found.end() for found in re.finditer(r"\n\n(?=[\w@#/])", text)), len(text)]):
        block = text[start:end]
        for number, (first, last) in enumerate(_packed(block, list(spans_by_line(block)))):
            heading = block.strip().partition("\n")[0][:_MAX_HEADING] if number else ""
            yield Paragraph(heading, block[first:last], start + first, start)


def _of_markdown(text: str, headings: dict[int, str], running: set[str]) -> Iterator[Paragraph]:
    for heading, start, end, is_table in _units(text, headings, running):
        if is_table:
            yield from _of_table(text, heading, start, end)
            continue
        is_list = bool(_ITEM.search(text, start, end)) or ":\n" in text[start:end]
        for first, last in _packed(text, list(sentence_spans(text, start, end))):
            yield Paragraph(heading, text[first:last], first, start if is_list else first)


def _of_table(text: str, heading: str, start: int, end: int) -> Iterator[Paragraph]:
    """The header is the first row that is more than a title."""
    lines = [line for line in re.compile(r".*\S").finditer(text, start, end) if not rows.is_rule(line[0])]
    filled = [list(filter(None, rows.cells_of(line[0]))) for line in lines[: _TITLE_ROWS + 1]]
    top = next((n for n, cells in enumerate(filled) if 2 * len(cells) > max(map(len, filled))), 0)
    titles = (" ".join(cells)[:_MAX_HEADING] for cells in filled[:top])
    heading = "\n".join(filter(None, [heading, *titles, *(line[0][:_MAX_ROW] for line in lines[top : top + 1])]))
    for line in lines:
        spans = [line.span()] if len(line[0]) <= _MAX_ROW else _packed(text, list(sentence_spans(text, *line.span())))
        yield from (Paragraph(heading, text[first:last], first, start) for first, last in spans)


def _packed(text: str, spans: list[Span]) -> Iterator[Span]:
    """Runs of spans, of about equal size."""
    sizes = [tokens_of(text[start:end]) for start, end in spans]
    wanted, first, size = sum(sizes) / (sum(sizes) // _MAX_TOKENS + 1), 0, 0
    for last, (own, following) in enumerate(zip(sizes, [*sizes[1:], 0], strict=False)):
        size += own
        if not following or size + following / 2 > wanted + 1:
            yield spans[first][0], spans[last][1]
            first, size = last + 1, 0


def _units(text: str, headings: dict[int, str], running: set[str]) -> list[tuple[str, int, int, bool]]:
    """The heading and span of what belongs together, and whether it is a table. It keeps `headings` up to date.

    A heading is text too if nothing stands under it.
    """
    units: list[tuple[str, int, int, bool]] = []
    previous: re.Match[str] | None = None
    for block in _BLOCK.finditer(text):
        start, caption = block.start(), []
        if block[0].strip() in running:
            units += [("", start, block.end(), False)] * (not block["heading"])
            continue
        if block["heading"]:
            level = len(block[0]) - len(block[0].lstrip("#"))
            for deeper in [known for known in headings if known >= level]:
                del headings[deeper]
            headings[level] = block[0].strip("#¶").strip()[:_MAX_HEADING]
        elif previous and previous["heading"]:
            if len(previous[0]) <= _MAX_HEADING:
                units.pop()
        elif previous and block["table"]:
            caption = [" ".join(previous[0].split())] * (len(previous[0]) <= _MAX_HEADING and not previous["table"])
        elif previous and not previous["table"] and _goes_on(previous[0], block[0]):
            start = units.pop()[1]
        units.append(("\n".join([*headings.values(), *caption]), start, block.end(), bool(block["table"])))
        previous = block
    return units


def _goes_on(previous: str, block: str) -> bool:
    is_led_into = len(previous) < _SHORT_BLOCK or previous.rstrip().endswith((":", "："))
    return is_led_into or bool(_ITEM.match(block))
