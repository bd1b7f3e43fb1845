"""The grammar tree, and constructors that keep it small.

Nodes compare by identity: trees are shared and may be cyclic, through `Rule`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from leadrope.grammars.charsets import EVERYTHING, Ranges


@dataclass(frozen=True, eq=False, slots=True)
class Terminal:
    text: str


@dataclass(frozen=True, eq=False, slots=True)
class Special:
    """One special token of the vocabulary, which is never spelt out in ordinary tokens."""

    text: str
    id: int


@dataclass(frozen=True, eq=False, slots=True)
class Chars:
    """Any one character in the ranges."""

    ranges: Ranges


@dataclass(frozen=True, eq=False, slots=True)
class Sequence:
    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Choice:
    options: tuple[Node, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Repeat:
    item: Node
    least: int
    most: int | None


@dataclass(eq=False, slots=True, repr=False)
class Rule:
    """A named node. Its body may be set later, which is how a grammar refers to itself.

    llguidance reads a `lexeme` rule, and each `Terminal` outside one, greedily and without backtracking.
    That is what makes its masks fast. It agrees with GBNF as long as no lexeme can be continued by the
    character that follows another one starting at the same place, which holds for JSON's own tokens.
    """

    name: str
    body: Node
    lexeme: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Automaton:
    """A state machine that starts at state 0. It occurs only as the `plain` form of a `Filter`."""

    edges: tuple[tuple[tuple[Node, int], ...], ...]
    accepting: frozenset[int]


@dataclass(frozen=True, eq=False, slots=True)
class Filter:
    """The texts that match all of `keep` and none of `drop`.

    llguidance has operators for this. GBNF has none, so `plain` says the same without them.
    """

    keep: tuple[Node, ...]
    drop: tuple[Node, ...]
    plain: Node


@dataclass(frozen=True, eq=False, slots=True)
class Span:
    """Any run of consecutive words, with the gaps between them. `gaps[i]` follows `words[i]`."""

    words: tuple[Terminal, ...]
    gaps: tuple[Terminal, ...]


Node = Terminal | Special | Chars | Sequence | Choice | Repeat | Rule | Automaton | Filter | Span

EMPTY = Sequence(())
NEVER = Choice(())
ANY_CHAR = Chars(EVERYTHING)
ANY_TEXT = Repeat(ANY_CHAR, 0, None)


def chars(ranges: Ranges) -> Node:
    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return Terminal(chr(ranges[0][0]))
    return Chars(ranges) if ranges else NEVER


def seq(*parts: Node | str) -> Node:
    items: list[Node] = []
    for part in map(_node, parts):
        if part is NEVER:
            return NEVER
        items.extend(part.items if isinstance(part, Sequence) else [part])
    if len(items) < 2:
        return items[0] if items else EMPTY
    return Sequence(tuple(items))


def choice(*parts: Node | str) -> Node:
    options: dict[Node, None] = {}
    for part in map(_node, parts):
        options.update(dict.fromkeys(part.options if isinstance(part, Choice) else [part]))
    if EMPTY in options:
        return optional(choice(*(option for option in options if option is not EMPTY)))
    if len(options) < 2:
        return next(iter(options), NEVER)
    return Choice(tuple(options))


def repeat(part: Node | str, least: int = 0, most: int | None = None) -> Node:
    item = _node(part)
    if most is not None and most < least:
        return NEVER
    if item is NEVER:
        return NEVER if least else EMPTY
    if item is EMPTY or most == 0:
        return EMPTY
    return item if least == most == 1 else Repeat(item, least, most)


def optional(part: Node | str) -> Node:
    return repeat(part, 0, 1)


def rule(name: str, body: Node) -> Node:
    """Name a node, unless it is as short as its name."""
    trivial = body is NEVER or body is EMPTY or isinstance(body, Rule | Terminal)
    return body if trivial else Rule(name, body)


def lexeme(name: str, body: Node) -> Node:
    return body if body is NEVER or body is EMPTY else Rule(name, body, lexeme=True)


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Sequence(items) | Choice(items):
            return items
        case Repeat(item) | Rule(body=item) | Filter(plain=item):
            return (item,)
        case Automaton(edges):
            return tuple(label for state in edges for label, _ in state)
    return ()


def reachable(root: Node) -> Iterator[Node]:
    """Every node under `root` once, children before their parents except across a cycle."""
    seen: set[Node] = set()
    pending = [(root, False)]
    while pending:
        node, is_done = pending.pop()
        if is_done:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending += [(child, False) for child in children(node)]


def _node(part: Node | str) -> Node:
    if isinstance(part, str):
        return Terminal(part) if part else EMPTY
    return part
