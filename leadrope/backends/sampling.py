"""The settings by which a token is chosen."""

from dataclasses import dataclass

from leadrope.system.ranges import check_range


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
