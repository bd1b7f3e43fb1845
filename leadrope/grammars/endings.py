"""The shortest text of each node, and so the shortest way to finish a text that was cut off."""

from leadrope.errors import DefinitionError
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
    children,
    reachable,
)
from leadrope.grammars.walker import Stack, State

MAX_SHORTEST = 100_000


class Endings:
    def __init__(self, root: Node) -> None:
        self._shortest: dict[Node, str] = {}
        self._from_state: dict[Automaton, dict[int, str]] = {}
        settled: set[Node] = set()
        cyclic: list[Node] = []
        for node in reachable(root):
            self._improve(node)
            if settled.issuperset(children(node)):
                settled.add(node)
            else:
                cyclic.append(node)
        while sum(map(self._improve, cyclic)):  # What depends on itself takes several rounds.
            pass
        for node in (*cyclic, *settled):
            if isinstance(node, Rule) and node not in self._shortest:
                raise DefinitionError(
                    f"`{node.name}` has no finite value: it always contains itself. Make the recursive part optional."
                )

    def shortest(self, node: Node) -> str:
        return self._shortest[node]

    def finish(self, state: State) -> str:
        """The shortest text that leads from a walker's state to the end."""
        return min(map(self._finish, state), key=lambda text: (len(text), text))

    def _improve(self, node: Node) -> bool:
        text, known = self._rest_of(node, 0), self._shortest.get(node)
        if text is None or (known is not None and len(known) <= len(text)):
            return False
        self._shortest[node] = text
        return True

    def _finish(self, stack: Stack) -> str:
        text = ""
        while stack is not None:
            node, at, stack = stack
            text += self._rest_of(node, at) or ""
        return text

    def _rest_of(self, node: Node, at: int) -> str | None:
        """The shortest text of a node from a position in it; None while none is known."""
        known = self._shortest
        match node:
            case Terminal(text) | Special(text):
                return text[at:]
            case Chars(ranges):
                return _plain_character(ranges)
            case Rule(body=body) | Filter(plain=body):
                return known.get(body)
            case Choice(options):
                return min((known[option] for option in options if option in known), key=len, default=None)
            case Sequence(items):
                if any(item not in known for item in items[at:]):
                    return None
                _check_length(sum(len(known[item]) for item in items[at:]))
                return "".join(known[item] for item in items[at:])
            case Repeat(item, least):
                if at >= least:
                    return ""
                if item not in known:
                    return None
                _check_length(len(known[item]) * (least - at))
                return known[item] * (least - at)
            case Automaton():
                return self._paths(node)[at]
            case Span(words):
                return "" if at else min((word.text for word in words), key=len)

    def _paths(self, automaton: Automaton) -> dict[int, str]:
        if automaton not in self._from_state:
            incoming: dict[int, list[tuple[int, Node]]] = {}
            for source, edges in enumerate(automaton.edges):
                for label, target in edges:
                    incoming.setdefault(target, []).append((source, label))
            paths = dict.fromkeys(automaton.accepting, "")
            frontier = sorted(automaton.accepting)
            for state in frontier:
                for source, label in incoming.get(state, ()):
                    if source not in paths:
                        paths[source] = self._shortest[label] + paths[state]
                        frontier.append(source)
            self._from_state[automaton] = paths
        return self._from_state[automaton]


def _plain_character(ranges: charsets.Ranges) -> str:
    return next((c for c in "0aA " if charsets.contains(ranges, ord(c))), chr(ranges[0][0]))


def _check_length(length: int) -> None:
    if length > MAX_SHORTEST:
        raise DefinitionError(
            f"The shortest valid value has over {MAX_SHORTEST:,} characters. Lower the minimum lengths."
        )
