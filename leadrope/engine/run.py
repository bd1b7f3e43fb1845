"""What a run ends with."""

import logging
import re
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from leadrope.messages import Context, Message, Step, Usage
from leadrope.shapes import Quote
from leadrope.text import rows

log = logging.getLogger("leadrope")

StopReason = Literal[
    "answered", "not_found", "unfinished", "max_steps", "max_tokens", "max_seconds", "retries", "source_failed"
]

# What would make Markdown load an image, hold a link or run HTML.
_MARKUP = re.compile(r"[\\<\[\]]")


@dataclass(frozen=True)
class Claim:
    """A paragraph of an answer, and the quotes that support it."""

    text: str
    citations: tuple[Quote, ...] = ()


@dataclass(frozen=True)
class Run:
    answer: Any
    """Text, or a value of the `output` type. None if there is none; `stop_reason` then says why."""
    stop_reason: StopReason
    confidence: float | None
    claims: tuple[Claim, ...]
    """The answer's text, paragraph by paragraph."""
    closest: tuple[Quote, ...]
    """If there is no answer, the passages that came nearest."""
    steps: tuple[Step, ...]
    """The calls of this run, ending with that of `write_message_to_user`."""
    usage: Usage
    dropped: int
    """How many messages were left out or emptied to fit the window."""
    messages: tuple[Message, ...] = field(repr=False)
    """The conversation as the model last saw it, without instructions and examples."""
    context: Context = field(repr=False)
    """Every task and step, those of earlier runs included."""
    left: tuple[str, ...] = ()
    """The tools whose work was asked for, and was not done."""

    @property
    def citations(self) -> tuple[Quote, ...]:
        return tuple({_place(quote): quote for claim in self.claims for quote in claim.citations}.values())

    @property
    def files(self) -> tuple[Path, ...]:
        """The images and files that tools gave."""
        return tuple(dict.fromkeys(path for step in self.steps for path in step.files))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or guessed on the way. Show these with the answer."""
        undone = [f"Not done: {', '.join(self.left)}."] if self.left else []
        return (*dict.fromkeys(note for step in self.steps for note in step.notes), *undone)

    def marked(self) -> list[tuple[str, list[int]]]:
        """Each paragraph, with the numbers of its citations, counted from 1."""
        numbers = {_place(quote): number for number, quote in enumerate(self.citations, 1)}
        return [(claim.text, sorted({numbers[_place(quote)] for quote in claim.citations})) for claim in self.claims]

    def markdown(self) -> str:
        """The question, the answer and its sources, as a document in which no quoted text is a link or HTML."""
        blocks = [f"# {one_line(self.context.task)}"]
        for is_table, claims in groupby(self.marked(), lambda claim: _is_one_row(claim[0])):
            blocks.append(("\n" if is_table else "\n\n").join(_with_marks(*claim) for claim in claims))
        if not self.claims:
            blocks.append("Not found." if self.stop_reason == "not_found" else f"No answer: `{self.stop_reason}`.")
        elif self.stop_reason != "answered":
            blocks.append(f"Stopped early: `{self.stop_reason}`.")
        blocks += [f"Note: {one_line(note)}" for note in self.notes]
        if quotes := self.citations or self.closest:
            blocks.append("## Sources" if self.citations else "## Closest passages")
            blocks += [f"{n}. {one_line(quote.place)}\n    > {one_line(quote)}" for n, quote in enumerate(quotes, 1)]
        return "\n\n".join(blocks) + "\n"


def logging_notes(run: Run) -> Run:
    """So that a program which prints only the answer still shows them."""
    for note in run.notes:
        log.warning("%s", note)
    return run


def _place(quote: Quote) -> tuple[str, int, int]:
    return quote.source, quote.start, quote.end


def _is_one_row(text: str) -> bool:
    return rows.is_row(text) and text.endswith(" |") and "\n" not in text


def _with_marks(text: str, numbers: list[int]) -> str:
    end = " |" if _is_one_row(text) else ""
    return " ".join([_escaped(text.removesuffix(end)), *(f"[{n}]" for n in numbers)]) + end


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def one_line(text: str) -> str:
    """As Markdown in which nothing is a link or HTML."""
    return _escaped(" ".join(text.split()))
