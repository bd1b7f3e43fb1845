"""What a verifier is given, and what it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from leadrope.messages import Passage, Step

Ask = Callable[[str, Sequence[str]], str | None]
"""Puts a request to the run's model, which picks one of the choices. None if it cannot be asked."""
Confirm = Callable[[str], float | None]
"""Asks the model for a yes or a no, after the passages and the question that it has just read. Over 0.5 is a yes."""


@dataclass(frozen=True)
class Statement:
    """An answer, or a paragraph of a summary."""

    text: str
    question: str
    passages: Sequence[Passage]
    """What the run has read in its sources."""
    results: Sequence[Step] = ()
    """The task's calls of other tools that did not fail."""
    is_typed: bool = False
    data: Any = None
    """A typed answer, as JSON data."""
    ask: Ask = lambda request, choices: None
    confirm: Confirm = lambda request: None


@dataclass(frozen=True)
class Support:
    holds: bool
    citations: Sequence[Passage] = ()
    """Of a statement that does not hold, the passages that support a part of it. The model then answers again."""
    strength: float = 1.0
    """From 0 to 1. The answer's confidence is multiplied by its weakest statement's."""


Verifier = Callable[[Statement], Support]
