"""The spans of some texts: what a quote may be."""

import unicodedata
from collections.abc import Iterable
from itertools import groupby

from leadrope.errors import DefinitionError
from leadrope.grammars.nodes import Node, Span, Terminal, choice

MAX_WORDS = 50_000

# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han: no space shows where a word ends.
_UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF), (0x20000, 0x323AF))


def spans(texts: Iterable[str]) -> Node:
    """Any run of whole words within one of the texts. Punctuation counts as words of its own."""
    found = [span for text in dict.fromkeys(texts) if (span := _span(text)).words]
    if (count := sum(len(span.words) for span in found)) > MAX_WORDS:
        raise DefinitionError(f"Quotes would come from {count:,} words; the limit is {MAX_WORDS:,}. Pass less text.")
    return choice(*found)


def _span(text: str) -> Span:
    words: list[str] = []
    gaps: list[str] = []
    for blank, run in groupby(text.strip(), str.isspace):
        if blank:
            gaps.append("".join(run))
        else:
            pieces = _split("".join(run))
            words += pieces
            gaps += [""] * (len(pieces) - 1)
    return Span(tuple(map(Terminal, words)), tuple(map(Terminal, gaps)))


def _split(run: str) -> list[str]:
    pieces = [run[0]]
    for character in run[1:]:
        is_accent = unicodedata.category(character).startswith("M")
        if is_accent or (_joins(character) and _joins(pieces[-1][0])):
            pieces[-1] += character
        else:
            pieces.append(character)
    return pieces


def _joins(character: str) -> bool:
    code = ord(character)
    return character.isalnum() and (code < 0x0E00 or not any(low <= code <= high for low, high in _UNSPACED))
