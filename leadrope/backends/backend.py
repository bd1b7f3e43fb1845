"""The seam between the agent and whatever runs the model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from leadrope.backends.sampling import Sampling
from leadrope.formatters import Markers, Prompt
from leadrope.grammars import Grammar
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Usage
from leadrope.system.deadline import Deadline

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Expectation:
    """What the grammar stands for, for a backend that cannot run one."""

    schema: Schema | None = None
    """Of the JSON value that is wanted."""
    tools: Mapping[str, Schema] | None = None
    """Of the arguments of each tool that may be called."""
    retries: int = 0


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    max_tokens: int
    grammar: Grammar | None = None
    sampling: Sampling = field(default_factory=Sampling)
    stop: tuple[str, ...] = ()
    """Texts that end the output, and are left out of it."""
    enough: Callable[[str, Sequence["Piece"]], bool] | None = None
    """Ends the output as soon as it is true of the text so far and its pieces."""
    deadline: Deadline = field(default_factory=Deadline)
    preamble: Prompt = ()
    """A prompt of the instructions and tools alone. What this one shares with it may be kept on disk."""
    expects: Expectation = field(default_factory=Expectation)


@dataclass(frozen=True)
class Piece:
    """The text of one token, and its log-probability before masking; None if the grammar forced it."""

    text: str
    logprob: float | None
    rival: "Piece | None" = None
    """The likeliest of the other tokens that were allowed."""


Ending = Literal["complete", "max_tokens", "max_seconds"]


@dataclass(frozen=True)
class Generation:
    pieces: tuple[Piece, ...]
    ending: Ending
    usage: Usage

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


class Backend(ABC):
    """Continues prompts under grammars. Every method is thread-safe."""

    name: str
    """Says which weights these are."""
    placement: str = ""
    """Where and how they run, in words."""
    window: int
    """The most tokens that a prompt and its output may have together."""
    parallel: int
    """How many requests are worth making at once."""
    constrains: bool = True
    """False if it can only be sent messages: it then continues no reply, and gives no probabilities."""
    markers: Markers
    template: str | None

    @abstractmethod
    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        """The tokens of a prompt, or with `continuation` of an output."""

    @abstractmethod
    def stream(self, request: Request) -> Generator[str, None, Generation]:
        """Yield the text as it is written. Closing the generator cancels the request."""

    def generate(self, request: Request) -> Generation:
        return drain(self.stream(request))

    def close(self) -> None:  # noqa: B027
        """Free what the backend holds."""


def drain(generator: Generator[Any, None, _Result]) -> _Result:
    """Run a generator to its end, and give its return value."""
    while True:
        try:
            next(generator)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
