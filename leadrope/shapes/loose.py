"""Schemas as people write them for tools, brought to standard JSON Schema."""

from typing import Any

from leadrope.grammars.schema.document import Schema, as_json
from leadrope.grammars.schema.keywords import subschemas

_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
    "dict": "object",
    "list": "array",
    "tuple": "array",
    "none": "null",
}


def standardise(schema: Schema) -> Schema:
    """A copy with Python's type names, OpenAPI's `nullable` and `required: true` said the standard way."""
    copy: Schema = as_json(schema)
    if isinstance(copy.get("required"), bool):  # Said of the whole value, it means nothing.
        del copy["required"]
    _rewrite(copy)
    return copy


def _rewrite(schema: Any) -> None:
    if not isinstance(schema, dict):
        return
    declared = schema.get("type")
    if isinstance(declared, str | list):
        names = [str(name).lower() for name in ([declared] if isinstance(declared, str) else declared)]
        names = [_TYPES.get(name, name) for name in names]
        if schema.pop("nullable", False) is True and "null" not in names:
            names.append("null")
        schema["type"] = names[0] if len(names) == 1 else names
        if "any" in names:
            del schema["type"]
        _mend_enum(schema)
    properties = schema.get("properties")
    for name, child in properties.items() if isinstance(properties, dict) else ():
        if isinstance(child, dict) and isinstance(child.get("required"), bool) and child.pop("required"):
            schema["required"] = [*schema.get("required", ()), name]
    for _, child in subschemas(schema):
        _rewrite(child)


def _mend_enum(schema: Schema) -> None:
    """An array whose `enum` lists no array means the choices for its items."""
    choices, items = schema.get("enum"), schema.get("items", {})
    misplaced = isinstance(choices, list) and not any(isinstance(choice, list) for choice in choices)
    if schema.get("type") == "array" and misplaced and isinstance(items, dict):
        schema["items"] = {**items, "enum": schema.pop("enum")}
