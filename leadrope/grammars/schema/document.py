"""A schema as a document: checked once, with its references resolved and a validator for any part of it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from leadrope.errors import DefinitionError
from leadrope.grammars.regex import parse_pattern
from leadrope.grammars.schema.formats import FORMATS, QUOTE
from leadrope.grammars.schema.keywords import check_keyword, every_schema, subschemas
from leadrope.grammars.walker import Walker

if TYPE_CHECKING:
    from referencing._core import Resolver

Schema = dict[str, Any]

MAX_VALUES = 100_000
MAX_DEPTH = 64


class SchemaDocument:
    def __init__(self, schema: Schema | bool) -> None:
        self.root: Schema | bool = as_json(schema)
        draft = _draft(self.root)
        self.has_quotes = False
        self._specification = specification_with(draft.ID_OF(draft.META_SCHEMA))
        self._ref_hides_siblings = draft in (
            jsonschema.Draft4Validator,
            jsonschema.Draft6Validator,
            jsonschema.Draft7Validator,
        )
        self._keywords = {*draft.VALIDATORS, "exclusiveMinimum", "exclusiveMaximum", *_COMPANIONS}
        self._places: dict[int, str] = {}
        self._resolvers: dict[int, Resolver[Any]] = {}
        self._targets: dict[int, Schema | bool] = {}
        self._index()
        # The empty registry keeps jsonschema from fetching references.
        self._validator = jsonschema.validators.extend(draft, _OUR_CHECKS)(self.root, registry=Registry())  # type: ignore[no-untyped-call]

    def keywords(self, schema: Schema) -> Schema:
        """The part of a schema that constrains values under its draft."""
        if id(schema) not in self._places:  # Made by the compiler.
            return schema
        if "$ref" in schema and self._ref_hides_siblings:
            return {"$ref": schema["$ref"]}
        return {key: value for key, value in schema.items() if key in self._keywords}

    def target(self, schema: Schema) -> Schema | bool:
        """What the schema's `$ref` points to."""
        return self._targets[id(schema)]

    def place(self, schema: Schema) -> str | None:
        return self._places.get(id(schema))

    def allows(self, schema: Schema | bool, value: Any) -> bool:
        errors = self._validator.descend(value, schema, resolver=self._resolvers.get(id(schema)))
        return next(errors, None) is None

    def problem(self, value: Any) -> str | None:
        """Why the value is invalid, if it is."""
        error = jsonschema.exceptions.best_match(self._validator.iter_errors(value))
        if error is None:
            return None
        place = ".".join(map(str, error.absolute_path))
        return f"{place}: {error.message}" if place else str(error.message)

    def _index(self) -> None:
        self._check(self.root, "#")
        resolver = Registry().resolver_with_root(self._specification.create_resource(self.root))
        pending = [(self.root, resolver)]
        while pending:
            schema, resolver = pending.pop()
            if isinstance(schema, bool) or id(schema) in self._resolvers:
                continue
            self._resolvers[id(schema)] = resolver
            if (reference := schema.get("$ref")) is not None:
                try:
                    found = resolver.lookup(reference)
                except (Unresolvable, ValueError, TypeError, AttributeError):
                    raise DefinitionError(
                        f"At `{self._places[id(schema)]}`: `$ref` points to `{reference}`, which is not in the "
                        "schema. Other documents are never fetched: copy the definition into `$defs`."
                    ) from None
                self._check(found.contents, reference)
                self._targets[id(schema)] = found.contents
                pending.append((found.contents, found.resolver))
            for _, child in subschemas(schema):
                if isinstance(child, dict):
                    pending.append((child, resolver.in_subresource(self._specification.create_resource(child))))

    def _check(self, schema: Any, place: str) -> None:
        if isinstance(schema, bool) or id(schema) in self._places:
            return
        if not isinstance(schema, dict):
            raise DefinitionError(f"At `{place}`: a schema is an object or a boolean, not {schema!r:.60}.")
        self._places[id(schema)] = place
        self.has_quotes |= schema.get("format") == QUOTE
        schema.pop("$schema", None)  # jsonschema would switch to its stock validator there.
        for keyword, value in schema.items():
            if keyword in self._keywords or keyword in ("$id", "$anchor"):
                check_keyword(keyword, value, place)
        for path, child in subschemas(schema):
            self._check(child, f"{place}/{path}")


# Keywords that jsonschema reads as part of another one.
_COMPANIONS = ("then", "else", "minContains", "maxContains")


def as_json(schema: Any) -> Any:
    """A copy of plain JSON data, which shares nothing with the original or within itself."""
    _check_size(schema)
    try:
        return json.loads(json.dumps(schema, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError) as error:
        raise DefinitionError(f"The schema is not JSON: {error}.") from None


def _draft(schema: Schema | bool) -> Any:
    """The declared draft, else the newest one in which the schema's spellings have a meaning."""
    default: Any = jsonschema.Draft202012Validator
    for mapping in every_schema(schema):
        if any(isinstance(mapping.get(bound), bool) for bound in ("exclusiveMinimum", "exclusiveMaximum")):
            default = jsonschema.Draft4Validator
            break
        if isinstance(mapping.get("items"), list) or "dependencies" in mapping:
            default = jsonschema.Draft7Validator
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema"), str):
        return default
    draft = jsonschema.validators.validator_for(schema, default)
    if draft is jsonschema.Draft3Validator:
        raise DefinitionError("JSON Schema draft 3 is not supported. Use draft 4 or later.")
    return draft


def _check_size(schema: Any) -> None:
    """Refuse a schema past the limits, before anything recurses into it."""
    level, count = [schema], 0
    for _ in range(MAX_DEPTH):
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += value.values()
            elif isinstance(value, list | tuple):
                below += value
            if count + len(below) > MAX_VALUES:
                raise DefinitionError(f"The schema holds over {MAX_VALUES:,} values. Split it up.")
        if not below:
            return
        level, count = below, count + len(below)
    raise DefinitionError(f"The schema is nested over {MAX_DEPTH} deep. Name its inner parts in `$defs`.")


def matches(source: str, text: str) -> bool:
    """Whether the pattern is found in the text, read as the grammar reads it wherever that is exact."""
    pattern = parse_pattern(source)
    if not pattern.exact:
        return re.search(source, text, re.UNICODE if re.match(r"\(\?[is]*u", source) else re.ASCII) is not None
    return all(Walker(node).accepts(text) for node in pattern.keep) and not any(
        Walker(node).accepts(text) for node in pattern.drop
    )


def _check_pattern(_validator: Any, source: str, value: Any, _schema: Schema) -> Iterator[Exception]:
    if isinstance(value, str) and not matches(source, value):
        yield jsonschema.ValidationError(f"{value!r} does not match {source!r}")


def _check_format(_validator: Any, name: str, value: Any, _schema: Schema) -> Iterator[Exception]:
    if isinstance(value, str) and name in FORMATS and not re.fullmatch(FORMATS[name], value):
        yield jsonschema.ValidationError(f"{value!r} is not a valid {name}")


def _check_multiple(_validator: Any, step: float, value: Any, _schema: Schema) -> Iterator[Exception]:
    # In decimal, so that 19.99 is a multiple of 0.01.
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield jsonschema.ValidationError(f"{value!r} is not a multiple of {step!r}")


_OUR_CHECKS = {"pattern": _check_pattern, "format": _check_format, "multipleOf": _check_multiple}
