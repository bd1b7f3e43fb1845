"""What a model can decide at a step."""

from collections.abc import Sequence
from dataclasses import dataclass

from leadrope.backends.backend import Piece
from leadrope.engine.writer import Completion, Mistake
from leadrope.formatters import Prompt
from leadrope.messages import ToolCall


@dataclass(frozen=True)
class Calls:
    """The model wants tools. `cut_off` names one whose call it did not finish."""

    calls: Sequence[ToolCall]
    prose: str = ""
    cut_off: str | None = None
    pieces: Sequence[Piece] = ()
    """The tokens of the reply."""


@dataclass(frozen=True)
class Answer:
    """The model is done with tools. `completion` is its message, if it has already written a valid one."""

    completion: Completion | None = None
    mistake: Mistake | None = None
    thoughts: str = ""
    prompt: Prompt = ()
    """If its step has begun the message, the prompt that goes on with it."""
