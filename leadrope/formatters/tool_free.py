"""A tool conversation retold without tools: what was found, then the question."""

from collections.abc import Callable, Sequence

from leadrope.formatters.template import to_json
from leadrope.messages import Message, ToolCall

Request = Callable[[str], str]
"""Gives the words that put a task to the model after its results."""


def without_tools(messages: Sequence[Message], sources: frozenset[str], request: Request) -> list[Message]:
    """Move each task's results in front of it. Those of the tools in `sources` speak for themselves.

    The request is about the last task alone.
    """
    last_task = max((position for position, message in enumerate(messages) if message.role == "user"), default=0)
    told: list[Message] = []
    task, findings, calls = "", list[str](), list[ToolCall]()
    for position, message in enumerate(messages):
        if message.calls:
            calls = list(message.calls)
        elif message.role == "tool":
            call = calls.pop(0)
            finding = message.content if call.name in sources else f"{show_call(call)} returned: {message.content}"
            findings.append(finding)
            told[-1] = Message(
                "user", "\n\n".join([*dict.fromkeys(findings), request(task) if position > last_task else task])
            )
        else:
            task, findings = message.content, []
            told.append(message)
    return told


def show_call(call: ToolCall) -> str:
    return f"{call.name}({', '.join(f'{name}={to_json(value)}' for name, value in call.arguments.items())})"
