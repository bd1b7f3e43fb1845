"""Marks, added up by group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from leadrope.evaluation.trial import Mark
from leadrope.messages import Usage


@dataclass(frozen=True)
class Tally:
    right: int
    wrong: int
    not_found: int
    seconds: float
    prompt_tokens: int
    output_tokens: int

    @classmethod
    def of(cls, marks: Sequence[Mark]) -> Self:
        counts, usage = Counter(mark.result for mark in marks), sum((mark.usage for mark in marks), Usage())
        right, wrong, not_found = counts["right"], counts["wrong"], counts["not_found"]
        return cls(right, wrong, not_found, round(usage.seconds, 1), usage.prompt_tokens, usage.output_tokens)


@dataclass(frozen=True)
class Report:
    model: str
    total: Tally
    groups: dict[str, Tally]
    failures: list[Mark]

    @classmethod
    def of(cls, model: str, marks: Sequence[Mark]) -> Self:
        names = dict.fromkeys(mark.group for mark in marks)
        groups = {name: Tally.of([mark for mark in marks if mark.group == name]) for name in names}
        return cls(model, Tally.of(marks), groups, [mark for mark in marks if mark.result != "right"])
