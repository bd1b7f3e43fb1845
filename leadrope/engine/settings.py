"""The settings of a generation, shared by `Model` and `Agent`."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, TypedDict

from leadrope.errors import UsageError

StrategyName = Literal["direct", "react", "self-ask", "code"]


def check_range(name: str, value: Any, least: float, most: float = math.inf, *, whole: bool = False) -> None:
    """Refuse a setting that is out of range. None stands for the default, and passes."""
    kinds = int if whole else int | float
    if value is not None and not (isinstance(value, kinds) and least <= value <= most):
        span = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"`{name}` must be a {'whole ' * whole}number, {span}, not {value!r}.")


@dataclass(frozen=True)
class Sampling:
    """How a token is chosen. At temperature 0 it is the likeliest, and the three filters do nothing."""

    temperature: float = 0.0
    top_k: int = 40
    top_p: float = 0.95
    min_p: float = 0.05
    repeat_penalty: float = 1.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    seed: int | None = None

    def __post_init__(self) -> None:
        check_range("temperature", self.temperature, 0, 100)
        check_range("top_k", self.top_k, 0, whole=True)
        check_range("top_p", self.top_p, 0, 1)
        check_range("min_p", self.min_p, 0, 1)
        check_range("repeat_penalty", self.repeat_penalty, 0.01, 100)
        check_range("presence_penalty", self.presence_penalty, -100, 100)
        check_range("frequency_penalty", self.frequency_penalty, -100, 100)
        check_range("seed", self.seed, 0, whole=True)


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
