"""Turns a conversation into one model's prompt."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

from leadrope.errors import FormatError, UsageError
from leadrope.formatters.families import FAMILIES, Family, Thinking, detect
from leadrope.formatters.markup import Markers, Prompt
from leadrope.formatters.template import ChatTemplate, to_json
from leadrope.messages import Message, ToolCall

Turn = dict[str, Any]
Definition = dict[str, Any]

_PROBE_TOOL = {
    "type": "function",
    "function": {"name": "probe", "description": "TOOL-PROBE", "parameters": {"type": "object", "properties": {}}},
}
_PROBE = [
    Message("system", "SYSTEM-PROBE"),
    Message("user", "USER-PROBE"),
    Message("assistant", calls=(ToolCall("probe", {}),)),
    Message("tool", "RESULT-PROBE"),
]


class Formatter:
    """A family's conventions, applied through a chat template, for one vocabulary.

    Templates silently drop what they do not know, so what this one can do is found by trying it.
    """

    def __init__(self, family: Family, markers: Markers) -> None:
        self.family = family
        self.markers = markers
        self._template = ChatTemplate(family.template, markers.bos, markers.eos)
        self._instructs_on_tools = False
        # Each ability is assumed while it is tried.
        self._result_role, self._keeps_system, self._lists_tools = family.result_role, True, True
        if "USER-PROBE" not in self._render(_PROBE[1:2], ()):
            raise FormatError("The chat template leaves out the user's message. Name a formatter instead.")
        if not self._shows("RESULT-PROBE", _PROBE[1:]):
            self._result_role = None
        self._keeps_system = self._shows("SYSTEM-PROBE", _PROBE)
        self._lists_tools = self._shows("TOOL-PROBE", _PROBE[:2], [_PROBE_TOOL])
        if self._keeps_system and self._lists_tools:
            self._instructs_on_tools = self._own_instructions(with_tools=False) not in ("", self._own_instructions())
        self.thinking = family.thinking or (Thinking() if self._thinks() else None)

    @classmethod
    def choose(cls, wanted: str | Family | None, template: str | None, markers: Markers) -> Self:
        """The named or given family, else the one that the model's own template shows."""
        names = ", ".join(FAMILIES)
        if isinstance(wanted, str):
            if wanted.lower() not in FAMILIES:
                raise UsageError(f"There is no formatter `{wanted}`. Choose one of: {names}.")
            wanted = FAMILIES[wanted.lower()]
        if wanted is None:
            if not template:
                raise FormatError(
                    f"The model has no chat template. Name its format with `formatter=` or `--formatter`: {names}."
                )
            wanted = detect(template)
        return cls(wanted, markers)

    def render(self, messages: Sequence[Message], tools: Sequence[Definition] = ()) -> Prompt:
        """The prompt up to where the model begins: to think, if it does, or else to reply."""
        text = self._render(messages, tools)
        if self.thinking and not text.rstrip().endswith(self.thinking.opening.strip()):
            text += self.thinking.opening
        return self.markers.split(text)

    def _render(self, messages: Sequence[Message], tools: Sequence[Definition]) -> str:
        guard = self.markers.guard
        paragraphs = [message.content for message in messages if message.role == "system"]
        if names := [tool["function"]["name"] for tool in tools if not is_described(tool)]:
            paragraphs.append(f"You can also call these tools: {', '.join(names)}.")
        instructions, definitions = guard("\n\n".join(paragraphs)), guard(list(filter(is_described, tools)))
        system: Turn = {"role": "system", "content": instructions}
        if tools and self.family.tools_field:
            system["tools"] = to_json([definition["function"] for definition in definitions])
        elif tools and self._lists_tools:
            try:
                own = self._own_instructions() if self._instructs_on_tools and instructions else ""
                both = system | {"content": f"{own}\n\n{instructions}"} if own else system
                return self._conversation(both, messages, tools=definitions)
            except FormatError:  # Some templates print types themselves, and fail on schemas they did not foresee.
                pass
        if tools and not self.family.tools_field:
            system["content"] = self._describe(definitions, instructions)
        return self._conversation(system, messages)

    def _conversation(self, system: Turn, messages: Sequence[Message], **variables: Any) -> str:
        turns = list(self._turns([message for message in messages if message.role != "system"]))
        if system["content"] or "tools" in system:
            turns.insert(0, system if self._keeps_system else system | {"role": "user"})
        return self._template.render(_merged(turns), enable_thinking=True, **variables)

    def _own_instructions(self, *, with_tools: bool = True) -> str:
        """What the template says in place of a system message. If that is about the tools, ours is added to it."""
        user, variables = {"role": "user", "content": "USER-PROBE"}, {"tools": [_PROBE_TOOL]} if with_tools else {}
        try:
            told = self._template.render([{"role": "system", "content": "SYSTEM-PROBE"}, user], **variables)
            untold = self._template.render([user], **variables)
        except FormatError:
            return ""
        before, _, after = told.partition("SYSTEM-PROBE")
        own = untold[len(before) : len(untold) - len(after)]
        return own if untold == before + own + after and "TOOL-PROBE" not in own else ""

    def _describe(self, definitions: list[Definition], instructions: str) -> str:
        words = self.family.tool_prompt
        words += "" if "{instructions}" in words else "\n\n{instructions}"
        words = words if instructions else words.replace("\n\n{instructions}", "")
        fills = {
            "{instructions}": instructions,
            "{functions}": to_json([definition["function"] for definition in definitions]),
            "{array}": to_json(definitions),
            "{lines}": "\n".join(map(to_json, definitions)),
            "{example}": self.family.calls.write([ToolCall("tool_name", {"parameter": "value"})]),
        }
        return re.sub("|".join(map(re.escape, fills)), lambda found: fills[found[0]], words)

    def _turns(self, messages: Sequence[Message]) -> Iterator[Turn]:
        guard = self.markers.guard
        unanswered: list[Turn] = []
        for position, message in enumerate(messages):
            content = guard(message.content)
            if message.calls:
                calls = [ToolCall(call.name, guard(call.arguments)) for call in message.calls]
                # Mistral's templates insist on identifiers of nine characters.
                unanswered = [{"tool_call_id": f"c{position:06}{n:02}", "name": c.name} for n, c in enumerate(calls)]
                yield self._calls_turn(content, calls, unanswered)
            elif message.role != "tool":
                yield {"role": message.role, "content": content}
            elif not unanswered:
                raise UsageError("A `tool` message must follow an assistant's message with a call for it.")
            else:
                yield self._result_turn(content, unanswered.pop(0))

    def _calls_turn(self, prose: str, calls: list[ToolCall], labels: list[Turn]) -> Turn:
        if self.family.history == "text" or self._result_role is None:
            return {"role": "assistant", "content": prose + self.family.calls.write(calls)}
        structured = [
            {"id": label["tool_call_id"], "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
            for c, label in zip(calls, labels, strict=True)
        ]
        return {"role": "assistant", "content": "", "tool_calls": structured}

    def _result_turn(self, result: str, label: Turn) -> Turn:
        if self._result_role:
            return {"role": self._result_role, "content": result, **label}
        return {"role": "user", "content": self.family.result.replace("{result}", result), "is_result": True}

    def _shows(self, text: str, messages: Sequence[Message], tools: Sequence[Definition] = ()) -> bool:
        try:
            return text in self._render(messages, tools)
        except FormatError:
            return False

    def _thinks(self) -> bool:
        source = self.family.template
        switchable = "enable_thinking" in source and "<think>" in source
        return switchable or self._render(_PROBE[1:2], ()).rstrip().endswith("<think>")


def is_described(tool: Definition) -> bool:
    """A definition may have only a name, for want of room."""
    return "parameters" in tool["function"]


def _merged(turns: list[Turn]) -> list[Turn]:
    """Join the user's turns that follow one another: many templates insist that roles alternate."""
    merged: list[Turn] = []
    for turn in turns:
        if merged and turn["role"] == merged[-1]["role"] == "user":
            gap = "\n" if turn.get("is_result") else "\n\n"
            merged[-1] = {"role": "user", "content": merged[-1]["content"] + gap + turn["content"]}
        else:
            merged.append(turn)
    return merged
