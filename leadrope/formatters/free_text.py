"""Grammars for any text up to a marker."""

from functools import cache

from leadrope.formatters.markup import Markers
from leadrope.grammars import charsets
from leadrope.grammars.automata import restrict
from leadrope.grammars.nodes import ANY_CHAR, ANY_TEXT, Node, chars, choice, lexeme, optional, repeat, seq

_BLANK = charsets.of(" \t\r\n")
NOT_BLANK = seq(repeat(chars(_BLANK), 0, 4), chars(charsets.complement(_BLANK)), ANY_TEXT)


def until(marker: str, markers: Markers) -> Node:
    """Any text, and then the marker."""
    if marker in markers:
        return seq(optional(without(marker, may_be_blank=True)), markers.node(marker))
    return _ending_at(marker)


@cache
def without(marker: str, may_be_blank: bool) -> Node:
    text = repeat(ANY_CHAR, 1) if may_be_blank else NOT_BLANK
    return lexeme("prose", restrict([text], [seq(ANY_TEXT, marker, ANY_TEXT)]))


@cache
def _ending_at(marker: str) -> Node:
    return lexeme("lead-in", restrict([seq(ANY_TEXT, marker)], [seq(ANY_TEXT, marker, repeat(ANY_CHAR, 1))]))


@cache
def not_starting_with(*starts: str) -> Node:
    text = seq(chars(charsets.complement(_BLANK)), ANY_TEXT)
    return lexeme("prose", restrict([text], [seq(choice(*starts), ANY_TEXT)]))
