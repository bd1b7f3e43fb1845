"""Decides what of an answer reaches the user, and with which citations."""

import json
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.evidence import Evidence
from leadrope.engine.run import Claim
from leadrope.engine.writer import Completion, Writer
from leadrope.messages import RELEVANT, Context, Message, Passage, Step, passages_of
from leadrope.questions import is_broad
from leadrope.shapes import PROSE, JsonShape, Quote, Shape
from leadrope.shapes.quote import quotes_in

_CLOSEST, _JUDGED = 3, 8
# The model's word for its own answer is worth less than the passage's.
_JUDGED_STRENGTH = 0.5


@dataclass(frozen=True)
class Finding:
    value: Any
    text: str
    confidence: float | None
    claims: tuple[Claim, ...]


def check(
    answer: Completion, shape: Shape, context: Context, sources: frozenset[str], writer: Writer
) -> Generator[Event, None, Finding | None]:
    """The answer with its citations, less what the sources do not support; None if that is all of it."""
    quotes = tuple(quotes_in(answer.value))
    data = json.loads(answer.text) if isinstance(shape, JsonShape) else answer.text

    def whole(citations: tuple[Quote, ...], strength: float = 1) -> Finding:
        claim = Claim(data if isinstance(data, str) else answer.text, citations)
        return Finding(answer.value, answer.text, answer.confidence and answer.confidence * strength, (claim,))

    if not sources:
        return whole(quotes)
    passages = passages_of(step for step in context.steps if step.tool in sources)
    evidence = Evidence(context.task, passages)
    computed = [step for step in context.steps_of_task if step.tool not in sources and not step.failed]
    if computed:  # It rests on a function's result, and cites what went into that.
        values = [answer.text, *(value for step in computed for value in _values(step.arguments))]
        return whole(quotes or _cited(evidence, values))
    if not (evidence.covers_question or is_broad(context.task)):
        return None

    if shape is not PROSE:
        values = list(_values(data))
        if type(answer.value) in (int, float):
            holds = evidence.support(values[0]).holds
        else:  # A field may be a judgement, which no passage spells out.
            holds = not any(map(evidence.invents, values))
        if holds:
            return whole(quotes or _cited(evidence, values) or _best(passages, 1))
    elif weighed := evidence.claims(answer.text):
        text = "\n\n".join(claim.text for claim, _ in weighed)
        confidence = answer.confidence and answer.confidence * min(strength for _, strength in weighed)
        return Finding(text, text, confidence, tuple(claim for claim, _ in weighed))

    cited = yield from _judged(answer.text, context.task, passages, writer)
    return whole(cited, _JUDGED_STRENGTH) if cited else None


def closest(searches: Sequence[Step]) -> tuple[Quote, ...]:
    return _best(passages_of(searches), _CLOSEST)


def _judged(
    answer: str, question: str, passages: Sequence[Passage], writer: Writer
) -> Generator[Event, None, tuple[Quote, ...]]:
    """Words cannot follow a translation or a sum, so a capable model may name the passage that proves its answer."""
    offered = _best([passage for passage in passages if passage.relevance >= RELEVANT], _JUDGED)
    listed = "\n".join(f"{number}. {quote}" for number, quote in enumerate(offered, 1))
    request = (
        f"{listed}\n\nQuestion: {question}\nProposed answer: {answer}\n\n"
        "Which passage shows that this answer is right? Reply with its number. "
        "Reply `none` if no passage does, or if the answer only says that it does not know."
    )
    messages = [Message("user", request)]
    if not (offered and writer.formatter.family.reads_results) or writer.size(messages) > writer.prompt_budget:
        return ()
    choices = {str(number): (quote,) for number, quote in enumerate(offered, 1)} | {"none": ()}
    prompt = yield from writer.begin(messages)
    return choices.get((yield from writer.aside(prompt + writer.prose_marker, grammars.from_choices(choices))), ())


def _cited(evidence: Evidence, values: Sequence[str]) -> tuple[Quote, ...]:
    found = (passage for value in values for passage in evidence.support(value).citations[:1])
    return tuple(Quote.of(passage) for passage in dict.fromkeys(found) if passage.relevance >= RELEVANT)


def _best(passages: Sequence[Passage], count: int) -> tuple[Quote, ...]:
    return tuple(map(Quote.of, sorted(dict.fromkeys(passages), key=lambda passage: -passage.relevance)[:count]))


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _values(part)
    elif data is not None and not isinstance(data, bool):
        yield str(data)
