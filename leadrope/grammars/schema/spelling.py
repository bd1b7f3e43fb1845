"""How characters, strings and constants are spelt in JSON."""

import json
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any

from leadrope.grammars import charsets
from leadrope.grammars.nodes import (
    ANY_CHAR,
    Automaton,
    Chars,
    Choice,
    Filter,
    Node,
    Repeat,
    Rule,
    Sequence,
    Span,
    Terminal,
    chars,
    choice,
    optional,
    repeat,
    rule,
    seq,
)

_NEEDS_ESCAPE = charsets.union([(0, 0x1F), *charsets.of('"\\')])


def escape(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def constant(value: Any) -> Node:
    """One value, cut into JSON's own tokens, as llguidance needs them (see `Rule`)."""
    if isinstance(value, dict):
        members = (seq(constant(key), ": ", constant(item)) for key, item in value.items())
        return seq("{", separated(members), "}")
    if isinstance(value, list):
        return seq("[", separated(map(constant, value)), "]")
    return Terminal(json.dumps(value, ensure_ascii=False))


def separated(items: Iterable[Node]) -> Node:
    return seq(*(seq(", " if index else "", item) for index, item in enumerate(items)))


def spell(root: Node) -> Node:
    """The inside of the JSON strings whose values match a regular node, each in its one usual spelling."""
    spelt: dict[Node, Node] = {}

    def visit(node: Node) -> Node:
        if node not in spelt:
            spelt[node] = convert(node)
        return spelt[node]

    def convert(node: Node) -> Node:
        match node:
            case Terminal(text):
                return Terminal(escape(text))
            case Chars(ranges):
                return _spell_class(ranges)
            case Sequence(items):
                return seq(*map(visit, items))
            case Choice(options):
                return choice(*map(visit, options))
            case Repeat(item, least, most):
                return repeat(visit(item), least, most)
            case Rule(name, body):
                return rule(name, visit(body))
            case Automaton(edges, accepting):
                states = tuple(tuple((visit(label), target) for label, target in state) for state in edges)
                return Automaton(states, accepting)
            case Filter(keep, drop, plain):
                return Filter(tuple(map(visit, keep)), tuple(map(visit, drop)), visit(plain))
            case Span(words, gaps):
                return Span(*(tuple(Terminal(escape(part.text)) for part in parts) for parts in (words, gaps)))
        return node

    return visit(root)


@lru_cache(maxsize=1024)
def _spell_class(ranges: charsets.Ranges) -> Node:
    plain = charsets.without(ranges, _NEEDS_ESCAPE)
    if plain == ranges:
        return chars(ranges)
    return rule("character", choice(chars(plain), _escapes(charsets.without(ranges, plain))))


@lru_cache(maxsize=64)
def _escapes(ranges: charsets.Ranges) -> Node:
    escapes = sorted(escape(chr(code)) for low, high in ranges for code in range(low, high + 1))
    groups = groupby(sorted(escapes, key=len), key=lambda text: text[:-1])
    return rule("escape", choice(*(seq(stem, chars(charsets.of(text[-1] for text in run))) for stem, run in groups)))


_SPELT_TEXT = Rule("text", repeat(spell(ANY_CHAR)))


def other_than(names: list[str]) -> Node:
    """The inside of any string but these."""
    return Filter((_SPELT_TEXT,), (choice(*map(escape, names)),), _leaving(sorted(set(names))))


def _leaving(names: list[str]) -> Node:
    """Strings that leave the names' common tree of prefixes, or stop short of a name."""
    branches = {first: [name[1:] for name in run] for first, run in groupby(filter(None, names), lambda n: n[0])}
    onward = (seq(escape(first), _leaving(rests)) for first, rests in branches.items())
    options = choice(*onward, _starting_otherwise("".join(branches)))
    return options if "" in names else optional(options)


@lru_cache(maxsize=1024)
def _starting_otherwise(firsts: str) -> Node:
    others = _spell_class(charsets.complement(charsets.of(firsts)))
    return rule(
        f"not-{firsts}" if firsts else "longer",
        seq(others.body if isinstance(others, Rule) else others, _SPELT_TEXT),
    )


_HEX = chars(charsets.of("0123456789abcdefABCDEF"))
# A surrogate is allowed only as half of a pair: a lone one could not be encoded.
_CODE_POINT = choice(
    seq(chars(charsets.of("0123456789abcefABCEF")), repeat(_HEX, 3, 3)),
    seq(chars(charsets.of("dD")), chars(charsets.between("0", "7")), _HEX, _HEX),
    seq("d", chars(charsets.of("89ab")), _HEX, _HEX, "\\ud", chars(charsets.of("cdef")), _HEX, _HEX),
)
# One character of a free string, in any spelling.
CHARACTER = Rule(
    "char",
    choice(
        chars(charsets.complement(_NEEDS_ESCAPE)),
        seq("\\", choice(chars(charsets.of('"\\/bfnrt')), seq("u", Rule("code-point", _CODE_POINT)))),
    ),
)
STRING = Rule("string", seq('"', repeat(CHARACTER), '"'), lexeme=True)
