"""Reads text against a grammar tree, one character at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import accumulate, takewhile
from typing import TypeAlias

from leadrope.grammars import charsets
from leadrope.grammars.nodes import (
    Automaton,
    Chars,
    Choice,
    Filter,
    Node,
    Repeat,
    Rule,
    Sequence,
    Span,
    Special,
    Terminal,
)

# What is left to read: a node, how far into it we are, and what follows it. None is the end.
Stack: TypeAlias = "tuple[Node, int, Stack] | None"
# Every way of having read the text so far. Each stack waits for a character, or is at the end.
State: TypeAlias = frozenset[Stack]


class Walker:
    def __init__(self, root: Node) -> None:
        self.start = _settle([(root, 0, None)])
        self._steps: dict[tuple[State, str], State] = {}

    def step(self, state: State, character: str) -> State:
        """The state after one more character; empty if the grammar does not allow it."""
        if (state, character) not in self._steps:
            self._steps[state, character] = _settle(_consume(state, character))
        return self._steps[state, character]

    def states(self, text: str) -> list[State]:
        """The state before each character and after the last, as far as the grammar allows the text."""
        return list(takewhile(bool, accumulate(text, self.step, initial=self.start)))

    def accepts(self, text: str) -> bool:
        return None in reduce(self.step, text, self.start)


def expected(state: State) -> Iterator[charsets.Ranges]:
    """The characters that each stack of a state waits for."""
    for stack in state:
        match stack:
            case (Chars(ranges), _, _):
                yield ranges
            case (Terminal(text) | Special(text), at, _):
                yield charsets.of(text[at])


def _consume(state: State, character: str) -> Iterator[Stack]:
    for stack in state:
        if stack is None:
            continue
        node, at, rest = stack
        if isinstance(node, Chars):
            if charsets.contains(node.ranges, ord(character)):
                yield rest
        elif isinstance(node, Terminal | Special) and node.text[at] == character:
            yield node, at + 1, rest


def _settle(stacks: Iterable[Stack]) -> State:
    """Follow every stack until it needs a character."""
    waiting: set[Stack] = set()
    seen: set[Stack] = set()
    pending = list(stacks)
    while pending:
        stack = pending.pop()
        if stack in seen:
            continue
        seen.add(stack)
        if stack is None or (following := _unfold(*stack)) is None:
            waiting.add(stack)
        else:
            pending += following
    return frozenset(waiting)


def _unfold(node: Node, at: int, rest: Stack) -> list[Stack] | None:
    """The stacks that this one can become without reading, or None if it has to read."""
    match node:
        case Chars():
            return None
        case Terminal(text) | Special(text):
            return None if at < len(text) else [rest]
        case Rule(body=body) | Filter(plain=body):
            return [(body, 0, rest)]
        case Sequence(items):
            if not items:
                return [rest]
            return [(items[at], 0, (node, at + 1, rest) if at + 1 < len(items) else rest)]
        case Choice(options):
            return [(option, 0, rest) for option in options]
        case Repeat(item, least, most):
            count = at + 1 if most is not None else min(at + 1, least)
            again: Stack = (item, 0, rest if count == most else (node, count, rest))
            return [again, rest] if at >= least else [again]
        case Automaton(edges, accepting):
            onward: list[Stack] = [(label, 0, (node, target, rest)) for label, target in edges[at]]
            return [*onward, rest] if at in accepting else onward
        case Span(words, gaps):
            # `at` counts from one: it is the word just read, and zero before the first.
            if at == 0:
                return [(word, 0, (node, index + 1, rest)) for index, word in enumerate(words)]
            if at == len(words):
                return [rest]
            return [rest, (gaps[at - 1], 0, (words[at], 0, (node, at + 1, rest)))]
