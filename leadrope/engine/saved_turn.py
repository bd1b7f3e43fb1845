"""A turn of a conversation as it is kept: what the model saw, and what the user was shown."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from leadrope.engine.run import Claim, Run, StopReason
from leadrope.messages import WRITE_MESSAGE, Context, Message, Passage, Step, Usage
from leadrope.shapes import Quote
from leadrope.text.rows import cell_text

STOPPED = "…"
"""Ends a reply that was broken off, and so was never checked."""
_MAX_ROWS = 500


@dataclass(frozen=True)
class Result:
    """What the user was shown of a run."""

    stop_reason: StopReason
    claims: tuple[tuple[str, tuple[Passage, ...]], ...] = ()
    closest: tuple[Passage, ...] = ()
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()
    """The records that the last query or program gave, under a row of their names."""

    @classmethod
    def of(cls, run: Run) -> Self:
        claims = tuple((claim.text, _passages(claim.citations)) for claim in run.claims)
        return cls(run.stop_reason, claims, _passages(run.closest), run.notes, run.files, _table(run))


@dataclass(frozen=True)
class SavedTurn:
    task: str
    messages: tuple[Message, ...]
    steps: tuple[Step, ...]
    instructions: str
    reminder: str
    holds_data: bool
    time: datetime | None = None
    result: Result | None = None

    @property
    def was_stopped(self) -> bool:
        return self.result is None and self.messages[-1].content.endswith(STOPPED)

    @property
    def run(self) -> Run:
        """As much of the run as was kept. A reply that was stopped is no answer."""
        reply = Result("answered", ((self.messages[-1].content, ()),))
        result = self.result or (Result("max_seconds") if self.was_stopped else reply)
        claims = tuple(Claim(text, tuple(map(Quote.of, cited))) for text, cited in result.claims)
        text = "\n\n".join(claim.text for claim in claims) or None
        last = Step(WRITE_MESSAGE, {"message": text}, "", files=result.files, notes=result.notes)
        return Run(
            answer=text,
            stop_reason=result.stop_reason,
            confidence=None,
            claims=claims,
            closest=tuple(map(Quote.of, result.closest)),
            steps=(*self.steps, last),
            usage=Usage(),
            dropped=0,
            messages=self.messages,
            context=Context((self.task,), self.steps, self.steps, holds_data=self.holds_data),
        )


def _passages(quotes: tuple[Quote, ...]) -> tuple[Passage, ...]:
    return tuple(Passage(quote.source, str(quote), quote.start, saved=quote.saved) for quote in quotes)


def _table(run: Run) -> tuple[tuple[str, ...], ...]:
    records = next((step.value for step in reversed(run.steps) if step.outcome and not step.failed), None)
    if not (isinstance(records, list) and records and all(isinstance(record, dict) for record in records)):
        return ()
    names = list(dict.fromkeys(name for record in records[:_MAX_ROWS] for name in record))
    rows = [tuple(cell_text(record.get(name)) for name in names) for record in records[:_MAX_ROWS]]
    rows += [("…",) * len(names)] * (len(records) > _MAX_ROWS)
    return (tuple(map(str, names)), *rows) if len(rows) * len(names) > 1 else ()
