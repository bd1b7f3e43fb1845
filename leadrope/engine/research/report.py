"""A report: sections that the model plans, each of questions that are researched and verified like any other."""

import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.run import Claim, Run
from leadrope.engine.state import RunState
from leadrope.engine.verdict import closest
from leadrope.errors import OutputError
from leadrope.messages import WRITE_MESSAGE, Context, Message, Step
from leadrope.shapes.shape import TextShape

_REQUEST = (
    "Request: {}\nPlan a report that covers every part of this request. Give each section a short heading, and under "
    "it simple questions of fact that the text above or a further search can answer. Name the subject in each question."
    " On a bridge, a section could be:\n## History\n- When was the bridge built?\n- Who designed the bridge?"
)
_SECTION = r"## [^\n#*]{2,60}\n(?:- [^\n*():?？]{8,140}[?？]\n){1,3}"
_PLAN = TextShape(grammars.from_regex(f"{_SECTION}(?:\n{_SECTION}){{1,5}}"), "", str.strip)

Research = Callable[[str, Context], Generator[Event, None, Run]]
"""Answers a question that a model wrote in this context."""


def write_report(state: RunState, research: Research) -> Generator[Event, None, Run]:
    """The state has had its first search, so that the plan fits what there is."""
    messages = yield from state.transcript.fitted(request=_REQUEST.format)
    try:
        plan = (yield from state.writer.write_checked(messages, _PLAN, ())).text
    except OutputError:
        plan = ""
    claims, runs, notes = list[Claim](), dict[str, Run](), list[str]()
    for heading, questions in re.findall(r"^## (.+)((?:\n- .+)+)", plan, re.MULTILINE):
        found: list[Claim] = []
        for question in (line for line in questions.split("\n- ")[1:] if line not in runs):
            if not state.writer.deadline.passed:
                runs[question] = yield from research(question, state.context)
            if question not in runs or not runs[question].claims:
                was_stopped = question not in runs or runs[question].stop_reason == "max_seconds"
                notes.append(f"{'There was no time for' if was_stopped else 'No answer was found to'}: {question}")
                continue
            said = {claim.text for claim in (*claims, *found)}
            found += [claim for claim in runs[question].claims if claim.text not in said]
        claims += [Claim(f"## {heading.strip()}"), *found] if found else []
    return _whole(state, claims, list(runs.values()), tuple(notes))


def _whole(state: RunState, claims: Sequence[Claim], runs: Sequence[Run], notes: tuple[str, ...]) -> Run:
    text, is_late = "\n\n".join(claim.text for claim in claims) or None, state.writer.deadline.passed
    searches = (*state.context.steps_of_task, *(step for run in runs for step in run.steps[:-1]))
    return Run(
        answer=text,
        stop_reason="max_seconds" if is_late else "answered" if claims else "not_found",
        confidence=min((run.confidence for run in runs if run.confidence is not None), default=None),
        claims=tuple(claims),
        closest=() if claims else closest(searches),
        steps=(*searches, Step(WRITE_MESSAGE, {"message": text}, "", value=text, notes=notes)),
        usage=replace(reduce(add, (run.usage for run in runs), state.writer.usage), seconds=state.writer.usage.seconds),
        dropped=state.transcript.dropped,
        messages=(*state.transcript.messages, Message("assistant", text or "I have no answer.")),
        # With all that was read, or a follow-up would not know that it holds private text.
        context=replace(state.context, steps=searches, steps_of_task=searches),
    )
