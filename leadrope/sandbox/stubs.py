"""A tool's definition, as a model reads it in Python."""

import builtins
import json
import keyword
import re
from collections.abc import Iterator
from typing import Any

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "dict", "null": "None"}
_SHOWN_BY_THE_TYPE = {"type", "enum", "items", "properties", "required", "anyOf", "$ref", "default", "description"}
_UNSHOWN = _SHOWN_BY_THE_TYPE | {"title", "additionalProperties", "optional"}
_MAX_DEPTH = 4


def stub(definition: dict[str, Any], name: str | None = None) -> str:
    function = definition["function"]
    schema, text = function["parameters"], [function["description"]]
    listed = []
    for key, own in schema.get("properties", {}).items():
        default = repr(_dict(own)["default"]) if "default" in _dict(own) else "..."
        listed.append(f"{key}: {_type(own, schema)}{'' if key in schema.get('required', ()) else f' = {default}'}")
        text += _notes(key, own, schema)
    docstring = "\n    ".join(filter(None, text))
    return f'def {name or identifier(function["name"])}({", ".join(listed)}):\n    """{docstring}"""'


def identifier(name: str) -> str:
    """A tool named `sum` is `sum_`, since the interpreter would call its own."""
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return name if is_name(name) and not hasattr(builtins, name) else f"{name}_"


def is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _type(given: Any, root: dict[str, Any], depth: int = 0) -> str:
    schema = _resolved(given, root) if depth < _MAX_DEPTH else {}
    if "enum" in schema:
        return f"Literal{json.dumps(schema['enum'], ensure_ascii=False)}"
    if "anyOf" in schema or isinstance(schema.get("type"), list):
        options = schema.get("anyOf") or [schema | {"type": one} for one in schema["type"]]
        return " | ".join(_type(option, root, depth + 1) for option in options)
    if schema.get("properties"):
        members = (f'"{key}": {_type(one, root, depth + 1)}' for key, one in schema["properties"].items())
        return f"{{{', '.join(members)}}}"
    if schema.get("type") == "array":
        return f"list[{_type(schema['items'], root, depth + 1)}]" if "items" in schema else "list"
    return _TYPES.get(str(schema.get("type")), "Any")


def _notes(path: str, given: Any, root: dict[str, Any], depth: int = 0) -> Iterator[str]:
    """Its description, and what a type cannot say, such as a format or a bound. Then those of its parts."""
    if depth == _MAX_DEPTH or not (schema := _resolved(given, root)):
        return
    rules = ", ".join(f"{key} {value}" for key, value in schema.items() if key not in _UNSHOWN)
    if note := " ".join(filter(None, [schema.get("description"), rules and f"({rules})"])):
        yield f"{path}: {note}"
    for part in (schema.get("items"), *schema.get("anyOf", ())):
        yield from _notes(path, part, root, depth + 1)
    for key, member in schema.get("properties", {}).items():
        yield from _notes(f"{path}.{key}", member, root, depth + 1)


def _resolved(given: Any, root: dict[str, Any]) -> dict[str, Any]:
    schema = _dict(given)
    named = {**root.get("definitions", {}), **root.get("$defs", {})}
    return _dict(named.get(str(schema.get("$ref")).rpartition("/")[2])) | schema


def _dict(schema: Any) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {}
