"""A field's value on a page, and how sure it is."""

from dataclasses import dataclass
from typing import Any

from leadrope.collect.extraction.candidates import Candidate


@dataclass(frozen=True)
class Finding:
    value: Any
    confidence: float
    candidate: Candidate | None = None

    @classmethod
    def of(cls, candidate: Candidate, odds: float = 1) -> "Finding":
        return cls(candidate.reading.value, odds * min(candidate.score, 1), candidate)


NOTHING = Finding(None, 1)
BLANK = Finding(None, 0.9)
"""An empty list, or an item that lacks the field."""
REJECTED = Finding(None, 0.8)
"""Something was found, and did not fit."""
