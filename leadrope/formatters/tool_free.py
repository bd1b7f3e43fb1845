"""A tool conversation retold without tools: what was found, then the question."""

from collections.abc import Sequence

from leadrope.formatters.template import to_json
from leadrope.messages import Message, ToolCall


def without_tools(messages: Sequence[Message], sources: frozenset[str]) -> list[Message]:
    """Move each task's results in front of it. Those of the tools in `sources` speak for themselves."""
    told: list[Message] = []
    task, findings, calls = "", list[str](), list[ToolCall]()
    for message in messages:
        if message.calls:
            calls = list(message.calls)
        elif message.role == "tool":
            call = calls.pop(0)
            finding = message.content if call.name in sources else f"{show_call(call)} returned: {message.content}"
            findings.append(finding)
            told[-1] = Message("user", _ask("\n\n".join(dict.fromkeys(findings)), task))
        else:
            task, findings = message.content, []
            told.append(message)
    return told


def _ask(findings: str, task: str) -> str:
    # Left to itself, a small model goes on past the answer, and that is where it starts to invent.
    request = "Using the information above, answer in one short sentence unless asked for more."
    return f"{findings}\n\n{request}\nQuestion: {task}"


def show_call(call: ToolCall) -> str:
    return f"{call.name}({', '.join(f'{name}={to_json(value)}' for name, value in call.arguments.items())})"
