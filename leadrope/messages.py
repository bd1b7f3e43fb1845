"""The records that a conversation and a run are made of."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal, Protocol

from leadrope.text import rows

NOTHING_FOUND = "Nothing found."
WRITE_MESSAGE = "write_message_to_user"
RELEVANT = 0.5
WITHIN = " › "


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

    @property
    def shown(self) -> str:
        """The text as the model reads it. A title may end in a table's header, which then labels a row's values."""
        header = self.title.rpartition(WITHIN)[2]
        return (rows.is_row(header) and rows.labelled(self.text, header)) or self.text

    @property
    def caption(self) -> str:
        """What the model reads above it."""
        return (self.title if self.shown == self.text else self.title.rpartition(WITHIN)[0]) or self.source


@dataclass(frozen=True)
class File:
    """A tool returns this to have it saved. The model gets its path, and the run lists it."""

    data: bytes = field(repr=False)
    suffix: str


@dataclass(frozen=True)
class Outcome:
    """The result of something that a model wrote, such as code. Its text may therefore be the model's own."""

    text: str
    value: Any = None
    files: Sequence[File] = ()
    failed: bool = False
    is_answer: bool = False
    """It answers the task as it stands, so a model that is bad at reading results need not restate it."""
    is_final: bool = False
    """The value is the message to the user."""
    state: Any = field(default=None, repr=False)
    """What the tool's next call starts from."""


@dataclass(frozen=True)
class Step:
    """A call and what came of it: `value` is what the function returned, `result` its text for the model."""

    tool: str
    arguments: dict[str, Any]
    result: str
    failed: bool = False
    value: Any = field(default=None, repr=False)
    passages: tuple[Passage, ...] = field(default=(), repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    outcome: Outcome | None = field(default=None, repr=False)
    inner: tuple[Step, ...] = field(default=(), repr=False)
    """The calls of other tools that this one made."""
    notes: tuple[str, ...] = field(default=(), repr=False)
    """What it left out or guessed."""

    @property
    def call(self) -> ToolCall:
        return ToolCall(self.tool, self.arguments)


class Caller(Protocol):
    """Lets a running tool call the agent's others, within the limits and approvals that hold for the model."""

    @property
    def definitions(self) -> Sequence[dict[str, Any]]: ...

    @property
    def seconds_left(self) -> float: ...

    def __call__(self, call: ToolCall, *, needs_approval: bool = False) -> Step: ...

    def note(self, text: str) -> None: ...


@dataclass(frozen=True)
class Context:
    """The conversation so far. A tool receives it through a parameter of this type, unseen by the model."""

    tasks: tuple[str, ...]
    steps: tuple[Step, ...] = ()
    steps_of_task: tuple[Step, ...] = ()
    """The last of `steps`: those taken since the newest task was given."""
    variables: Mapping[str, Any] = field(default_factory=dict)
    holds_data: bool = False
    """Whether the model has been shown private data by other means than a step, such as a table's values."""
    logins: tuple[str, ...] = field(default=(), repr=False)
    """The addresses in the tasks that had a password, as written. The tasks have them without."""
    parent: Context | None = None
    """That of the agent whose tool this one is."""
    caller: Caller | None = None
    """Set while a tool runs."""
    reading_tokens: int = 400
    """About how much a search should give this model."""

    @property
    def task(self) -> str:
        return self.tasks[-1]

    def note(self, text: str) -> None:
        """From a running tool: tell the user, with the answer, of something that was left out or guessed."""
        if self.caller:
            self.caller.note(text)

    @property
    def users_tasks(self) -> tuple[str, ...]:
        """What the user wrote. The tasks of an agent that is a tool were written by a model."""
        return self.parent.users_tasks if self.parent else self.tasks

    @property
    def all_steps(self) -> tuple[Step, ...]:
        """With those of the agents above this one."""
        return (*self.parent.all_steps, *self.steps) if self.parent else self.steps


@dataclass(frozen=True)
class History:
    """What a task continues. A `Run` has the same two fields."""

    messages: tuple[Message, ...] = ()
    context: Context = field(default_factory=lambda: Context(()))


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


def most_relevant(passages: Iterable[Passage], count: int) -> list[Passage]:
    return sorted(dict.fromkeys(passages), key=lambda passage: -passage.relevance)[:count]


def passages_of(steps: Iterable[Step]) -> list[Passage]:
    return [passage for step in steps for passage in step.passages]
