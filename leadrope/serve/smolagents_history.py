"""Reads calls and results back out of plain messages, which is how smolagents sends its history."""

import ast
from itertools import zip_longest
from typing import Any

from leadrope.messages import Message, ToolCall

_CALLS, _RESULT = "Calling tools:\n", "Observation:\n"
_MAX_CHARACTERS = 100_000


def restore_calls(messages: list[Message]) -> list[Message]:
    restored, rest = [], list(reversed(messages))
    while rest:
        message = rest.pop()
        prose, _, listed = message.content.rpartition(_CALLS)
        if message.role == "assistant" and rest and rest[-1].content.startswith(_RESULT) and (calls := _calls(listed)):
            lines = rest.pop().content.removeprefix(_RESULT).split("\n", len(calls) - 1)
            restored.append(Message("assistant", prose.strip(), calls))
            restored += [Message("tool", line) for _, line in zip_longest(calls, lines, fillvalue="")]
        else:
            restored.append(message)
    return restored


def _calls(listed: str) -> tuple[ToolCall, ...]:
    try:
        functions: Any = [call["function"] for call in ast.literal_eval(listed[:_MAX_CHARACTERS])]
        return tuple(ToolCall(str(one["name"]), dict(one["arguments"])) for one in functions)
    except (ValueError, SyntaxError, LookupError, TypeError, RecursionError, MemoryError):
        return ()
