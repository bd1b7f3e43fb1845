"""What each JSON Schema keyword may hold. Much quicker than validating against the metaschema."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from leadrope.errors import DefinitionError
from leadrope.grammars.regex import parse_pattern

TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")

_HOLD_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
}
_NAME_SCHEMAS = {
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
}


def subschemas(schema: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The schemas directly inside one, each with its relative path."""
    for keyword, value in schema.items():
        if keyword in _HOLD_SCHEMAS and isinstance(value, list):
            yield from ((f"{keyword}/{index}", child) for index, child in enumerate(value))
        elif keyword in _HOLD_SCHEMAS:
            yield keyword, value
        elif keyword in _NAME_SCHEMAS and isinstance(value, dict):
            for name, child in value.items():
                if not (keyword == "dependencies" and _is_names(child)):
                    yield f"{keyword}/{name}", child


def every_schema(schema: Any) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
        for _, child in subschemas(schema):
            yield from every_schema(child)


def check_keyword(keyword: str, value: Any, place: str) -> None:
    try:
        if keyword in ("$dynamicRef", "$recursiveRef"):
            raise DefinitionError(f"`{keyword}` is not supported. Use `$ref`.")
        if keyword in _EXPECTED and not _EXPECTED[keyword][1](value):
            raise DefinitionError(f"`{keyword}` must be {_EXPECTED[keyword][0]}, not {value!r:.60}.")
        if keyword == "pattern" and not parse_pattern(value).exact:
            re.compile(value)
        if keyword == "patternProperties":
            for source in value:
                parse_pattern(source)
                re.compile(source)
    except DefinitionError as error:
        raise DefinitionError(f"At `{place}`: {error}") from None
    except re.error as error:
        raise DefinitionError(f"At `{place}`: pattern `{error.pattern!s}` cannot be checked: {error}.") from None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _is_types(value: Any) -> bool:
    return all(name in TYPES for name in (value if isinstance(value, list) else [value]))


_KINDS: list[tuple[str, str, Callable[[Any], bool]]] = [
    ("type", f"one or more of {', '.join(TYPES)}", _is_types),
    ("$ref $id $anchor pattern format", "a string", lambda value: isinstance(value, str)),
    ("enum allOf anyOf oneOf prefixItems", "a list", lambda value: isinstance(value, list)),
    ("required", "a list of names", _is_names),
    ("uniqueItems", "true or false", lambda value: isinstance(value, bool)),
    ("minimum maximum", "a number", _is_number),
    ("exclusiveMinimum exclusiveMaximum", "a number", lambda value: isinstance(value, int | float)),
    ("multipleOf", "a positive number", lambda value: _is_number(value) and value > 0),
    (
        "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains",
        "a whole number, zero or more",
        lambda value: _is_number(value) and value >= 0 and value == int(value),
    ),
    (
        "properties patternProperties dependentSchemas dependencies",
        "an object",
        lambda value: isinstance(value, dict),
    ),
    (
        "dependentRequired",
        "an object of lists of names",
        lambda value: isinstance(value, dict) and all(map(_is_names, value.values())),
    ),
    (
        "additionalProperties unevaluatedProperties propertyNames additionalItems unevaluatedItems "
        "contains not if then else",
        "a schema",
        lambda value: isinstance(value, dict | bool),
    ),
]
_EXPECTED = {keyword: (wanted, test) for keywords, wanted, test in _KINDS for keyword in keywords.split()}
