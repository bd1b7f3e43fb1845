"""What a run reports as it goes."""

from dataclasses import dataclass

from leadrope.engine.run import Run
from leadrope.grammars import Grammar
from leadrope.messages import Step, ToolCall, Usage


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
