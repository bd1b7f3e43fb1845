"""Regular expressions to grammar trees.

The syntax is what JSON Schema (ECMA-262), Python and pydantic share; `\\d` is ASCII, and so is
`\\w` without the flag `(?u)`.
What a grammar cannot say (back-references, word boundaries, most look-arounds) is left out, which
widens the language, and the result is marked as not exact.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby

from leadrope.errors import DefinitionError
from leadrope.grammars import charsets
from leadrope.grammars.charsets import Ranges
from leadrope.grammars.nodes import (
    ANY_TEXT,
    EMPTY,
    NEVER,
    Choice,
    Node,
    Repeat,
    Rule,
    Sequence,
    chars,
    choice,
    repeat,
    rule,
    seq,
)
from leadrope.grammars.scanner import Scanner

MAX_LENGTH = 10_000

_DIGIT = charsets.between("0", "9")
_WORD = charsets.union(_DIGIT + charsets.between("a", "z") + charsets.between("A", "Z") + charsets.of("_"))
_SPACE = charsets.union(
    charsets.of(" \t\n\r\f\v\xa0\u1680\u2028\u2029\u202f\u205f\u3000") + charsets.between("\u2000", "\u200a")
)
_CLASSES = {"d": _DIGIT, "w": _WORD, "s": _SPACE}
_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.DOTALL: "s"}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "v": "\v", "a": "\a", "b": "\b", "0": "\0"}
_CATEGORIES = {"Letter": "L", "Number": "N", "Mark": "M", "Punctuation": "P", "Symbol": "S", "Separator": "Z"}

# Anchors stay in the tree as these two until their place in the whole pattern is known.
_START = Rule("^", EMPTY)
_END = Rule("$", EMPTY)


@dataclass(frozen=True)
class Pattern:
    """The texts that match all of `keep` and none of `drop`; more than the source's, unless `exact`."""

    keep: tuple[Node, ...]
    drop: tuple[Node, ...]
    exact: bool


@lru_cache(maxsize=512)
def parse_pattern(source: str, *, whole: bool = False) -> Pattern:
    """The texts in which the pattern is found, or with `whole` those that it matches from end to end."""
    if len(source) > MAX_LENGTH:
        raise DefinitionError(f"A pattern has {len(source):,} characters; the limit is {MAX_LENGTH:,}.")
    return _RegexParser(source).pattern(EMPTY if whole else ANY_TEXT)


def python_source(pattern: str | re.Pattern[str]) -> str:
    """A pattern from Python code, with its flags written into it. There, `\\w` is any script's letters."""
    source, flags = (pattern, 0) if isinstance(pattern, str) else (pattern.pattern, pattern.flags)
    if flags & re.VERBOSE:
        raise DefinitionError("`re.VERBOSE` is not supported. Write the pattern on one line.")
    inline = re.match(r"\(\?([aisu]+)\)", source)
    letters = {letter for flag, letter in _FLAGS.items() if flags & flag} | set(inline[1] if inline else "")
    if "\\w" in source.lower() and "a" not in letters:
        letters.add("u")
    return f"(?{''.join(sorted(letters))}){source[inline.end() if inline else 0 :]}" if letters else source


