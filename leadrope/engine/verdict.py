"""Puts an answer to the verifier. It stands whole, with its citations, or falls whole."""

import json
import re
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, cast

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.run import Claim
from leadrope.engine.state import RunState
from leadrope.engine.writer import Completion
from leadrope.grounding import Statement, Support, Verifier
from leadrope.grounding.verifier import IS_THE_ANSWER
from leadrope.messages import Message, Passage, Step, most_relevant, passages_of
from leadrope.shapes import JsonShape, Quote
from leadrope.shapes.quote import quotes_in
from leadrope.text.questions import is_broad
from leadrope.text.sentences import sentences_of

_CLOSEST = 3

T = TypeVar("T")


@dataclass(frozen=True)
class Accepted:
    value: Any
    text: str
    confidence: float | None
    claims: tuple[Claim, ...]

    @classmethod
    def unchecked(cls, value: Any, paragraphs: Sequence[str]) -> Self:
        """For what the model did not write."""
        return cls(value, "\n\n".join(paragraphs), None, tuple(map(Claim, paragraphs)))

    @classmethod
    def list_of(cls, passages: Sequence[Passage]) -> Self:
        """Their sources, each with its passage as the citation."""
        text = "\n\n".join(passage.source for passage in passages)
        return cls(text, text, None, tuple(Claim(passage.source, (Quote.of(passage),)) for passage in passages))


@dataclass(frozen=True)
class PartlySupported:
    """The sources do speak to the question, so the model may answer again."""

    is_long: bool


def check(
    state: RunState, answer: Completion, verifier: Verifier
) -> Generator[Event, None, Accepted | PartlySupported | None]:
    """None if the sources support none of it. Without sources or tables, there is nothing to check it against."""
    data = json.loads(answer.text) if isinstance(state.shape, JsonShape) else answer.text
    sources, is_prose, question = state.toolbox.sources, state.is_prose, state.inquiry.question
    results = [step for step in state.context.steps_of_task if step.tool not in sources and not step.failed]
    passages = passages_of(step for step in state.context.steps if step.tool in sources)
    needs_citation = bool(sources) and is_prose and not results
    texts = (_paragraphs(answer.text) if needs_citation and is_broad(question) else []) or [answer.text]
    query = state.query_result if is_prose else None

    supports, judge = list[Support](), _Judge(state)
    for text in texts:
        statement = Statement(text, question, passages, results, not is_prose, None if is_prose else data)
        if all(support.holds for support in supports):
            statement = replace(statement, ask=judge.ask, confirm=judge.confirm)
        supports.append(verifier(statement) if sources or query else Support(True))
    yield from judge.events

    is_cited = any(support.citations for support in supports)
    if not all(support.holds for support in supports):
        if query and not sources:  # The model has misread its result, which the user can read too.
            return Accepted.unchecked(query.result, [query.result])
        return PartlySupported(len(sentences_of(answer.text)) > 1) if is_prose and is_cited else None
    if needs_citation and not is_cited:  # Only a heading, say.
        return None
    supports[0] = replace(supports[0], citations=[*state.inquiry.citations, *supports[0].citations])
    quotes, texts = tuple(quotes_in(answer.value)), [data] if not is_prose and isinstance(data, str) else texts
    claims = tuple(Claim(text, quotes or _quoted(one.citations)) for text, one in zip(texts, supports, strict=True))
    confidence = answer.confidence and answer.confidence * min(support.strength for support in supports)
    return Accepted(answer.value, answer.text, confidence, claims)


def still_answers(state: RunState, quoted: Accepted) -> Generator[Event, None, bool]:
    """A source's own sentences are supported, and may yet be about something else."""
    judge = _Judge(state)
    odds = None if is_broad(state.inquiry.question) else judge.confirm(IS_THE_ANSWER.format(quoted.text))
    yield from judge.events
    return odds is None or odds >= 0.5


def closest(searches: Sequence[Step]) -> tuple[Quote, ...]:
    return _quoted(most_relevant(passages_of(searches), _CLOSEST))


class _Judge:
    """Lets a verifier, which is a plain function, ask the model. The events of that are kept for the run to report."""

    def __init__(self, state: RunState) -> None:
        self._state, self._writer = state, state.writer
        self.events: list[Event] = []

    def ask(self, request: str, choices: Sequence[str]) -> str | None:
        messages = [Message("user", request)]
        if not self._state.policy.judges or self._writer.size(messages) > self._writer.prompt_budget:
            return None
        choice = self._run(self._choose(messages, choices))
        return choice if choice in choices else None

    def confirm(self, request: str) -> float | None:
        state = self._state
        if (least := state.policy.least_support) is None:
            return None
        messages = self._run(state.transcript.fitted(request=lambda _: state.inquiry.request(request)))
        if (odds := self._run(self._writer.odds(messages))) is None:
            return None
        return odds * (1 - least) / (odds * (1 - least) + (1 - odds) * least)

    def _run(self, work: Generator[Event, None, T]) -> T:
        while True:
            try:
                self.events.append(next(work))
            except StopIteration as stop:
                return cast(T, stop.value)

    def _choose(self, messages: list[Message], choices: Sequence[str]) -> Generator[Event, None, str]:
        prompt = yield from self._writer.begin(messages)
        return (yield from self._writer.aside(prompt + self._writer.prose_marker, grammars.from_choices(choices)))


def _paragraphs(text: str) -> list[str]:
    return [part.strip("\n") for part in re.split(r"\n\s*\n", text) if part.strip()]


def _quoted(passages: Iterable[Passage]) -> tuple[Quote, ...]:
    return tuple(map(Quote.of, dict.fromkeys(passages)))
