"""What a run reports as it goes, and what it ends with."""

from dataclasses import dataclass, field
from typing import Any, Literal

from leadrope.grammars import Grammar
from leadrope.messages import Context, Message, Step, ToolCall, Usage
from leadrope.shapes import Quote

StopReason = Literal["answered", "not_found", "max_steps", "max_tokens", "max_seconds", "retries", "source_failed"]


@dataclass(frozen=True)
class Run:
    answer: Any
    """Text, or a value of the `output` type. None if there is none; `stop_reason` then says why."""
    stop_reason: StopReason
    confidence: float | None
    citations: tuple[Quote, ...]
    steps: tuple[Step, ...]
    """The calls of this run, ending with that of `write_message_to_user`."""
    usage: Usage
    dropped: int
    """How many messages were left out or emptied to fit the window."""
    messages: tuple[Message, ...] = field(repr=False)
    """The conversation as the model last saw it, without instructions and examples."""
    context: Context = field(repr=False)
    """Every task and step, those of earlier runs included."""


@dataclass(frozen=True)
class Prompted:
    """The model is about to continue this prompt."""

    prompt: str
    grammar: Grammar | None


@dataclass(frozen=True)
class Generated:
    """All that the model wrote for the last prompt."""

    text: str
    usage: Usage


@dataclass(frozen=True)
class Thought:
    """More of the model's thinking."""

    text: str


@dataclass(frozen=True)
class Text:
    """More of the model's words. They are provisional: a call or a retry may follow, and `Run.answer` decides."""

    text: str


@dataclass(frozen=True)
class Called:
    """The calls of one step, before any of them runs."""

    calls: tuple[ToolCall, ...]


@dataclass(frozen=True)
class Returned:
    step: Step


@dataclass(frozen=True)
class Dropped:
    """Older messages were left out or emptied to fit the window."""

    messages: int


@dataclass(frozen=True)
class Finished:
    run: Run


Event = Prompted | Generated | Thought | Text | Called | Returned | Dropped | Finished
