"""Prints a grammar tree as GBNF, for people, llama.cpp and llama-server."""

from functools import lru_cache
from itertools import groupby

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
    choice,
    optional,
    repeat,
    seq,
)
from leadrope.grammars.printer import Names, quantifier

# llama.cpp takes a count over 2,000 as unbounded, and multiplies nested counts against that limit.
_BLOCK = 1000
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "\\": r"\\"}


def print_gbnf(root: Node) -> str:
    return _Printer().print(root)


class _Printer:
    def __init__(self) -> None:
        self._names: Names[Rule] = Names(reserved="root")
        self._expanded: dict[Node, Node] = {}
        self._current = "root"

    def print(self, root: Node) -> str:
        lines = [f"root ::= {self._options(root)}"]
        for rule, name in self._names:
            self._current = name
            lines.append(f"{name} ::= {self._options(rule.body)}")
        return "\n".join(lines) + "\n"

    def _options(self, node: Node) -> str:
        return " | ".join(map(self._items, node.options)) if isinstance(node, Choice) else self._items(node)

    def _items(self, node: Node) -> str:
        if not isinstance(node, Sequence):
            return self._item(node)
        printed = []
        for is_text, run in groupby(node.items, lambda item: isinstance(item, Terminal)):
            if is_text:
                printed.append(_literal("".join(item.text for item in run if isinstance(item, Terminal))))
            else:
                printed += map(self._item, run)
        return " ".join(printed) or '""'

    def _item(self, node: Node) -> str:
        match node:
            case Terminal(text):
                return _literal(text)
            case Special():
                return f"<[{node.id}]>"
            case Chars(ranges):
                return _class(ranges)
            case Rule():
                return self._names.of(node, node.name)
            case Filter(plain=plain):
                return f"({self._options(plain)})" if isinstance(plain, Repeat) else self._item(plain)
            case Sequence() | Choice():
                return f"({self._options(node)})"
            case Repeat(item, least, most):
                count = max(least, most or 0)
                if count > _BLOCK:
                    return self._item(_in_blocks(node, self._current))
                if isinstance(item, Repeat) and count <= 1:
                    return f"({self._item(item)}){quantifier(least, most)}"
                if count > 1 and not isinstance(item, Terminal | Chars | Rule):
                    item = self._expanded.setdefault(node, Rule(f"{self._current}-item", item))
                return self._item(item) + quantifier(least, most)
            case Automaton() | Span():
                if node not in self._expanded:
                    self._expanded[node] = _states(node, self._current) if isinstance(node, Automaton) else _words(node)
                return self._item(self._expanded[node])


def _in_blocks(node: Repeat, name: str) -> Node:
    """The same count, out of repeats that llama.cpp takes at their word."""
    item = node.item if isinstance(node.item, Rule) else Rule(f"{name}-item", node.item)
    block = Rule(f"{name}-block", repeat(item, _BLOCK, _BLOCK))
    blocks, singles = divmod(node.least, _BLOCK)
    required = seq(repeat(block, blocks, blocks), repeat(item, singles, singles))
    if node.most is None:
        return Rule(f"{name}-items", seq(required, repeat(item)))
    blocks, singles = divmod(node.most - node.least, _BLOCK)
    further = choice(
        seq(repeat(block, 0, blocks - 1), repeat(item, 0, _BLOCK - 1)),
        seq(repeat(block, blocks, blocks), repeat(item, 0, singles)),
    )
    return Rule(f"{name}-items", seq(required, further))


def _states(automaton: Automaton, name: str) -> Node:
    states = [Rule(f"{name}-s{index}", seq()) for index in range(len(automaton.edges))]
    for index, edges in enumerate(automaton.edges):
        onward = choice(*(seq(label, states[target]) for label, target in edges))
        states[index].body = optional(onward) if index in automaton.accepting else onward
    return states[0]


def _words(span: Span) -> Node:
    rules = [Rule(f"w{len(span.words)}", span.words[-1])]
    for index in reversed(range(len(span.words) - 1)):
        onward = seq(span.gaps[index].text, rules[-1])
        rules.append(Rule(f"w{index + 1}", seq(span.words[index], optional(onward))))
    return Rule("span", choice(*reversed(rules)))


def _literal(text: str) -> str:
    if not text.isprintable() or "\\" in text:
        text = "".join(map(_escape, text))
    return '"' + text.replace('"', '\\"') + '"'


@lru_cache(maxsize=1024)
def _class(ranges: charsets.Ranges) -> str:
    others = charsets.complement(ranges)
    if not others:
        return "."
    negated = ranges[-1][1] == charsets.EVERYTHING[-1][1]
    members = (
        _member(low) + ("-" if high > low + 1 else "") + (_member(high) if high > low else "")
        for low, high in (others if negated else ranges)
    )
    return f"[{'^' * negated}{''.join(members)}]"


def _member(code: int) -> str:
    return f"\\x{code:02X}" if chr(code) in "[]^-" else _escape(chr(code))


def _escape(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\x{code:02X}" if code < 0x100 else f"\\U{code:08X}"
