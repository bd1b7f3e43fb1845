"""Schemas, patterns and choices as GBNF grammars. Pure: no model, no I/O."""

import re
from collections.abc import Iterable
from typing import Any

from leadrope.errors import DefinitionError
from leadrope.grammars.automata import TooIntricate, restrict
from leadrope.grammars.grammar import Grammar
from leadrope.grammars.handwritten import parse_gbnf
from leadrope.grammars.nodes import NEVER, choice, lexeme
from leadrope.grammars.regex import parse_pattern, python_source
from leadrope.grammars.schema.compiler import compile_schema
from leadrope.grammars.schema.document import SchemaDocument

__all__ = ["Grammar", "from_choices", "from_gbnf", "from_regex", "from_schema"]


def from_schema(schema: dict[str, Any] | bool) -> Grammar:
    """The values of a JSON Schema, as `json.dumps` spaces them and with properties in declared order."""
    return satisfiable(compile_schema(SchemaDocument(schema), name="json", closed=False), "the schema")


def from_regex(source: str | re.Pattern[str]) -> Grammar:
    """The texts that a regular expression matches from end to end."""
    source = source if isinstance(source, str) else python_source(source)
    pattern = parse_pattern(source, whole=True)
    node, exact = pattern.keep[0], pattern.exact
    if len(pattern.keep) > 1 or pattern.drop:
        try:
            node = restrict(pattern.keep, pattern.drop)
        except TooIntricate:
            exact = False
    grammar = Grammar(lexeme("match", node), unenforced=[] if exact else ["pattern"])
    return satisfiable(grammar, f"the pattern `{source}`")


def from_choices(choices: Iterable[str]) -> Grammar:
    """Exactly one of the texts."""
    return satisfiable(Grammar(lexeme("choice", choice(*map(str, choices)))), "an empty list of choices")


def from_gbnf(source: str) -> Grammar:
    """Hand-written GBNF, starting at `root`."""
    return Grammar(parse_gbnf(source), source=source)


def satisfiable(grammar: Grammar, subject: str) -> Grammar:
    """Refuse a grammar that no text of a sensible length satisfies."""
    if grammar.root is NEVER:
        raise DefinitionError(f"No value can satisfy {subject}. Look for bounds or types that contradict.")
    grammar.shortest()
    return grammar
