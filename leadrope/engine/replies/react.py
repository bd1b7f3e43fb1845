"""The `react` strategy: a short thought before each call."""

from collections.abc import Generator

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.writer import Writer
from leadrope.formatters import Prompt

INSTRUCTIONS = "Begin each reply with one line, `Thought: ...`, on what you know so far and what to do next."
_LINE = grammars.from_regex(r"Thought: [^\n<{`\[]{1,240}\n")


def thought(writer: Writer, prompt: Prompt) -> Generator[Event, None, str]:
    if writer.formatter.thinking:  # It has just thought, in its own way.
        return ""
    line = (yield from writer.aside(prompt, _LINE)).rstrip()
    return line and f"{line}\n"
