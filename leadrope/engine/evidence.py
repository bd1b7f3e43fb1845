"""Finds the passages that support an answer. It compares words, so it holds for any model, calibrated or not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from leadrope import words
from leadrope.engine.run import Claim
from leadrope.messages import RELEVANT, Passage
from leadrope.shapes import Quote

# Chosen on SmolLM2's answers; see docs/benchmarks.md.
_LEAST_NEW_SHARE, _LEAST_STRENGTH = 0.5, 0.45
_MAX_CITATIONS = 4

_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!^\d\.)[ \t]+(?=[^a-z\s])|(?<=[。！？])|(?<=\n)", re.M
)
_LAST_CLAUSE = re.compile(r"(?P<rest>[^(]+\w)(?P<clause>, (?!but|not|although)[^,\d][^,]*| \([^()]*\))(?P<stop>\.\s*)")
_LIST_MARK = re.compile(r"^\s*\d{1,2}[.)]\s")
_VERDICT = re.compile(r"\W*(?:yes|no)\s*(?:[,.!]|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Support:
    citations: tuple[Passage, ...]
    strength: float
    """The share of the statement's words that the citations hold, times their relevance."""
    holds: bool


class Evidence:
    """What a run has read, as grounds for answers to one question."""

    def __init__(self, question: str, passages: Sequence[Passage]) -> None:
        self._asked = _words_of(question)
        self._terms = {passage: set(words.terms(f"{passage.title}\n{passage.text}")) for passage in passages}
        self._known = set[str]().union(*self._terms.values())
        self._figures = set(filter(words.is_figure, self._asked))

    @property
    def covers_question(self) -> bool:
        """Whether the years and amounts that were asked about were read: 2014's figure does not answer for 1970."""
        return self._figures <= self._known

    def claims(self, answer: str) -> list[tuple[Claim, float]]:
        """The answer's paragraphs, less each sentence that has no support, and the mean strength of the others."""
        claims = []
        for paragraph in re.split(r"\n\s*\n", answer):
            weighed = [self._without_embellishment(sentence) for sentence in _sentences(paragraph)]
            if held := [support for _, support in weighed if support.holds]:
                text = "".join(sentence for sentence, support in weighed if support.holds or _is_frame(sentence))
                quotes = dict.fromkeys(passage for support in held for passage in support.citations)
                strength = sum(support.strength for support in held) / len(held)
                claims.append((Claim(text.strip(), tuple(map(Quote.of, quotes))), strength))
        return claims

    def support(self, statement: str) -> Support:
        """It holds if what it adds to the question, and each name and number in that, stands in relevant passages."""
        statement = _LIST_MARK.sub("", statement)
        verdict = _VERDICT.match(statement)
        statement = statement[verdict.end() :] if verdict else statement
        said = _words_of(statement) or (self._asked if verdict else set())
        new = said - self._asked
        specifics = (words.numbers(statement) | words.names(statement)) & new
        citations = self._cover(said, new, specifics)
        if not citations:
            return Support((), 0, False)
        cited = set[str]().union(*(self._terms[passage] for passage in citations))
        relevance = max(passage.relevance for passage in citations)
        strength = relevance * len(said & self._known) / len(said)
        adds = len(new & cited) >= _LEAST_NEW_SHARE * len(new) if new else bool(verdict) or self._is_choice(said)
        return Support(
            citations,
            strength,
            adds and specifics <= self._known and relevance >= RELEVANT and strength >= _LEAST_STRENGTH,
        )

    def _without_embellishment(self, sentence: str) -> tuple[str, Support]:
        """A model likes to end on something that it knows or invents, as in "born in Copenhagen, Denmark"."""
        support = self.support(sentence)
        ends = None if support.holds else _LAST_CLAUSE.fullmatch(sentence)
        if ends and self._asked.isdisjoint(_words_of(ends["clause"])):
            shorter = ends["rest"] + ends["stop"]
            if (better := self.support(shorter)).holds:
                return shorter, better
        return sentence, support

    def _is_choice(self, said: set[str]) -> bool:
        """An answer with no word of its own is an echo, unless it picks from what the question offered."""
        return said < self._asked

    def _cover(self, said: set[str], new: set[str], specifics: set[str]) -> tuple[Passage, ...]:
        """The passage that holds most of the words, then others for as long as they add enough."""
        weights = {term: 1 + 2 * (term in new) + 2 * (term in specifics) for term in said}
        chosen: list[Passage] = []

        def gain(passage: Passage) -> int:
            return sum(weight for term, weight in weights.items() if term in self._terms[passage])

        while self._terms and len(chosen) < _MAX_CITATIONS:
            best = max(self._terms, key=lambda passage: gain(passage) * (0.5 + passage.relevance))
            if gain(best) < (3 if chosen else 1):
                break
            chosen.append(best)
            weights = {term: weight for term, weight in weights.items() if term not in self._terms[best]}
        return tuple(chosen)


def _words_of(text: str) -> set[str]:
    """Pairs of characters are left out: they change with the order of the words."""
    return {term for term in words.keywords(text) if len(term) == 1 or not words.is_unspaced(term)}


def _sentences(paragraph: str) -> list[str]:
    cuts = [0, *(found.end() for found in _SENTENCE_END.finditer(paragraph)), len(paragraph)]
    return [paragraph[start:end] for start, end in pairwise(cuts) if start < end]


def _is_frame(sentence: str) -> bool:
    """Words that claim nothing: a heading, or a line that leads into a list."""
    return sentence.startswith("#") or sentence.rstrip().endswith(":") or not words.keywords(sentence)
