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
from leadrope.messages import Message, Passage, Step, most_relevant, passages_of
from leadrope.shapes import JsonShape, Quote
from leadrope.shapes.quote import quotes_in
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
    """None if the sources support none of it. Without sources, there is nothing to check it against."""
    data = json.loads(answer.text) if isinstance(state.shape, JsonShape) else answer.text
    sources, is_prose = state.toolbox.sources, state.is_prose
    by_paragraph = bool(sources) and is_prose and not _results(state)
    texts = (_paragraphs(answer.text) if by_paragraph else []) or [answer.text]

    supports = list[Support]()
    for text in texts:
        may_ask = all(support.holds for support in supports)
        checking = support_of(state, text, verifier, data=None if is_prose else data, may_ask=may_ask)
        supports.append((yield from checking) if sources else Support(True))
    supports[0] = replace(supports[0], citations=[*state.inquiry.citations * supports[0].holds, *supports[0].citations])

    is_cited = any(support.citations for support in supports)
    if not all(support.holds for support in supports):
        return PartlySupported(len(sentences_of(answer.text)) > 1) if is_prose and is_cited else None
    if by_paragraph and not is_cited:  # Only a heading, say.
        return None
    quotes, texts = tuple(quotes_in(answer.value)), [data] if not is_prose and isinstance(data, str) else texts
    claims = tuple(Claim(text, quotes or _quoted(one.citations)) for text, one in zip(texts, supports, strict=True))
    confidence = answer.confidence and answer.confidence * min(support.strength for support in supports)
    return Accepted(answer.value, answer.text, confidence, claims)


def support_of(
    state: RunState, text: str, verifier: Verifier, hop: str = "", *, data: Any = None, may_ask: bool = True
) -> Generator[Event, None, Support]:
    """For a part of the answer, or for the answer to a hop on the way."""
    judge, question, is_typed = _Judge(state, hop), hop or state.inquiry.question, not (hop or state.is_prose)
    passages = passages_of(step for step in state.context.steps if step.tool in state.toolbox.sources)
    statement = Statement(text, question, passages, _results(state), is_typed, data)
    if may_ask:
        statement = replace(statement, confirm=judge.confirm, ask=judge.ask if state.policy.judges else statement.ask)
    support = verifier(statement)
    yield from judge.events
    return support


def closest(searches: Sequence[Step]) -> tuple[Quote, ...]:
    return _quoted(most_relevant(passages_of(searches), _CLOSEST))


class _Judge:
    """Lets a verifier, which is a plain function, ask the model. The events of that are kept for the run to report."""

    def __init__(self, state: RunState, hop: str) -> None:
        self._state, self._writer, self._hop = state, state.writer, hop
        self.events: list[Event] = []

    def ask(self, request: str, choices: Sequence[str]) -> str | None:
        messages = [Message("user", request)]
        if self._writer.size(messages) > self._writer.prompt_budget:
            return None
        choice = self._run(self._choose(messages, choices))
        return choice if choice in choices else None

    def confirm(self, request: str) -> float | None:
        state = self._state
        if (least := state.policy.least_support) is None:
            return None
        messages = self._run(state.transcript.fitted(request=lambda _: state.inquiry.request(request, self._hop)))
        if (odds := self._run(self._writer.odds_of_yes(messages))) is None:
            return None
        unbiased = odds * (1 - least) / (odds * (1 - least) + (1 - odds) * least)
        return unbiased if state.policy.judges else min(unbiased, 0.5)  # It may then object, but not vouch.

    def _run(self, work: Generator[Event, None, T]) -> T:
        while True:
            try:
                self.events.append(next(work))
            except StopIteration as stop:
                return cast(T, stop.value)

    def _choose(self, messages: list[Message], choices: Sequence[str]) -> Generator[Event, None, str]:
        prompt = yield from self._writer.begin(messages)
        return (yield from self._writer.aside(prompt + self._writer.prose_marker, grammars.from_choices(choices)))


def _results(state: RunState) -> list[Step]:
    return [step for step in state.context.steps_of_task if step.tool not in state.toolbox.sources and not step.failed]


def _paragraphs(text: str) -> list[str]:
    return [part.strip("\n") for part in re.split(r"\n\s*\n", text) if part.strip()]


def _quoted(passages: Iterable[Passage]) -> tuple[Quote, ...]:
    return tuple(map(Quote.of, dict.fromkeys(passages)))
