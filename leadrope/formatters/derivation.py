"""Reads how a family writes calls from its chat template, by rendering a few and comparing the texts."""

import re
from dataclasses import replace
from typing import Any

from leadrope.errors import FormatError
from leadrope.formatters.arguments import JsonArguments, TaggedArguments
from leadrope.formatters.calls import CallSyntax
from leadrope.formatters.template import ChatTemplate
from leadrope.messages import ToolCall
from leadrope.text.prefixes import common_length

_NAME, _OTHER, _KEY, _NEXT, _TEXT, _NUMBER = "probe_one", "probe_two", "key_a", "key_b", "PROBE", 73519
# A tag may be one token, so texts are compared tag by tag.
_UNIT = re.compile(r"<[^<>\s]+>|\[/?[A-Z_]+\]|.", re.DOTALL)
_MARKER = re.compile(r"(?:.*</think>)?\s*(<[^<>\s]+>?|\[[A-Z_]+\])(.*)", re.DOTALL)


def call_syntax_of(template: ChatTemplate) -> CallSyntax | None:
    """None if the template shows no calls, or if what was read from it does not write them as it does."""
    try:
        syntax = _derive(template)
        calls = [ToolCall(_NAME, {_KEY: _TEXT, _NEXT: _NUMBER}), ToolCall(_OTHER, {})][: 2 if syntax.separator else 1]
        is_faithful = syntax.write(calls).replace('"', "'") in _turn(template, *calls).replace('"', "'")
        return syntax if is_faithful and list(syntax.parse(syntax.write(calls)).calls) == calls else None
    except (FormatError, ValueError):
        return None


def _derive(template: ChatTemplate) -> CallSyntax:
    before_prose, after_prose = _turn(template, prose=_TEXT).split(_TEXT)
    head, tail = _turn(template, ToolCall(_NAME, {})).split(_NAME)
    if not (start := _MARKER.fullmatch(head.removeprefix(_shared(head, before_prose)))):
        raise ValueError("a call begins with no tag")
    before_arguments, arguments, tail = _arguments(template, tail)
    closing = _without_end_of_turn(tail, after_prose)
    syntax = CallSyntax(start[1], "", before_arguments, closing, start[2], separator=None, arguments=arguments)
    try:
        _, between, _ = re.split(f"{_NAME}|{_OTHER}", _turn(template, ToolCall(_NAME, {}), ToolCall(_OTHER, {})))
    except (FormatError, ValueError):
        return syntax
    between = between.removeprefix(before_arguments + arguments.write({}))
    after = _shared(between, closing)
    return replace(
        syntax, after_arguments=after, separator=between.removeprefix(after), closing=closing.removeprefix(after)
    )


def _arguments(template: ChatTemplate, tail: str) -> tuple[str, JsonArguments, str]:
    """Given what follows the name of a call without any: what stands before them, their syntax, and what follows."""

    def around(**arguments: Any) -> list[str]:
        text = _turn(template, ToolCall(_NAME, arguments)).partition(_NAME)[2]
        return re.split(f"{_KEY}|{_NEXT}|{_TEXT}|{_NUMBER}", text)

    lead, before_text, text_tail = around(key_a=_TEXT)
    if lead.endswith('{"') and before_text == '": "':
        return lead[:-2], JsonArguments(), tail.removeprefix(f"{lead[:-2]}{{}}")
    before = _shared(lead, tail)
    before_key, tail = lead.removeprefix(before), tail.removeprefix(before)
    _, before_value, gap, _, value_tail = around(key_a=_NUMBER, key_b=_NUMBER)
    after_text, after_value = text_tail.removesuffix(tail), value_tail.removesuffix(tail)
    if not after_text.strip():
        raise ValueError("a string has no end")
    syntax = TaggedArguments(
        before_key,
        None if after_text in ('"', "'") else before_text,
        after_text,
        before_value,
        after_value,
        gap.removeprefix(after_value).removesuffix(before_key),
        "True" if "True" in around(key_a=True)[1] else "true",
    )
    return before, syntax, tail


def _without_end_of_turn(tail: str, after_prose: str) -> str:
    """A turn of calls ends as one of prose does, or else with a tag of its own at which the model stops."""
    units, others = (_UNIT.findall(text.rstrip()) for text in (tail, after_prose))
    shared = common_length(units[::-1], others[::-1])
    return "".join(units[: len(units) - (shared or bool(others))]).rstrip()


def _turn(template: ChatTemplate, *calls: ToolCall, prose: str = "") -> str:
    """A conversation up to the end of an assistant's turn."""
    functions = ({"name": call.name, "arguments": call.arguments} for call in calls)
    listed = [{"id": f"c{n:08}", "type": "function", "function": one} for n, one in enumerate(functions)]
    turn = {"role": "assistant", "content": prose} | ({"tool_calls": listed} if calls else {})
    return template.render([{"role": "user", "content": "Go."}, turn], add_generation_prompt=False)


def _shared(one: str, other: str) -> str:
    units = _UNIT.findall(one)
    return "".join(units[: common_length(units, _UNIT.findall(other))])
