"""The default verifier. The model judges the meaning, and words find the citations. It never rewrites."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import mean
from typing import Any

from leadrope.grounding.overlap import Overlap
from leadrope.grounding.statement import Statement, Support
from leadrope.messages import RELEVANT, Passage, any_relevant, most_relevant, passages_of
from leadrope.text.questions import is_broad
from leadrope.text.sentences import sentences_of

IS_THE_ANSWER = (
    "Proposed answer: {}\nDoes the text above state this, and does it answer the question? Answer Yes or No."
)
_IS_STATED = "Part of an answer: {}\nDoes the text above state all of this? Answer Yes or No."
# The model's word for its own answer is worth less than the passage's.
_JUDGED_STRENGTH = 0.5


def verify(statement: Statement) -> Support:
    overlap = Overlap(statement.question, statement.passages)
    by_words, is_long = _by_words(statement, overlap), is_broad(statement.question)
    # A record is several answers, and a model that is asked about a `false` gives the question's own answer.
    is_judged = not statement.is_typed or type(statement.data) in (str, int, float)
    if by_words.holds and (not is_judged or not (by_words.citations or statement.results)):
        return by_words
    if (odds := statement.confirm((_IS_STATED if is_long else IS_THE_ANSWER).format(statement.text))) is None:
        return by_words
    if odds < 0.5:  # Of a summary, the sources' own sentences may still be given.
        return Support(False, by_words.citations if is_long else ())
    if by_words.holds:
        return by_words
    # Words cannot follow a paraphrase or a translation. But a model will vouch for a name or a figure that it knows.
    read = [*statement.passages, *passages_of(statement.results)]
    cited = _citations(map(overlap.support, sentences_of(statement.text)))
    if Overlap(statement.question, read).adds_a_fact(statement.text) or not any_relevant(read):
        return Support(False, cited)
    return Support(True, cited or most_relevant(statement.passages, 1), odds * _JUDGED_STRENGTH)


def _by_words(statement: Statement, overlap: Overlap) -> Support:
    values = list(_values(statement.data)) if statement.is_typed else [statement.text]
    if statement.results:  # It cites what went into the calls.
        everything = Overlap(statement.question, [*statement.passages, *passages_of(statement.results)])
        arguments = (value for step in statement.results for value in _values(step.arguments))
        holds = not any(map(everything.invents, values))
        return Support(True, _cited(overlap, [statement.text, *arguments])) if holds else Support(False)
    if not (overlap.covers_question or is_broad(statement.question)):
        return Support(False)
    if not statement.is_typed:
        return _of_prose(statement.text, overlap)
    holds = _typed_holds(statement.data, values, overlap)
    return Support(True, _cited(overlap, values) or most_relevant(statement.passages, 1)) if holds else Support(False)


def _of_prose(text: str, overlap: Overlap) -> Support:
    supports = {sentence: overlap.support(sentence) for sentence in sentences_of(text)}
    supports = {one: support for one, support in supports.items() if support.holds or not overlap.is_frame(one)}
    if all(support.holds for support in supports.values()):
        return Support(True, _citations(supports.values()), mean([one.strength for one in supports.values()] or [1]))
    return Support(
        False, _citations(each for one, each in supports.items() if each.holds or overlap.holds_in_part(one))
    )


def _typed_holds(data: Any, values: list[str], overlap: Overlap) -> bool:
    if type(data) in (int, float):
        return overlap.support(values[0]).holds
    return not any(map(overlap.invents, values))  # A field may be a judgement, which no passage spells out.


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
