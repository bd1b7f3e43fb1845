"""Intersection and difference of regular nodes, which a grammar cannot say directly."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from typing import TypeVar

from leadrope.grammars import charsets
from leadrope.grammars.charsets import Ranges
from leadrope.grammars.nodes import ANY_CHAR, NEVER, Automaton, Filter, Node, chars, repeat
from leadrope.grammars.walker import State, Walker, expected

MAX_PATTERN_STATES = 600
MAX_STATES = 4000
MAX_BRANCHES = 200

_Key = TypeVar("_Key", bound=Hashable)
_Edges = list[list[tuple[Ranges, int]]]


class TooIntricate(Exception):
    """The automaton would pass the limits above. Callers fall back on checking afterwards."""


def restrict(keep: Sequence[Node], drop: Sequence[Node] = (), least: int = 0, most: int | None = None) -> Node:
    """The texts of `least` to `most` characters that match all of `keep` and none of `drop`."""
    edges, accepting = _combine(keep, drop)
    if least or most is not None:
        edges, accepting = _count(edges, accepting, least, most)
        keep = [*keep, repeat(ANY_CHAR, least, most)]

    alive = _leading_to(accepting, edges)
    if 0 not in alive:
        return NEVER
    number = {state: index for index, state in enumerate(sorted(alive))}
    labels = {ranges: chars(ranges) for ranges in {ranges for state in edges for ranges, _ in state}}
    automaton = Automaton(
        tuple(tuple((labels[ranges], number[to]) for ranges, to in edges[s] if to in alive) for s in number),
        frozenset(number[state] for state in accepting),
    )
    return Filter(tuple(keep), tuple(drop), automaton)


def _combine(keep: Sequence[Node], drop: Sequence[Node]) -> tuple[_Edges, set[int]]:
    walkers = [Walker(node) for node in (*keep, *drop)]

    def moves(states: tuple[State, ...]) -> Iterable[tuple[Ranges, tuple[State, ...]]]:
        if sum(map(len, states)) > MAX_BRANCHES:
            raise TooIntricate
        sets = {ranges for state in states for ranges in expected(state)}
        for ranges in _partition(sets):
            character = chr(ranges[0][0])
            after = tuple(walker.step(state, character) for walker, state in zip(walkers, states, strict=True))
            if all(after[: len(keep)]):
                yield ranges, after

    def accepts(states: tuple[State, ...]) -> bool:
        ended = [None in state for state in states]
        return all(ended[: len(keep)]) and not any(ended[len(keep) :])

    return _explore(tuple(walker.start for walker in walkers), moves, accepts, MAX_PATTERN_STATES)


def _count(edges: _Edges, accepting: set[int], least: int, most: int | None) -> tuple[_Edges, set[int]]:
    def moves(key: tuple[int, int]) -> Iterable[tuple[Ranges, tuple[int, int]]]:
        state, length = key
        if length == most:
            return []
        longer = length + 1 if most is not None else min(length + 1, least)
        return [(ranges, (target, longer)) for ranges, target in edges[state]]

    return _explore((0, 0), moves, lambda key: key[0] in accepting and key[1] >= least, MAX_STATES)


def _explore(
    start: _Key,
    moves: Callable[[_Key], Iterable[tuple[Ranges, _Key]]],
    accepts: Callable[[_Key], bool],
    limit: int,
) -> tuple[_Edges, set[int]]:
    keys, number = [start], {start: 0}
    edges: _Edges = []
    for key in keys:
        targets: dict[int, Ranges] = {}
        for ranges, target in moves(key):
            if (index := number.setdefault(target, len(keys))) == len(keys):
                keys.append(target)
            targets[index] = charsets.union(targets[index] + ranges) if index in targets else ranges
        if len(keys) > limit:
            raise TooIntricate
        edges.append([(ranges, index) for index, ranges in targets.items()])
    return edges, {index for index, key in enumerate(keys) if accepts(key)}


def _partition(sets: set[Ranges]) -> list[Ranges]:
    """Split the characters of the sets into classes whose members no set tells apart."""
    opens_or_closes: dict[int, int] = {}
    for bit, ranges in enumerate(sets):
        for point in (point for low, high in ranges for point in (low, high + 1)):
            opens_or_closes[point] = opens_or_closes.get(point, 0) ^ (1 << bit)
    classes: dict[int, list[tuple[int, int]]] = {}
    members = 0
    for low, end in pairwise(sorted(opens_or_closes)):
        if members := members ^ opens_or_closes[low]:
            classes.setdefault(members, []).append((low, end - 1))
    return [tuple(ranges) for ranges in classes.values()]


def _leading_to(targets: set[int], edges: _Edges) -> set[int]:
    incoming: dict[int, list[int]] = {}
    for source, state in enumerate(edges):
        for _, target in state:
            incoming.setdefault(target, []).append(source)
    found, frontier = set(targets), list(targets)
    for target in frontier:
        fresh = set(incoming.get(target, ())) - found
        found |= fresh
        frontier += fresh
    return found
