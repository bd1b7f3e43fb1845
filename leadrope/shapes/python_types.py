"""Python types to JSON Schema, through pydantic, in the form that a small model reads best."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic._internal import _generate_schema
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import SchemaError, core_schema

from leadrope.errors import DefinitionError
from leadrope.grammars.regex import python_source
from leadrope.grammars.schema.document import Schema
from leadrope.grammars.schema.keywords import every_schema, subschemas

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_lock = threading.RLock()


def describe(annotation: Any) -> tuple[TypeAdapter[Any], Schema]:
    """The validator and the schema of a type."""
    try:
        with _any_typed_dict():
            adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        schema = adapter.json_schema(schema_generator=_Generator)
    except (PydanticUserError, SchemaError, NameError, ImportError) as error:
        reason = " ".join(str(error).partition("\n\n")[0].partition(". Set `arbitrary")[0].split())
        raise DefinitionError(
            f"The type cannot be written as JSON ({reason}). Use a built-in type, a dataclass or a pydantic model."
        ) from None
    return adapter, _tidy(schema)


class _Generator(GenerateJsonSchema):
    """Says what pydantic will accept where its own schema says more, or less."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        result = super().str_schema(schema)
        return result | {"pattern": python_source(schema["pattern"])} if "pattern" in schema else result

    def datetime_schema(self, schema: core_schema.DatetimeSchema) -> JsonSchemaValue:
        formats: dict[Any, str] = {None: "iso-date-time", "naive": "date-time-local"}
        return {"type": "string", "format": formats.get(schema.get("tz_constraint"), "date-time")}

    def time_schema(self, schema: core_schema.TimeSchema) -> JsonSchemaValue:
        return {"type": "string", "format": "iso-time"}

    def url_schema(self, schema: core_schema.UrlSchema) -> JsonSchemaValue:
        is_web = {"http", "https"} <= set(schema.get("allowed_schemes") or ())
        return {"type": "string", "format": "http-url" if is_web else "uri"}

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> JsonSchemaValue:
        given: dict[str, Any] = dict(schema)
        if (places := given.get("decimal_places")) is not None:
            given.setdefault("multiple_of", f"1e-{places}")
        if (digits := given.get("max_digits")) is not None:
            limit = 10 ** (digits - (places or 0))
            given = {"gt": -limit, "lt": limit} | given
        keywords = _BOUNDS | {"multiple_of": "multipleOf"}
        return {"type": "number"} | {keywords[key]: float(given[key]) for key in keywords if key in given}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        result = super().dict_schema(schema)
        if "patternProperties" in result:
            result["additionalProperties"] = False
        if schema.get("keys_schema", {"type": "any"})["type"] == "int":
            result["propertyNames"] = {"pattern": "^(0|-?[1-9][0-9]{0,17})$"}
        return result


def _tidy(root: Schema) -> Schema:
    """Drop what tells a model nothing, and write small definitions where they are used."""
    definitions = root.pop("$defs", {})
    kept: Schema = {}

    def visit(schema: Any) -> None:
        if not isinstance(schema, dict):
            return
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if uses[name] == 1 or "enum" in definitions[name]:
                del schema["$ref"]
                schema.update(definitions[name] | schema)
                visit(schema)  # The definition may itself be a reference.
                return
            if name not in kept:
                kept[name] = definitions[name]
                visit(kept[name])
        for keyword in ("title", "discriminator"):
            schema.pop(keyword, None)
        if "oneOf" in schema:  # pydantic writes it only for tagged unions, whose tags keep the options apart.
            schema["anyOf"] = schema.pop("oneOf")
        if "default" in schema and not _is_worth_showing(schema["default"]):
            del schema["default"]
        for keyword in ("description", "default", "properties", "required"):  # The type reads best first.
            if keyword in schema:
                schema[keyword] = schema.pop(keyword)
        for _, child in subschemas(schema):
            visit(child)

    references = [s["$ref"].rpartition("/")[2] for s in every_schema(root | {"$defs": definitions}) if "$ref" in s]
    uses = {name: references.count(name) for name in definitions}
    visit(root)
    return root | {"$defs": kept} if kept else root


def _is_worth_showing(default: Any) -> bool:
    try:
        return json.dumps(default, allow_nan=False) != "null"
    except ValueError:  # JSON has no infinity.
        return False


@contextmanager
def _any_typed_dict() -> Iterator[None]:
    """Before Python 3.12, pydantic refuses `typing.TypedDict` only because it cannot inherit a config."""
    with _lock:
        _generate_schema._SUPPORTS_TYPEDDICT = True
        try:
            yield
        finally:
            _generate_schema._SUPPORTS_TYPEDDICT = sys.version_info >= (3, 12)
