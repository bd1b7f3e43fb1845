"""Turns the cases of a schema into rules, each once, so that recursive schemas become recursive rules."""

from collections.abc import Iterator
from typing import Any

from leadrope.errors import DefinitionError
from leadrope.grammars.grammar import Grammar
from leadrope.grammars.nodes import NEVER, Node, Rule, Terminal, choice, optional, repeat, seq
from leadrope.grammars.schema import containers, scalars
from leadrope.grammars.schema.case import EXCEPT, EXCEPT_PATTERN, Case
from leadrope.grammars.schema.document import Schema, SchemaDocument
from leadrope.grammars.schema.logic import Logic, Parts, Schemas
from leadrope.grammars.schema.numbers import NUMBER
from leadrope.grammars.schema.spelling import STRING, constant

MAX_RULES = 20_000
MAX_DEPTH = 100

# Which type a keyword is about, for schemas that name none.
_IMPLIED_TYPES = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems"),
    "string": ("pattern", "format", "minLength", "maxLength"),
    "number": ("minimum", "maximum"),
}


def _any_value() -> Rule:
    value = Rule("value", NEVER)
    member = seq(STRING, ": ", value)
    value.body = choice(
        Rule("object", seq("{", optional(seq(member, repeat(seq(", ", member)))), "}")),
        Rule("array", seq("[", optional(seq(value, repeat(seq(", ", value)))), "]")),
        *(STRING, NUMBER, "true", "false", "null"),
    )
    return value


VALUE = _any_value()


def compile_schema(document: SchemaDocument, *, name: str, closed: bool, quotes: Node | None = None) -> Grammar:
    """The grammar of a schema's values. Its root is `NEVER` if there are none.

    Args:
        name: What to call the rule for the whole value.
        closed: Admit only what the schema mentions: no other properties, and no types but the implied one.
        quotes: The texts allowed where the format is `quote`. Without it, any string is.
    """
    compiler = _Compiler(document, closed, quotes)
    try:
        root = compiler.compile_all([document.root], name)
    except RecursionError:  # Several kinds of nesting, each within its own limit, can add up to this.
        raise DefinitionError("The schema is nested too deeply. Simplify it.") from None
    return Grammar(root, unenforced=compiler.unenforced)


class _Compiler:
    def __init__(self, document: SchemaDocument, closed: bool, quotes: Node | None) -> None:
        self.unenforced: dict[str, None] = {}
        self._document = document
        self._closed = closed
        self._quotes = quotes
        self._logic = Logic(document, self._leave)
        self._rules: dict[frozenset[int], tuple[Parts, Node]] = {}  # Holding the parts keeps their ids unique.
        self._path: list[str] = []

    def compile_all(self, schemas: Schemas, name: str) -> Node:
        places = (self._document.place(schema) for schema in schemas if isinstance(schema, dict))
        self._path.append(next(filter(None, places), self._path[-1] if self._path else "#"))
        if len(self._path) > MAX_DEPTH or len(self._rules) > MAX_RULES:
            raise DefinitionError(
                f"At `{self._path[-1]}`: the schema needs over {MAX_RULES:,} rules, or nests values over "
                f"{MAX_DEPTH} deep. Simplify it."
            )
        options = [self._rule(parts, name) for parts in self._logic.cases(schemas)]
        self._path.pop()
        node = choice(*options)
        return node if node is NEVER or isinstance(node, Rule | Terminal) else Rule(name, node)

    def _rule(self, parts: Parts, name: str) -> Node:
        key = frozenset(map(id, parts))
        if not parts:
            return VALUE
        if key not in self._rules:
            rule = Rule(name, NEVER)
            self._rules[key] = parts, rule
            case = Case(name, parts, lambda keyword: self._leave({}, keyword))
            rule.body = choice(*self._values(case))
            if rule.body is NEVER or isinstance(rule.body, Rule | Terminal):
                self._rules[key] = parts, rule.body
        return self._rules[key][1]

    def _values(self, case: Case) -> Iterator[Node]:
        if (constants := case.constants()) is not None:
            yield from (constant(value) for value in constants if self._allows(case, value))
            return
        types = case.types()
        if self._closed and not case.each("type"):
            types = {kind for kind, keywords in _IMPLIED_TYPES.items() if any(map(case.each, keywords))} or types
        if any(isinstance(value, dict | list) for value in case.joined(EXCEPT)):
            case.leave("not")
        if "object" in types:
            # An inner object that declares no property is free-form; an outer one is a tool without parameters.
            declares = case.joined("properties") if len(self._path) > 1 else case.each("properties")
            yield containers.mapping(case, self.compile_all, self._closed and bool(declares), self._document.allows)
        if "array" in types:
            yield containers.array(case, self.compile_all)
        if "string" in types:
            yield scalars.string(case, self._quotes)
        if types & {"number", "integer"}:
            yield scalars.number(case, whole="number" not in types)
        for kind, value in (("boolean", True), ("boolean", False), ("null", None)):
            if kind in types and not any(value is excluded for excluded in case.joined(EXCEPT)):
                yield constant(value)

    def _allows(self, case: Case, value: Any) -> bool:
        """Whether one of the case's constants satisfies its other keywords."""
        source = case.constants()
        for part in case.parts:
            rest = {key: held for key, held in part.items() if held is not source}
            excluded = [{"enum": part.get(EXCEPT, [])}]
            excluded += [{"type": "string", "pattern": pattern} for pattern in part.get(EXCEPT_PATTERN, ())]
            if not self._document.allows(rest, value):
                return False
            if part.keys() & {EXCEPT, EXCEPT_PATTERN} and self._document.allows({"anyOf": excluded}, value):
                return False
        return True

    def _leave(self, schema: Schema, keyword: str) -> None:
        self.unenforced[f"{keyword} at {self._document.place(schema) or self._path[-1]}"] = None
