"""The default verifier: it compares words, and asks the model where words cannot tell. It never rewrites."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import mean
from typing import Any

from leadrope.grounding.overlap import Overlap
from leadrope.grounding.statement import Statement, Support
from leadrope.messages import RELEVANT, Passage, most_relevant, passages_of
from leadrope.text.questions import is_broad
from leadrope.text.sentences import sentences_of

_JUDGED = 8
# The model's word for its own answer is worth less than the passage's.
_JUDGED_STRENGTH = 0.5


def verify(statement: Statement) -> Support:
    overlap, passages = Overlap(statement.question, statement.passages), statement.passages
    values = list(_values(statement.data)) if statement.is_typed else [statement.text]
    if statement.results:  # It cites what went into the calls.
        passages = [*passages, *passages_of(statement.results)]
        if not any(map(Overlap(statement.question, passages).invents, values)):
            arguments = (value for step in statement.results for value in _values(step.arguments))
            return Support(True, _cited(overlap, [statement.text, *arguments]))
    elif not (overlap.covers_question or is_broad(statement.question)):
        return Support(False)
    elif not statement.is_typed:
        return _of_prose(statement, overlap)
    elif _typed_holds(statement.data, values, overlap):
        return Support(True, _cited(overlap, values) or most_relevant(passages, 1))
    return _judged(statement.text, statement, most_relevant(passages, _JUDGED))


def _of_prose(statement: Statement, overlap: Overlap) -> Support:
    supports = {sentence: overlap.support(sentence) for sentence in sentences_of(statement.text)}
    supports = {one: support for one, support in supports.items() if support.holds or not overlap.is_frame(one)}
    for sentence, support in supports.items():
        if not support.holds:
            offered = [*most_relevant(statement.passages, _JUDGED), *support.citations]
            if not (judged := _judged(sentence.strip(), statement, offered)).holds:
                parts = (each for one, each in supports.items() if each.holds or overlap.holds_in_part(one))
                return Support(False, _citations(parts))
            supports[sentence] = judged
    return Support(True, _citations(supports.values()), mean([one.strength for one in supports.values()] or [1]))


def _typed_holds(data: Any, values: list[str], overlap: Overlap) -> bool:
    if type(data) in (int, float):
        return overlap.support(values[0]).holds
    return not any(map(overlap.invents, values))  # A field may be a judgement, which no passage spells out.


def _judged(text: str, statement: Statement, passages: Sequence[Passage]) -> Support:
    """Words cannot follow a translation or a sum, so the model may name the passage that proves its answer."""
    relevant = (passage for passage in dict.fromkeys(passages) if passage.relevance >= RELEVANT)
    offered = {str(number): passage for number, passage in enumerate(relevant, 1)}
    listed = "\n".join(f"{number}. {passage.text}" for number, passage in offered.items())
    request = (
        f"{listed}\n\nQuestion: {statement.question}\nProposed answer: {text}\n\n"
        "Which passage shows that this answer is right? Reply with its number. "
        "Reply `none` if no passage does, or if the answer only says that it does not know."
    )
    named = offered.get(statement.ask(request, [*offered, "none"]) or "") if offered else None
    return Support(True, [named], _JUDGED_STRENGTH) if named else Support(False)


def _cited(overlap: Overlap, values: Sequence[str]) -> list[Passage]:
    found = (passage for value in values for passage in overlap.support(value).citations[:1])
    return [passage for passage in found if passage.relevance >= RELEVANT]


def _citations(supports: Iterable[Support]) -> list[Passage]:
    return [passage for support in supports for passage in support.citations]


def _values(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for part in data.values() if isinstance(data, dict) else data:
            yield from _values(part)
    elif data is not None and not isinstance(data, bool):
        yield str(data)
