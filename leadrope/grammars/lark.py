"""Prints a grammar tree in llguidance's Lark syntax, from which it computes masks and forced tokens."""

import json
from functools import lru_cache

from leadrope.grammars.charsets import Ranges
from leadrope.grammars.nodes import Chars, Choice, Filter, Node, Repeat, Rule, Sequence, Span, Special, Terminal
from leadrope.grammars.printer import Names, quantifier

# llguidance refuses deeply nested parentheses, so deeper parts get a rule of their own.
_MAX_NESTING = 12


def print_lark(root: Node) -> str:
    # A rule is a terminal if it is a lexeme or is used inside one; it may be needed in both forms.
    names: Names[tuple[Rule, bool]] = Names(reserved="start")

    def show(node: Node, terminal: bool, depth: int = 0) -> str:
        def inner(child: Node) -> str:
            return show(child, terminal, depth + 1)

        match node:
            case Terminal(text):
                return _literal(text)
            case Special():
                return f"<[{node.id}]>"
            case Chars(ranges):
                return _class(ranges)
            case Rule():
                terminal |= node.lexeme
                name = names.of((node, terminal), node.name)
                return name.upper() if terminal else name
            case _ if depth > _MAX_NESTING:
                return show(Rule("part", node), terminal)
            case Sequence(items):
                return "(" + (" ".join(map(inner, items)) or '""') + ")"
            case Choice(options):
                return "(" + " | ".join(map(inner, options)) + ")"
            case Repeat(item, least, most):
                return f"({inner(item)}{quantifier(least, most)})"
            case Filter(keep, drop):
                return "(" + " & ".join([*map(inner, keep), *("~" + inner(part) for part in drop)]) + ")"
            case Span():
                return _span(node)
        raise TypeError(f"{type(node).__name__} has no form in Lark")

    lines = [f"start: {show(root, False)}"]
    for (rule, terminal), name in names:
        lines.append(f"{name.upper() if terminal else name}: {show(rule.body, terminal)}")
    return "\n".join(lines) + "\n"


def _span(span: Span) -> str:
    chunks = [span.words[0].text]
    for gap, word in zip(span.gaps, span.words[1:], strict=True):
        chunks += [gap.text, word.text] if gap.text else [word.text]
    substring = "%regex " + json.dumps({"substring_chunks": chunks}, ensure_ascii=False)
    # llguidance's substring may be empty, or begin or end with a gap. Ours may not.
    blank = " | ".join(map(_literal, sorted({gap.text for gap in span.gaps if gap.text}))) or '" "'
    escaped = r"/([^\\]|\\.)*/"
    return f"({substring} & /(?s:.+)/ & ~(({blank}) /(?s:.*)/) & ~({escaped} ({blank})))"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


@lru_cache(maxsize=1024)
def _class(ranges: Ranges) -> str:
    return "/[" + "".join(f"\\x{{{low:X}}}-\\x{{{high:X}}}" for low, high in ranges) + "]/"
