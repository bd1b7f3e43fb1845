"""Decides whether an answer reaches the user, and with which citations. It stands whole, or falls whole."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.evidence import Evidence, Support, sentences_of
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


@dataclass(frozen=True)
class PartlySupported:
    """The sources do speak to the question, so the model may answer again."""

    sentences: int


def check(
    answer: Completion, shape: Shape, context: Context, sources: frozenset[str], writer: Writer
) -> Generator[Event, None, Finding | PartlySupported | None]:
    """The answer with its citations, if the sources support all of it; None if they support none of it."""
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
        passages += passages_of(computed)
        if not any(map(Evidence(context.task, passages).invents, _values(data))):
            return whole(quotes or _cited(evidence, values))
    elif not (evidence.covers_question or is_broad(context.task)):
        return None
    elif shape is PROSE:
        return (yield from _check_prose(answer, evidence, context.task, passages, writer))
    else:
        values = list(_values(data))
        if type(answer.value) in (int, float):
            holds = evidence.support(values[0]).holds
        else:  # A field may be a judgement, which no passage spells out.
            holds = not any(map(evidence.invents, values))
        if holds:
            return whole(quotes or _cited(evidence, values) or _quoted(_best(passages, 1)))
    judged = yield from _judged(answer.text, context.task, _best(passages, _JUDGED), writer)
    return whole(_quoted(judged.citations), judged.strength) if judged.holds else None


def closest(searches: Sequence[Step]) -> tuple[Quote, ...]:
    return _quoted(_best(passages_of(searches), _CLOSEST))


def _check_prose(
    answer: Completion, evidence: Evidence, question: str, passages: Sequence[Passage], writer: Writer
) -> Generator[Event, None, Finding | PartlySupported | None]:
    paragraphs = [text.strip("\n") for text in re.split(r"\n\s*\n", answer.text) if text.strip()]
    supports = {sentence: evidence.support(sentence) for text in paragraphs for sentence in sentences_of(text)}
    supports = {one: support for one, support in supports.items() if support.holds or not evidence.is_frame(one)}
    for sentence, support in supports.items():
        if not support.holds:
            offered = [*_best(passages, _JUDGED), *support.citations]
            supports[sentence] = yield from _judged(sentence.strip(), question, offered, writer)
            if not supports[sentence].holds:
                break
    if not supports or not all(support.holds for support in supports.values()):
        is_partly = any(support.holds or evidence.holds_in_part(one) for one, support in supports.items())
        return PartlySupported(len(supports)) if is_partly else None

    held = [[supports[one] for one in sentences_of(text) if one in supports] for text in paragraphs]
    cited = (_quoted([passage for support in some for passage in support.citations]) for some in held)
    strength = min(mean(support.strength for support in some) for some in held if some)
    claims = tuple(map(Claim, paragraphs, cited))
    return Finding(answer.text, answer.text, answer.confidence and answer.confidence * strength, claims)


def _judged(answer: str, question: str, passages: Sequence[Passage], writer: Writer) -> Generator[Event, None, Support]:
    """Words cannot follow a translation or a sum, so a capable model may name the passage that proves its answer."""
    offered = [passage for passage in dict.fromkeys(passages) if passage.relevance >= RELEVANT]
    listed = "\n".join(f"{number}. {passage.text}" for number, passage in enumerate(offered, 1))
    request = (
        f"{listed}\n\nQuestion: {question}\nProposed answer: {answer}\n\n"
        "Which passage shows that this answer is right? Reply with its number. "
        "Reply `none` if no passage does, or if the answer only says that it does not know."
    )
    messages = [Message("user", request)]
    if not (offered and writer.formatter.family.reads_results) or writer.size(messages) > writer.prompt_budget:
        return Support((), 0, False)
    choices = {str(number): (passage,) for number, passage in enumerate(offered, 1)} | {"none": ()}
    prompt = yield from writer.begin(messages)
    named = choices.get((yield from writer.aside(prompt + writer.prose_marker, grammars.from_choices(choices))), ())
    return Support(named, _JUDGED_STRENGTH, bool(named))


def _cited(evidence: Evidence, values: Sequence[str]) -> tuple[Quote, ...]:
    found = (passage for value in values for passage in evidence.support(value).citations[:1])
    return _quoted([passage for passage in found if passage.relevance >= RELEVANT])


def _best(passages: Sequence[Passage], count: int) -> list[Passage]:
    return sorted(dict.fromkeys(passages), key=lambda passage: -passage.relevance)[:count]


def _quoted(passages: Sequence[Passage]) -> tuple[Quote, ...]:
    return tuple(map(Quote.of, dict.fromkeys(passages)))


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _values(part)
    elif data is not None and not isinstance(data, bool):
        yield str(data)