class _RegexParser:
    def __init__(self, source: str) -> None:
        self._scanner = Scanner(source, f"Pattern `{source[:200]}`")
        self._exact = True
        self._flags = ""

    def pattern(self, margin: Node) -> Pattern:
        scanner = self._scanner
        if flags := scanner.take(r"\(\?([aisu]+)\)"):
            self._flags = flags[1]
        anchored = scanner.take(r"\^(?=\(\?[=!])")
        conditions = []
        while (anchored or margin is EMPTY) and (look := scanner.take(r"\(\?([=!])")):
            condition = self._anchor(self._group(), EMPTY, ANY_TEXT)
            if self._exact:  # A widened condition would exclude too much.
                conditions.append((look[1], condition))
        options = self._options()
        if not scanner.finished:
            raise scanner.error("`)` has no `(`")
        if conditions and len(options) > 1:
            conditions, self._exact = [], False
        if anchored:
            options[0] = seq(_START, options[0])
        body = self._anchor(choice(*options), margin, margin)
        keep = (body, *(node for kind, node in conditions if kind == "="))
        return Pattern(keep, tuple(node for kind, node in conditions if kind == "!"), self._exact)

    def _options(self) -> list[Node]:
        options = [self._sequence()]
        while self._scanner.take(r"\|"):
            options.append(self._sequence())
        return options

    def _sequence(self) -> Node:
        items = []
        while not self._scanner.peek(r"[|)]|\Z"):
            item = self._atom()
            if bounds := self._scanner.bounds():
                self._scanner.take(r"\?")  # Laziness does not change what matches.
                item = Repeat(item, *bounds)
            items.append(item)
        return seq(*items)

    def _atom(self) -> Node:
        scanner = self._scanner
        if scanner.take(r"\(\?<?[=!]"):
            self._group()
            return self._widen(EMPTY)
        if scanner.take(r"\(\?P=\w+\)|\\[1-9][0-9]?|\\k<\w+>"):
            return self._widen(ANY_TEXT)
        if scanner.take(r"\((?:\?:|\?P?<\w+>|(?!\?))"):
            return self._group()
        if scanner.peek(r"\("):
            raise scanner.error("this kind of group or flag is not supported")
        if scanner.take(r"\\[bB]"):
            return self._widen(EMPTY)
        if scanner.take(r"\^|\\A"):
            return _START
        if scanner.take(r"\$|\\[Zz]"):
            return _END
        if scanner.bounds():
            raise scanner.error("there is nothing to repeat")
        if scanner.take(r"\."):
            return chars(charsets.complement(charsets.of("" if "s" in self._flags else "\n\r\u2028\u2029")))
        return chars(self._class() if scanner.take(r"\[") else self._fold(self._character()))

    def _group(self) -> Node:
        with self._scanner.nested():
            options = self._options()
        self._scanner.expect(r"\)", "`(` is never closed")
        return choice(*options)

    def _class(self) -> Ranges:
        scanner = self._scanner
        negated = scanner.take(r"\^")
        members: list[tuple[int, int]] = []
        while not (members and scanner.take(r"\]")):
            if scanner.finished:
                raise scanner.error("`[` is never closed")
            if scanner.peek(r"\[:\^?[a-z]+:\]"):
                raise scanner.error("POSIX classes are not supported; write the range, such as `a-z`")
            first = self._character()
            if _is_single(first) and scanner.take(r"-(?=[^\]])(?!\\[dDwWsSpP])"):
                last = self._character()
                if last[0][0] < first[0][0]:
                    raise scanner.error("a range is in the wrong order")
                first = ((first[0][0], last[0][0]),)
            members += first
        ranges = self._fold(charsets.union(members))
        return charsets.complement(ranges) if negated else ranges

    def _character(self) -> Ranges:
        scanner = self._scanner
        if not scanner.take(r"\\"):
            return charsets.of(scanner.expect(".", "a character is missing")[0])
        if found := scanner.take(r"[dws]|[DWS]"):
            ranges = _CLASSES[found[0].lower()]
            if ranges is _WORD and "u" in self._flags:
                ranges = charsets.union(_category("L") + _category("N") + _WORD)
            return charsets.complement(ranges) if found[0].isupper() else ranges
        if found := scanner.take(r"([pP])(?:\{(\w+)\}|([A-Z]))"):
            if not (ranges := _category(found[2] or found[3])):
                raise scanner.error(f"`\\{found[0]}` is not a general category, such as `\\p{{L}}`")
            return charsets.complement(ranges) if found[1] == "P" else ranges
        hexadecimal = "[0-9a-fA-F]"
        forms = rf"x({hexadecimal}{{2}})|u({hexadecimal}{{4}})|U({hexadecimal}{{8}})|[xu]\{{({hexadecimal}+)\}}"
        if found := scanner.take(forms):
            if (code := int("".join(found.groups("")), 16)) > 0x10FFFF:
                raise scanner.error(f"`\\{found[0]}` is not a character")
            return ((code, code),)
        found = scanner.expect(r"[nrtfvab]|0(?![0-9])|[^a-zA-Z0-9]", "this escape is not supported")
        return charsets.of(_CONTROLS.get(found[0], found[0]))

    def _fold(self, ranges: Ranges) -> Ranges:
        if "i" in self._flags:
            twins = [(b, b) for a, b in _case_pairs() if charsets.contains(ranges, a)]
            ranges = charsets.union([*ranges, *twins])
        return charsets.encodable(ranges)

    def _widen(self, stand_in: Node) -> Node:
        self._exact = False
        return stand_in

    def _anchor(self, node: Node, before: Node, after: Node) -> Node:
        """Put the margins around the node, except where an anchor forbids them."""
        return self._finish(_pad(_pad(node, before, _START, 0), after, _END, -1))

    def _finish(self, node: Node) -> Node:
        match node:
            case Rule():  # An anchor in the middle of the pattern.
                return self._widen(EMPTY)
            case Sequence(items):
                return seq(*map(self._finish, items))
            case Choice(options):
                return choice(*map(self._finish, options))
            case Repeat(item, least, most) if node is not ANY_TEXT:
                item = self._finish(item)
                # llama.cpp takes a loop that can read nothing for left recursion.
                return repeat(_not_empty(item), 0, most) if _can_be_empty(item) else repeat(item, least, most)
        return node


