"""What to collect: the fields of a record, from a list of names, a JSON Schema or a Python type."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from leadrope.errors import DefinitionError
from leadrope.grammars.schema.document import Schema, SchemaDocument
from leadrope.shapes.loose import standardise
from leadrope.shapes.python_types import describe
from leadrope.text import words

MAX_FIELDS = 200

Kind = Literal["text", "url", "number", "integer", "date", "datetime", "choice", "summary"]

_TYPES: dict[str, Schema] = {
    **{name: {"type": name} for name in ("str", "string", "int", "integer", "float", "number", "bool", "boolean")},
    "text": {"type": "string"},
    "date": {"type": "string", "format": "date"},
    "datetime": {"type": "string", "format": "date-time"},
    "url": {"type": "string", "format": "uri"},
    "summary": {"type": "string", "format": "summary"},
    "list": {"type": "array", "items": {"type": "string"}},
}
_FORMATS: dict[str, Kind] = {
    "date": "date",
    "summary": "summary",
    **dict.fromkeys(("date-time", "iso-date-time", "date-time-local"), "datetime"),
    **dict.fromkeys(("uri", "url", "http-url", "uri-reference"), "url"),
}
_LIMITS = ("pattern", "format", "minLength", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf")
_ENTRY = re.compile(r"(?P<name>[^:()]+?)\s*(?::\s*(?P<type>[^:()]*?))?\s*(?:\((?P<description>[^()]*)\))?")


@dataclass(frozen=True, eq=False)
class Field:
    path: tuple[str, ...]
    """More than one name for a field of a nested object."""
    kind: Kind = "text"
    description: str = ""
    options: tuple[Any, ...] = ()
    max_length: int | None = None
    is_list: bool = False
    members: tuple["Field", ...] = ()
    """The fields of each record, if it is a list of records."""
    allows: Callable[[Any], bool] = field(default=lambda _: True, repr=False)
    limits: str = ""
    """Its pattern and bounds, for a message."""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def words(self) -> str:
        return words.of_name(" ".join(self.path[-2:])) or self.name

    @property
    def is_boolean(self) -> bool:
        return bool(self.options) and all(isinstance(option, bool) for option in self.options)

    @property
    def outline(self) -> list[Any]:
        """What decides its values. Two schemas with the same outlines are the same schema."""
        members = [member.outline for member in self.members]
        return [self.name, self.kind, self.description, list(self.options), self.max_length, self.is_list, members]

    @classmethod
    def from_outline(cls, outline: list[Any]) -> "Field":
        """Without its pattern and bounds, which an outline lacks."""
        name, kind, description, options, max_length, is_list, members = outline
        inner = tuple(map(cls.from_outline, members))
        return cls(tuple(name.split(".")), kind, description, tuple(options), max_length, is_list, inner)


@dataclass(frozen=True)
class Form:
    """The fields of a record, and whether a page has many."""

    fields: tuple[Field, ...]
    many: bool
    schema: Schema
    """Of one record."""
    details: bool = False
    """Whether each of many has a page of its own, which is read too."""


def form_of(given: Any, *, many: bool = False, details: bool = False) -> Form:
    if isinstance(given, str) and given.lower().endswith(".json"):
        raise DefinitionError(f"`{given}` is a file, not names of fields. Pass it with `--schema`, or what it holds.")
    if isinstance(given, str):
        given = _from_names(given)
    if isinstance(given, list | tuple | bool) or given is None:
        raise DefinitionError(
            f"A schema is a JSON object, a class, or names such as 'title, price:float': {given!r:.60}."
        )
    document = SchemaDocument(standardise(given) if isinstance(given, dict) else describe(given)[1])
    record = _resolved(document, document.root)
    if "items" in record:
        record, many = _resolved(document, record["items"]), True
    if not record.get("properties"):
        raise DefinitionError(
            'The schema names no fields. Give an object with "properties", such as '
            '{"type": "object", "properties": {"price": {"type": "number"}}}.'
        )
    assert isinstance(document.root, dict)
    fields = tuple(_Flattener(document).fields(record, ()))
    if nested := [one.name for one in fields if one.members and (many or any(inner.members for inner in one.members))]:
        raise DefinitionError(f"`{nested[0]}` makes a list of records within a list of records. Collect one level.")
    if details and not many:
        raise DefinitionError("`details` reads the page of each item of a listing, so it needs `many`.")
    return Form(fields, many, document.root, details)


def _from_names(text: str) -> Schema:
    """From `title, price:float (with tax), size:S|M|L`."""
    properties: Schema = {}
    for entry in filter(None, map(str.strip, re.split(r"[,;\n](?![^()]*\))", text))):
        if not (found := _ENTRY.fullmatch(entry)):
            raise DefinitionError(
                f"Cannot read the field `{entry}`. Write `name`, `name:type` or `name:type (meaning)`."
            )
        name, kind = found["name"], found["type"] or "str"
        if name.casefold() in map(str.casefold, properties):
            raise DefinitionError(f"The field `{name}` is named twice.")
        if "|" not in kind and kind.lower() not in _TYPES:
            raise DefinitionError(
                f"The field `{name}` has the type `{kind}`. The types are str, int, float, bool, date, datetime, url, "
                "list, summary, and choices such as `new|used`."
            )
        schema = _TYPES.get(kind.lower()) or {"enum": [choice.strip() for choice in kind.split("|") if choice.strip()]}
        properties[name] = schema | ({"description": found["description"]} if found["description"] else {})
    return {"type": "object", "properties": properties}


class _Flattener:
    def __init__(self, document: SchemaDocument) -> None:
        self._document = document
        self._count = 0

    def fields(self, record: Schema, path: tuple[str, ...]) -> list[Field]:
        return [found for name, child in record["properties"].items() for found in self._field(child, (*path, name))]

    def _field(self, written: Any, path: tuple[str, ...]) -> list[Field]:
        self._count += 1
        if self._count > MAX_FIELDS:
            raise DefinitionError(f"The schema has over {MAX_FIELDS} fields, or holds itself. Collect fewer at once.")
        schema = outer = _resolved(self._document, written)
        if is_list := "array" in _types(outer) or "items" in outer:
            schema = _resolved(self._document, written := outer.get("items", True))
        description = str(outer.get("description") or schema.get("description") or "")
        if schema.get("properties") and is_list:
            return [Field(path, description=description, members=tuple(self.fields(schema, ())))]
        if schema.get("properties"):
            return self.fields(schema, path)
        if {"object", "array"} & _types(schema):
            raise DefinitionError(f'The field `{".".join(path)}` does not say what it holds. Give it "properties".')
        options = schema.get("enum", [schema["const"]] if "const" in schema else [])
        options = [True, False] if _types(schema) == {"boolean"} else [one for one in options if one is not None]
        kind = "choice" if options else _kind(schema)
        # A page's date has a time zone only if the page gives one, and its addresses need not be ASCII.
        allows = (lambda _: True) if kind in ("datetime", "url") else partial(self._document.allows, written)
        limits = ", ".join(f"{key}: {schema[key]}" for key in _LIMITS if key in schema)
        return [Field(path, kind, description, tuple(options), schema.get("maxLength"), is_list, (), allows, limits)]


def _resolved(document: SchemaDocument, schema: Any, depth: int = 0) -> Schema:
    """The schema with its references followed, and of alternatives the first that is not null."""
    if not isinstance(schema, dict):
        return {}
    if depth > 16:
        raise DefinitionError("The schema's `$ref`s lead in a circle.")
    parts = [document.target(schema)] if "$ref" in schema else []
    options = [_resolved(document, one, depth + 1) for one in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    merged: Schema = next((option for option in options if option.get("type") != "null"), {})
    if options and all("const" in option or option.get("type") == "null" for option in options):
        merged = {"enum": [option.get("const") for option in options]}
    for part in [*(_resolved(document, one, depth + 1) for one in (*parts, *schema.get("allOf", ()))), schema]:
        properties = merged.get("properties", {}) | part.get("properties", {})
        merged = merged | part | ({"properties": properties} if properties else {})
    return merged


def _types(schema: Schema) -> set[str]:
    declared = schema.get("type", [])
    return ({declared} if isinstance(declared, str) else set(declared)) - {"null"}


def _kind(schema: Schema) -> Kind:
    if "number" in (types := _types(schema)):
        return "number"
    return "integer" if "integer" in types else _FORMATS.get(schema.get("format", ""), "text")
