"""One JSON Schema for a whole reply, in the plain form that servers' converters take."""

from collections.abc import Iterator
from typing import Any

from leadrope.backends.backend import Request
from leadrope.formatters.calls import MAX_CALLS
from leadrope.formatters.families import MESSAGES
from leadrope.grammars.schema.document import Schema, SchemaDocument
from leadrope.grammars.schema.formats import QUOTE
from leadrope.grammars.schema.keywords import subschemas

_PLACES = ("$defs", "definitions", "$id", "$anchor", "$dynamicAnchor")
_CONDITIONS = {"if", "not", "contains", "dependentSchemas", "dependencies", "unevaluatedProperties"}
_COMBINATIONS = {"$ref", "allOf", "anyOf", "oneOf"}


def schema_for(request: Request) -> Schema | None:
    form, shared = request.expects, dict[str, Any]()
    if form.tools is not None:
        calls = [
            _object(name={"const": name}, arguments=_plain(schema, f"tool{n}", shared))
            for n, (name, schema) in enumerate(form.tools.items())
        ]
        assert request.grammar
        least = int(not request.grammar.accepts(MESSAGES.calls.write([])))
        schema = _object(
            tool_calls={"type": "array", "items": {"anyOf": calls}, "minItems": least, "maxItems": MAX_CALLS}
        )
    elif form.schema is not None:
        schema = _plain(form.schema, "answer", shared)
    else:
        return None
    return schema | ({"$defs": shared} if shared else {})


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _plain(schema: Schema, label: str, shared: dict[str, Any]) -> Schema:
    """With what it refers to moved into `shared`, its narrowing merged in, and its objects closed."""
    document = SchemaDocument(schema)  # A copy, which is changed in place.
    root, names = document.root, dict[int, str]()
    assert isinstance(root, dict)
    parts = list(_reachable(document))
    for part in parts:
        if "$ref" in part:
            target = document.target(part)
            name = names.setdefault(id(target), f"{label}_{len(names)}")
            shared[name], part["$ref"] = target, f"#/$defs/{name}"
        if part.get("format") == QUOTE:  # Ours alone, and checked afterwards.
            del part["format"]
    _merge_narrowing(root)
    if not any(map(_is_composed, parts)):
        for part in parts:
            _close(part)
    return root


def _reachable(document: SchemaDocument) -> Iterator[Schema]:
    """Each part that takes effect, once, and without the keywords that only give places to refer to."""
    pending, seen = [document.root], set[int]()
    while pending:
        if isinstance(part := pending.pop(), dict) and id(part) not in seen:
            seen.add(id(part))
            for keyword in _PLACES:
                part.pop(keyword, None)
            pending += [child for _, child in subschemas(part)]
            pending += [document.target(part)] if "$ref" in part else []
            yield part


def _merge_narrowing(root: Schema) -> None:
    """A tool narrows its arguments with a last part of `allOf`, which converters pass over."""
    properties = root.get("properties", {})
    match root.get("allOf"):
        case [*others, {"properties": limits, **more}] if not more and all(
            isinstance(limit, dict) and isinstance(properties.get(name), dict) for name, limit in limits.items()
        ):
            for name, limit in limits.items():
                properties[name].update(limit)
            del root["allOf"]
            root.update({"allOf": others} if others else {})


def _is_composed(part: Schema) -> bool:
    """Whether several parts may describe one object. To close one would then shut out the others' properties."""
    descriptions = len(part.get("allOf", ())) + len(part.keys() & {"properties", *_COMBINATIONS} - {"allOf"})
    return descriptions > 1 or any(part.get(keyword, {}) != {} for keyword in _CONDITIONS)


def _close(part: Schema) -> None:
    if (
        "properties" in part
        and "patternProperties" not in part
        and part.setdefault("additionalProperties", False) is False
    ):
        part["properties"] = {name: one for name, one in part["properties"].items() if not _is_forbidden(one)}


def _is_forbidden(schema: Schema | bool) -> bool:
    return schema.get("not") == {} if isinstance(schema, dict) else not schema
