"""Stands in for a grammar where none can run: finds the wanted output in a reply, or says what is wrong with it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from leadrope.backends.backend import Request
from leadrope.backends.remote.schemas import schema_for
from leadrope.formatters.families import MESSAGES
from leadrope.formatters.template import to_json
from leadrope.grammars import Grammar
from leadrope.grammars.schema.document import Schema, SchemaDocument
from leadrope.messages import ToolCall
from leadrope.shapes import Invalid

_MAX_STARTS, _MAX_SHOWN_GRAMMAR = 50, 600
_BLOCK = re.compile(r"```\w*\n(.*?)\n```", re.DOTALL)
_LAYOUT = re.compile(r'(?P<string>"(?:[^"\\]|\\.)*+"?)|(?=[,:\s])(?P<mark>[,:]?)\s*')
_START = re.compile(r"(?<![:,\[] )(?<![\[:,])[{\[]|(?<=\w: )[{\[]")
_LEAD_IN = re.compile(r'\A\s*+(?:[^"{\[]*(?=[{\[])|```\w*\n)?')
_CALLED = re.compile(r'"name"\s*:\s*"([^"]*)"\s*,\s*"(?:arguments|parameters)"')


def extract_valid(reply: str, request: Request) -> str:
    """The part of the reply that the grammar asks for. Raises `Invalid`."""
    reply, grammar, tools = reply.strip(), request.grammar, request.expects.tools
    assert grammar
    if (schema := schema_for(request)) is None:
        return _text(reply, grammar)
    if tools is not None and reply and not _tries_to_call(reply, tools) and grammar.accepts("Prose"):
        return reply
    document, problems, valid = SchemaDocument(schema), [], {}
    for value, text in _values(reply):
        if problem := _call_problem(value, tools) or document.problem(value):
            problems.append(problem)
        elif tools:
            calls = [ToolCall(call["name"], call["arguments"]) for call in value["tool_calls"]]
            valid[to_json(value)] = MESSAGES.calls.write(calls)
        else:
            valid[to_json(value)] = text  # As written, since a float would round a `Decimal`.
    if len(valid) > 1:
        raise Invalid("it holds several JSON values, and must hold one")
    if not valid:
        raise Invalid(problems[0] if problems else "it is not JSON")
    return valid.popitem()[1]


def extract_partial(reply: str, request: Request) -> str:
    """The beginning of a reply, spaced as the grammar has it. Of calls, only the whole and valid ones are left."""
    form, syntax = request.expects, MESSAGES.calls
    if form.schema is None and (form.tools is None or not reply.lstrip().startswith(("{", "`"))):
        return reply
    begun = _LEAD_IN.sub("", reply)
    spaced = _LAYOUT.sub(lambda found: found["string"] or found["mark"] + " " * bool(found["mark"]), begun)
    if form.tools is None:
        return spaced
    try:
        return extract_valid(syntax.write(syntax.parse(spaced).calls), request).removesuffix(syntax.closing)
    except Invalid:
        return syntax.marker


def _tries_to_call(reply: str, tools: Mapping[str, Schema]) -> bool:
    """In our form or in the model's own, which is no answer for the user."""
    return '"tool_calls"' in reply or any(name in tools for name in _CALLED.findall(reply))


def _text(reply: str, grammar: Grammar) -> str:
    block, first_line = _BLOCK.search(reply), reply.partition("\n")[0]
    candidates = [*([block[0], block[1]] if block else []), reply, reply.strip("`'\"*. "), f"{first_line}\n"]
    if (text := next(filter(grammar.accepts, candidates), None)) is None:
        rules = grammar.gbnf if len(grammar.gbnf) <= _MAX_SHOWN_GRAMMAR else ""
        raise Invalid(f"it must match this grammar:\n{rules}" if rules else "it is not in the form that was asked for")
    return text


def _values(reply: str) -> Iterator[tuple[Any, str]]:
    """The JSON in a reply, with its text: all of it, a fenced block, or an object or list among words."""
    decoder, end = json.JSONDecoder(parse_float=_finite, parse_constant=_finite), 0
    if block := _BLOCK.search(reply):
        reply = block[1].strip()
    for start in [0, *(found.start() for found in islice(_START.finditer(reply), _MAX_STARTS))]:
        try:
            if start >= end:
                value, end = decoder.raw_decode(reply, start)
                if isinstance(value, dict | list) or end == len(reply):
                    yield value, reply[start:end]
        except (ValueError, RecursionError):
            if reply[start : start + 2] in ('{"', "[{", "{\n", "[\n"):  # Its parts are not what was meant.
                return


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _call_problem(value: Any, tools: Mapping[str, Schema] | None) -> str | None:
    """More to the point than a failure of `anyOf`."""
    if not (tools and isinstance(value, dict) and isinstance(calls := value.get("tool_calls"), list)):
        return None
    for call in calls:
        if not isinstance(call, dict) or str(call.get("name")) not in tools:
            return f"the tools that may be called now are: {', '.join(tools)}"
        if problem := SchemaDocument(tools[call["name"]]).problem(call.get("arguments")):
            return f"the arguments of {call['name']}: {problem}"
    return None
