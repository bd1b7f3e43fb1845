"""Rewrites a schema's logic (`$ref`, `allOf`, `anyOf`, `oneOf`, `not`, `if`, dependencies) as plain cases."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from leadrope.errors import DefinitionError
from leadrope.grammars.schema.case import EXCEPT, EXCEPT_PATTERN, Case, type_set
from leadrope.grammars.schema.document import MAX_DEPTH, Schema, SchemaDocument
from leadrope.grammars.schema.keywords import TYPES

Schemas = Sequence[Schema | bool]
Parts = tuple[Schema, ...]

MAX_CASES = 1000
_MAX_NEGATED_CASES = 32

_LOGIC = {
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
}
# What fails a bound is of its type, and past it: the type, the opposite bound, and the distance to it.
_OPPOSITES = {
    "minimum": ("number", "exclusiveMaximum", 0),
    "maximum": ("number", "exclusiveMinimum", 0),
    "exclusiveMinimum": ("number", "maximum", 0),
    "exclusiveMaximum": ("number", "minimum", 0),
    **{
        f"{bound}{noun}": (kind, f"{opposite}{noun}", distance)
        for kind, noun in (("string", "Length"), ("array", "Items"), ("object", "Properties"))
        for bound, opposite, distance in (("min", "max", -1), ("max", "min", 1))
    },
}


class Logic:
    def __init__(self, document: SchemaDocument, leave: Callable[[Schema, str], None]) -> None:
        self._document = document
        self._report = leave
        self._known: dict[int, tuple[Schema, list[Parts]]] = {}  # Holding the schema keeps its id unique.
        self._negations: dict[int, Schema] = {}
        self._open: set[int] = set()
        self._widened: set[int] = set()  # Schemas whose cases hold more than their values.

    def cases(self, schemas: Schemas) -> list[Parts]:
        """The cases whose union is the values that satisfy all of the schemas."""
        cases: list[Parts] = [()]
        for schema in schemas:
            cases = _both(cases, self._cases_of(schema))
        return cases

    def _cases_of(self, schema: Schema | bool) -> list[Parts]:
        if isinstance(schema, bool):
            return [()] if schema else []
        if id(schema) not in self._known:
            if id(schema) in self._open:
                raise DefinitionError(
                    f"At `{self._document.place(schema) or '#'}`: the schema is defined as itself. "
                    "A `$ref` may lead back only through a property or an item."
                )
            if len(self._open) == MAX_DEPTH:
                raise DefinitionError(f"The schema's references and alternatives are nested over {MAX_DEPTH} deep.")
            self._open.add(id(schema))
            self._known[id(schema)] = schema, self._expand(schema)
            self._open.remove(id(schema))
        if id(schema) in self._widened:
            self._widened |= self._open
        return self._known[id(schema)][1]

    def _leave(self, schema: Schema, keyword: str) -> None:
        self._widened |= self._open
        self._report(schema, keyword)

    def _expand(self, schema: Schema) -> list[Parts]:
        keywords = self._document.keywords(schema)
        plain = {key: value for key, value in keywords.items() if key not in {*_LOGIC, "then", "else"}}
        own: list[Parts] = [(plain,)] if plain else [()]
        # Properties are written in the order of the parts, so the parts keep the order of the keywords.
        order = list(keywords)
        last = order.index("properties") if "properties" in order else 0
        before = [keyword for keyword in order[:last] if keyword in ("$ref", "allOf")]
        cases: list[Parts] = [()]
        for keyword in before:
            cases = _both(cases, self._keyword(schema, keyword))
        cases = _both(cases, own)
        for keyword in sorted(keywords.keys() & _LOGIC - set(before), key=order.index):
            cases = _both(cases, self._keyword(schema, keyword))
        return cases

    def _keyword(self, schema: Schema, keyword: str) -> list[Parts]:
        value = schema[keyword]
        match keyword:
            case "$ref":
                return self._cases_of(self._document.target(schema))
            case "allOf":
                return self.cases(value)
            case "anyOf":
                return self._either(value)
            case "oneOf":
                return self._exactly_one(schema, value)
            case "not":
                return self._without(schema, "not", [()], [value])
            case "if":
                otherwise = self._cases_of(schema.get("else", True))
                unmet = self._without(schema, "if", otherwise, [value])
                return self.cases([value, schema.get("then", True)]) + unmet
        cases: list[Parts] = [()]
        for name, then in value.items():
            present = {"type": "object", "required": [name, *(then if isinstance(then, list) else [])]}
            met = self.cases([present, isinstance(then, list) or then])
            if len(cases) * (len(met) + 1) > _MAX_NEGATED_CASES:
                self._leave(schema, keyword)
                break
            cases = _both(cases, [({"properties": {name: False}},), *met])
        return cases

    def _either(self, options: Schemas) -> list[Parts]:
        cases = [parts for option in options for parts in self._cases_of(option)]
        _check_count(len(cases))
        return cases

    def _exactly_one(self, schema: Schema, options: Schemas) -> list[Parts]:
        if len(options) > _MAX_NEGATED_CASES:  # Comparing every pair would take too long.
            self._leave(schema, "oneOf")
            return self._either(options)
        cases = []
        for index, option in enumerate(options):
            rivals = [*options[:index], *options[index + 1 :]]
            cases += self._without(schema, "oneOf", self._cases_of(option), rivals)
        return cases

    def _without(self, schema: Schema, keyword: str, cases: list[Parts], removed: Schemas) -> list[Parts]:
        """The cases less the values of `removed`, as far as that can be said."""
        for source, rival in [(each, parts) for each in removed for parts in self._cases_of(each)]:
            apart = [self._disjoint(parts, rival) for parts in cases]
            if all(apart):
                continue
            failures = [failure for part in rival for failure in self._failures(part)]
            said: list[Parts] = [(failure,) for failure in failures if failure is not None]
            is_exact = len(said) == len(failures) and id(source) not in self._widened
            if not is_exact or len(said) * apart.count(False) > _MAX_NEGATED_CASES:
                self._leave(schema, keyword)
                continue
            cases = [
                kept
                for parts, untouched in zip(cases, apart, strict=True)
                for kept in ([parts] if untouched else _both([parts], said))
            ]
        return cases

    def _failures(self, part: Schema) -> Iterator[Schema | None]:
        """Each way to fail a plain schema; None for one that cannot be said."""
        for keyword, value in part.items():
            if keyword == "type":
                allowed = type_set(value)
                others = [name for name in TYPES if name not in allowed]
                yield None if "integer" in allowed and "number" in others else {"type": others}
            elif keyword in ("const", "enum"):
                yield {EXCEPT: [value] if keyword == "const" else value}
            elif keyword == EXCEPT:
                yield {"enum": value}
            elif keyword == "pattern":
                yield {"type": "string", EXCEPT_PATTERN: [value]}
            elif keyword == "required":
                yield from ({"type": "object", "properties": {name: False}} for name in value)
            elif keyword == "properties":
                for name, child in value.items():
                    yield {"type": "object", "required": [name], "properties": {name: self._negation(child)}}
            elif keyword in _OPPOSITES and not isinstance(value, bool):
                kind, opposite, distance = _OPPOSITES[keyword]
                yield {"type": kind, opposite: value + distance}
            else:
                yield None

    def _negation(self, schema: Schema | bool) -> Schema | bool:
        # Made once, so that the compiler recognises it when a recursive schema leads back to it.
        return not schema if isinstance(schema, bool) else self._negations.setdefault(id(schema), {"not": schema})

    def _disjoint(self, left: Parts, right: Parts, depth: int = 1) -> bool:
        """Whether types, constants or a required property show that no value is in both."""
        both = _case(left + right)
        lists = [[value] for value in both.each("const")] + both.each("enum")
        if not both.types() or (lists and not any(all(v in other for other in lists) for v in lists[0])):
            return True
        if depth == 0 or both.types() != {"object"}:
            return False
        for name in both.joined("required"):
            schemas = [_declared(part, name) for part in both.parts]
            if any(schema is False for schema in schemas):
                return True
            if not any(id(schema) in self._open or self._refers(schema) for schema in schemas) and all(
                self._disjoint(parts, (), depth - 1) for parts in self.cases(schemas)
            ):
                return True
        return False

    def _refers(self, schema: Schema | bool) -> bool:
        """Whether expanding the schema could lead back to one that is being expanded."""
        if isinstance(schema, bool) or id(schema) in self._known:
            return False
        if schema.keys() & _LOGIC == {"$ref"}:
            target = self._document.target(schema)
            return isinstance(target, dict) and bool(target.keys() & _LOGIC)
        return bool(schema.keys() & _LOGIC)


def _declared(part: Schema, name: str) -> Any:
    fallback = True if "patternProperties" in part else part.get("additionalProperties", True)
    return part.get("properties", {}).get(name, fallback)


def _case(parts: Parts) -> Case:
    return Case("", parts, lambda _: None)


def _both(left: list[Parts], right: list[Parts]) -> list[Parts]:
    _check_count(len(left) * len(right))
    merged = (tuple({id(part): part for part in first + second}.values()) for first in left for second in right)
    return [parts for parts in merged if _case(parts).types()]


def _check_count(cases: int) -> None:
    if cases > MAX_CASES:
        raise DefinitionError(f"The schema's alternatives multiply to over {MAX_CASES:,} cases. Simplify them.")
