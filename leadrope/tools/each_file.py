"""Puts one question to every file."""

from collections.abc import Generator, Iterator
from typing import Any

from leadrope.engine.agent import Agent
from leadrope.engine.events import Called, Event, Finished, Returned
from leadrope.engine.run import Claim, Run
from leadrope.messages import WRITE_MESSAGE, Context, Message, Step, Usage
from leadrope.system.deadline import Deadline
from leadrope.tools.documents import Documents


def answers(
    agent: Agent, documents: Documents, question: str, output: Any = str, within: Deadline | None = None
) -> Iterator[tuple[str, Run | str]]:
    """Each file's source and its run, or why it cannot be read."""
    unread = dict(documents.problems)
    for source, file in documents.each():
        unread.pop(source, None)
        *_, finished = agent.with_tools(file).stream(question, output=output, within=within)
        assert isinstance(finished, Finished)
        yield source, finished.run
    yield from unread.items()


def in_a_cell(run: Run) -> str:
    missing = "Not found." if run.stop_reason == "not_found" else f"No answer: {run.stop_reason}."
    return " ".join(claim.text for claim in run.claims) or missing


def stream_table(agent: Agent, documents: Documents, question: str, within: Deadline) -> Generator[Event, None, None]:
    """All the answers as one run, with a claim for each row of a table, and a step for each file on the way."""
    rows, notes = [Claim(_row("File", "Answer")), Claim(_row("---", "---"))], list[str]()
    for source, run in answers(agent, documents, question, within=within):
        if within.passed:
            break
        answer, citations = (run, ()) if isinstance(run, str) else (in_a_cell(run), run.citations)
        notes += () if isinstance(run, str) else run.notes
        rows.append(Claim(_row(source, answer), citations))
        step = Step("ask", {"file": source}, answer)
        yield from (Called((step.call,)), Returned(step))
    text = "\n".join(row.text for row in rows)
    yield Finished(
        Run(
            answer=text,
            stop_reason="max_seconds" if within.passed else "answered",
            confidence=None,
            claims=tuple(rows),
            closest=(),
            steps=(Step(WRITE_MESSAGE, {"message": text}, "", notes=tuple(notes)),),
            usage=Usage(),
            dropped=0,
            messages=(Message("user", question), Message("assistant", text)),
            context=Context((question,), holds_data=True),
        )
    )


def _row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "¦") for cell in cells) + " |"
