"""Stands in for a grammar where none can run: finds the wanted output in a reply, or says what is wrong with it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from leadrope.engine.backend import Request
from leadrope.formatters.calls import MAX_CALLS
from leadrope.formatters.families import MESSAGES
from leadrope.formatters.template import to_json
from leadrope.grammars import Grammar
from leadrope.grammars.schema.document import Document, Schema
from leadrope.shapes import Invalid

_MAX_STARTS, _MAX_SHOWN_GRAMMAR = 50, 600
_THOUGHT = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_BLOCK = re.compile(r"```\w*\n(.*?)\n```", re.DOTALL)
_LAYOUT = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+"?)|(?=[,:\s])(?P<mark>[,:]?)\s*')
_SUBSCHEMAS = ("items", "prefixItems", "anyOf", "oneOf", "additionalProperties")


def schema_for(request: Request) -> Schema | None:
    """One schema for the whole reply, in the plain form that servers' converters take."""
    form, shared = request.form, dict[str, Any]()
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


def conformed(reply: str, request: Request) -> str:
    """The reply as the grammar would have had it written. Raises `Invalid`."""
    reply, grammar, tools = _THOUGHT.sub("", reply).strip(), request.grammar, request.form.tools
    assert grammar
    if (schema := schema_for(request)) is None:
        return _text(reply, grammar)
    if tools is not None and '"tool_calls"' not in reply and reply and grammar.accepts("Prose"):
        return reply
    document, problems = Document(schema), []
    for value in _values(reply):
        if not (problem := _call_problem(value, tools) or document.problem(value)):
            calls = [{"name": c["name"], "arguments": c["arguments"]} for c in value["tool_calls"]] if tools else None
            return to_json(value if calls is None else {"tool_calls": calls})
        problems.append(problem)
    raise Invalid(problems[0] if problems else "it is not JSON")


def unfinished(reply: str, request: Request) -> str:
    """The beginning of a reply, spaced as the grammar has it. Of calls, only the whole and valid ones are left."""
    form, syntax = request.form, MESSAGES.calls
    if form.schema is None and (form.tools is None or not reply.lstrip().startswith(("{", "`"))):
        return reply
    spaced = _LAYOUT.sub(lambda found: found["string"] or found["mark"] + " " * bool(found["mark"]), reply)
    if form.tools is None:
        return spaced
    try:
        return conformed(syntax.write(syntax.parse(spaced).calls), request).removesuffix(syntax.closing)
    except Invalid:
        return syntax.marker


def _text(reply: str, grammar: Grammar) -> str:
    block, first_line = _BLOCK.search(reply), reply.partition("\n")[0]
    candidates = [*([block[0], block[1]] if block else []), reply, reply.strip("`'\"*. "), f"{first_line}\n"]
    if (text := next(filter(grammar.accepts, candidates), None)) is None:
        rules = grammar.gbnf if len(grammar.gbnf) <= _MAX_SHOWN_GRAMMAR else ""
        raise Invalid(f"it must match this grammar:\n{rules}" if rules else "it is not in the form that was asked for")
    return text


def _values(reply: str) -> Iterator[Any]:
    """The JSON in a reply: all of it, a fenced block, or an object or list among words."""

    def refuse(constant: str) -> None:
        raise ValueError(constant)

    decoder, end = json.JSONDecoder(parse_constant=refuse), 0
    if block := _BLOCK.search(reply):
        reply = block[1].strip()
    for start in [0, *(found.start() for found in re.finditer(r"(?<![:,\[] )(?<![\[:,])[{\[]|(?<=\w: )[{\[]", reply))][
        :_MAX_STARTS
    ]:
        try:
            if start >= end:
                value, end = decoder.raw_decode(reply, start)
                if isinstance(value, dict | list) or end == len(reply):
                    yield value
        except (ValueError, RecursionError):
            if reply[start : start + 2] in ('{"', "[{", "{\n", "[\n"):  # Its parts are not what was meant.
                return


def _call_problem(value: Any, tools: Mapping[str, Schema] | None) -> str | None:
    """More to the point than a failure of `anyOf`."""
    calls = value.get("tool_calls") if tools and isinstance(value, dict) else None
    for call in calls if tools and isinstance(calls, list) else ():
        assert tools
        if not isinstance(call, dict) or str(call.get("name")) not in tools:
            return f"the tools that may be called now are: {', '.join(tools)}"
        if problem := Document(tools[call["name"]]).problem(call.get("arguments")):
            return f"the arguments of {call['name']}: {problem}"
    return None


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _plain(root: Schema, label: str, shared: dict[str, Any]) -> Schema:
    """With its objects closed, its narrowing merged in, and what it refers to moved into `shared`."""

    def target(reference: str) -> str:
        if (name := re.sub(r"\W+", "_", label + reference)) not in shared:
            shared[name], found = {}, root
            for part in reference.split("/")[1:]:
                found = found[int(part) if isinstance(found, list) else part.replace("~1", "/").replace("~0", "~")]
            shared[name] = walk(found)
        return f"#/$defs/{name}"

    def walk(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return [walk(one) for one in schema] if isinstance(schema, list) else schema
        plain = {key: value for key, value in schema.items() if key not in ("$defs", "definitions", "$schema", "$id")}
        plain |= {key: walk(plain[key]) for key in _SUBSCHEMAS if key in plain}
        if "$ref" in plain:
            plain["$ref"] = target(plain["$ref"])
        if plain.get("format") == "quote":  # Ours alone, and checked afterwards.
            del plain["format"]
        parts, properties = plain.pop("allOf", []), dict(plain.get("properties", {}))
        if parts and parts[-1].keys() == {"properties"} and parts[-1]["properties"].keys() <= properties.keys():
            *parts, limits = parts
            properties |= {name: properties[name] | limit for name, limit in limits["properties"].items()}
        if "properties" in plain:
            plain["properties"] = {
                name: walk(one) for name, one in properties.items() if one is True or one.get("not") != {}
            }
            if not parts and not plain.keys() & {"$ref", "anyOf", "oneOf", "patternProperties"}:
                plain.setdefault("additionalProperties", False)
        return plain | ({"allOf": [_opened(walk(part), part) for part in parts]} if parts else {})

    return dict(walk(root))


def _opened(walked: Any, given: Any) -> Any:
    """A part of an `allOf` must let the other parts' properties through."""
    was_closed_here = isinstance(given, dict) and "additionalProperties" not in given
    return {key: value for key, value in walked.items() if key != "additionalProperties"} if was_closed_here else walked
