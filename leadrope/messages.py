"""The records that a conversation and a run are made of."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from datetime import date
from typing import Any, Literal

WRITE_MESSAGE = "write_message_to_user"
RELEVANT = 0.5


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it: `arguments` is plain JSON data."""

    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Message:
    """One turn. An assistant's may hold `calls`; a `tool` message follows for each of them, in order."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class Passage:
    """Text from a source, starting at character `start` of it. A tool returns these to be quoted."""

    source: str
    text: str
    start: int = 0
    title: str = ""
    """What the model is told about where it stands; by default, the source."""
    relevance: float = 1.0
    """How well it bears on the question, from 0 to 1. An answer needs a passage of at least `RELEVANT`."""
    saved: date | None = None
    """Set if this is an old copy of a source that could not be reached."""


@dataclass(frozen=True)
class Step:
    """A call and what came of it: `value` is what the function returned, `result` its text for the model."""

    tool: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False
    value: Any = field(default=None, repr=False)
    passages: tuple[Passage, ...] = field(default=(), repr=False)

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.tool, self.arguments)


@dataclass(frozen=True)
class Context:
    """The conversation so far. A tool receives it through a parameter of this type, unseen by the model."""

    tasks: tuple[str, ...]
    steps: tuple[Step, ...] = ()
    steps_of_task: tuple[Step, ...] = ()
    """The last of `steps`: those taken since the newest task was given."""

    @property
    def task(self) -> str:
        return self.tasks[-1]


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    """Tokens of prompts that were evaluated."""
    cached_tokens: int = 0
    """Tokens of prompts that were already in the cache."""
    output_tokens: int = 0
    """Tokens written, forced ones included."""
    forward_passes: int = 0
    """Passes after the prompt's."""
    seconds: float = 0.0

    def __add__(self, other: Usage) -> Usage:
        return Usage(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


def any_relevant(passages: Iterable[Passage]) -> bool:
    return any(passage.relevance >= RELEVANT for passage in passages)


def passages_of(steps: Iterable[Step]) -> list[Passage]:
    return [passage for step in steps for passage in step.passages]
