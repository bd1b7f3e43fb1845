"""Reads hand-written GBNF into a tree, so that its mistakes are found before llama.cpp sees it."""

from graphlib import CycleError, TopologicalSorter

from leadrope.errors import DefinitionError
from leadrope.grammars import charsets
from leadrope.grammars.endings import Endings
from leadrope.grammars.nodes import (
    ANY_CHAR,
    NEVER,
    Node,
    Repeat,
    Rule,
    Sequence,
    chars,
    children,
    choice,
    reachable,
    repeat,
    seq,
)
from leadrope.grammars.scanner import Scanner

MAX_LENGTH = 1_000_000

_NAME = r"[a-zA-Z0-9-]+"
_BLANK = r"(?:[ \t]+|#[^\r\n]*)*+"
_BLANK_LINES = r"(?:[ \t\r\n]+|#[^\r\n]*)*+"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def parse_gbnf(source: str) -> Node:
    if len(source) > MAX_LENGTH:
        raise DefinitionError(f"The GBNF has {len(source):,} characters; the limit is {MAX_LENGTH:,}.")
    root = _GbnfParser(source).grammar()
    _refuse_left_recursion(root)
    return root


class _GbnfParser:
    def __init__(self, source: str) -> None:
        self._scanner = Scanner(source, "GBNF")
        self._rules: dict[str, Rule] = {}

    def grammar(self) -> Node:
        scanner = self._scanner
        root = self._rule("root")
        while scanner.take(_BLANK_LINES) and not scanner.finished:
            name = scanner.expect(rf"({_NAME}){_BLANK}::={_BLANK_LINES}", "expected `name ::= ...`")[1]
            self._rule(name).body = self._options(_BLANK)
            scanner.expect(r"[\r\n]|\Z", "unexpected character")
        for rule in self._rules.values():
            if rule.body is NEVER:
                raise DefinitionError(f"GBNF: rule `{rule.name}` is not defined. Add `{rule.name} ::= ...`.")
        return root

    def _rule(self, name: str) -> Rule:
        return self._rules.setdefault(name, Rule(name, NEVER))

    def _options(self, blank: str) -> Node:
        options = [self._sequence(blank)]
        while self._scanner.take(rf"\|{_BLANK_LINES}"):
            options.append(self._sequence(blank))
        return choice(*options)

    def _sequence(self, blank: str) -> Node:
        items = []
        while (item := self._atom()) is not None:
            while self._scanner.take(blank) and (bounds := self._scanner.bounds()):
                if max(bounds[0], bounds[1] or 0) > 2000:
                    raise self._scanner.error("llama.cpp cannot count past 2,000")
                item = repeat(item, *bounds)
            items.append(item)
        return seq(*items)

    def _atom(self) -> Node | None:
        scanner = self._scanner
        if name := scanner.take(_NAME):
            return self._rule(name[0])
        if scanner.take(r"\."):
            return ANY_CHAR
        if scanner.take('"'):
            text = ""
            while not scanner.take('"'):
                text += self._character()
            return seq(text)
        if opening := scanner.take(r"\[(\^?)"):
            return self._class(negated=bool(opening[1]))
        if scanner.take(rf"\({_BLANK_LINES}"):
            with scanner.nested():
                group = self._options(_BLANK_LINES)
            scanner.expect(r"\)", "`(` is never closed")
            return group
        if scanner.peek("!?<"):
            raise scanner.error("special tokens cannot be part of an output")
        return None

    def _class(self, negated: bool) -> Node:
        members = []
        while not self._scanner.take(r"\]"):
            first = self._character()
            last = self._character() if self._scanner.take(r"-(?!\])") else first
            if last < first:
                raise self._scanner.error("a range is in the wrong order")
            members.append((ord(first), ord(last)))
        ranges = charsets.union(members)
        ranges = charsets.complement(ranges) if negated else charsets.encodable(ranges)
        if not members or not ranges:
            raise self._scanner.error("a character class is empty")
        return chars(ranges)

    def _character(self) -> str:
        scanner = self._scanner
        if found := scanner.take(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})"):
            return chr(int(found[1][1:], 16))
        if scanner.take(r"\\"):
            escaped = scanner.expect(r'[nrt\\"\[\]-]', "unknown escape")[0]
            return _ESCAPES.get(escaped, escaped)
        return scanner.expect(r"[^\0]", "a quote or bracket is never closed")[0]


def _refuse_left_recursion(root: Node) -> None:
    endings = Endings(root)

    def may_begin(node: Node) -> tuple[Node, ...]:
        if isinstance(node, Sequence):
            solid = (index for index, item in enumerate(node.items) if endings.shortest(item))
            return node.items[: next(solid, len(node.items)) + 1]
        if isinstance(node, Repeat) and node.most is None and not endings.shortest(node.item):
            raise DefinitionError("GBNF: `*` or `+` repeats something that can be empty. Make it non-empty.")
        return children(node)

    try:
        TopologicalSorter({node: may_begin(node) for node in reachable(root)}).prepare()
    except CycleError as error:
        name = next(node.name for node in error.args[1] if isinstance(node, Rule))
        raise DefinitionError(f"GBNF: rule `{name}` begins with itself. Write it with `*` instead.") from None