def _pad(node: Node, margin: Node, anchor: Rule, side: int) -> Node:
    if node is anchor:
        return EMPTY
    if isinstance(node, Choice) and _touches(node, anchor, side):
        return choice(*(_pad(option, margin, anchor, side) for option in node.options))
    if isinstance(node, Sequence) and _touches(node, anchor, side):
        items = list(node.items)
        items[side] = _pad(items[side], margin, anchor, side)
        return seq(*items)
    return seq(margin, node) if side == 0 else seq(node, margin)


def _touches(node: Node, anchor: Rule, side: int) -> bool:
    if isinstance(node, Choice):
        return any(_touches(option, anchor, side) for option in node.options)
    if isinstance(node, Sequence) and node.items:
        return _touches(node.items[side], anchor, side)
    return node is anchor


def _can_be_empty(node: Node) -> bool:
    match node:
        case Sequence(items):
            return all(map(_can_be_empty, items))
        case Choice(options):
            return any(map(_can_be_empty, options))
        case Repeat(item, least):
            return least == 0 or _can_be_empty(item)
        case Rule():
            return _can_be_empty(node.body)
    return False


def _not_empty(node: Node) -> Node:
    """A node that can be empty, less the empty text."""
    if not _can_be_empty(node):
        return node
    match node:
        case Sequence(items):
            named = [rule("part", item) for item in items]  # Each is used several times.
            return choice(*(seq(_not_empty(item), *named[i + 1 :]) for i, item in enumerate(items)))
        case Choice(options):
            return choice(*map(_not_empty, options))
        case Repeat(item, _, most):
            return repeat(_not_empty(item), 1, most)
        case Rule():
            return _not_empty(node.body)
    return NEVER


def _is_single(ranges: Ranges) -> bool:
    return len(ranges) == 1 and ranges[0][0] == ranges[0][1]


@cache
def _category(name: str) -> Ranges:
    prefix = _CATEGORIES.get(name, name)
    return charsets.union(span for category, span in _categories() if category.startswith(prefix))


@cache
def _categories() -> Iterable[tuple[str, tuple[int, int]]]:
    runs, start = [], 0
    for category, run in groupby(map(unicodedata.category, map(chr, range(0x110000)))):
        end = start + sum(1 for _ in run)
        runs.append((category, (start, end - 1)))
        start = end
    return runs


@cache
def _case_pairs() -> list[tuple[int, int]]:
    swaps = ((character, character.swapcase()) for character in map(chr, range(0x2000)))
    return [(ord(a), ord(b)) for a, b in swaps if a != b and len(b) == 1 and b.swapcase() == a]
