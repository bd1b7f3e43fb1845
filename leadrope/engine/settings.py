"""The settings of a generation, shared by `Model` and `Agent`."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypedDict

from leadrope.backends.sampling import Sampling
from leadrope.errors import UsageError
from leadrope.system.ranges import check_range

StrategyName = Literal["direct", "react", "self-ask", "code"]


class Options(TypedDict, total=False):
    """The keyword arguments from which `Settings` are made."""

    max_tokens: int | None
    max_seconds: float | None
    thinking_tokens: int
    retries: int
    stop: str | list[str] | tuple[str, ...]
    temperature: float
    top_k: int
    top_p: float
    min_p: float
    repeat_penalty: float
    presence_penalty: float
    frequency_penalty: float
    seed: int | None


@dataclass(frozen=True)
class Settings:
    max_tokens: int = 2048
    """For each reply, as far as the window has room."""
    max_seconds: float | None = None
    thinking_tokens: int = 512
    retries: int = 2
    """Further tries after an output fails a check that its grammar could not make."""
    stop: tuple[str, ...] = ()
    """Texts that end an output that is plain text."""
    sampling: Sampling = field(default_factory=Sampling)

    def __post_init__(self) -> None:
        check_range("max_tokens", self.max_tokens, 1, whole=True)
        check_range("max_seconds", self.max_seconds, 0)
        check_range("thinking_tokens", self.thinking_tokens, 0, whole=True)
        check_range("retries", self.retries, 0, whole=True)
        if not all(isinstance(text, str) and text for text in self.stop):
            raise UsageError(f"`stop` takes strings that are not empty, not {self.stop!r}.")

    @classmethod
    def of(cls, options: Options) -> Self:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise UsageError(f"There is no option `{min(unknown)}`. There are: {', '.join(Options.__annotations__)}.")
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        sampling = Sampling(**{f.name: given.pop(f.name) for f in fields(Sampling) if f.name in given})
        stop = given.pop("stop", ())
        return cls(**given, stop=(stop,) if isinstance(stop, str) else tuple(stop), sampling=sampling)
