"""Finds the passages that support an answer. It compares words, so it holds for any model, calibrated or not."""

import re
from collections.abc import Sequence

from leadrope.grounding.statement import Support
from leadrope.messages import RELEVANT, Passage
from leadrope.text import words

# Chosen on the questions of docs/benchmarks.md's "Data".
_LEAST_NEW_SHARE, _LEAST_VERDICT_SHARE, _LEAST_STRENGTH = 0.5, 0.75, 0.45
_MAX_CITATIONS = 4

_LAST_CLAUSE = re.compile(r"(?P<rest>[^(]+\w)(?P<clause>, [^,\d][^,]*| \([^()]*\))\.\s*")
_IDENTIFIER = re.compile(r"(?<![\w.-])(?:[a-z]\w*+(?:\.[a-z]\w++)++|[a-z]++_\w++|--[a-z][\w-]++)", re.ASCII)
_LIST_MARK = re.compile(r"^\s*\d{1,2}[.)]\s")
_VERDICT = re.compile(r"\W*(?:yes|no)\s*(?:[,.!]|$)", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:no|not|never|neither|none|cannot|without)\b(?! only|\.? ?\d)|n['’]t\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:]\s|\s(?:but|although|though|because)\s")
# A first word that has its capital only from standing first. Any other may be the name that was asked for.
_OPENER = re.compile(r"\W*(?:\w+(?:ly|ing|ed|ever|,)|Around|Almost|Today|Since|While|Because|Although|People)\s")
_ALTERNATIVE = re.compile(r"\b(?:or|oder|ou|o)\b|还是", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W*(?:is|are|was|were|do|does|did|has|have|had|will|can)\b(?! you)", re.IGNORECASE)
_BOUND = re.compile(r"\b(?:before|after|since|until|by|over|under|above|below|than) \W?[\d,.]+|\d{4}s\b", re.IGNORECASE)


class Overlap:
    """What a run has read, as grounds for answers to one question."""

    def __init__(self, question: str, passages: Sequence[Passage]) -> None:
        self._asked = _words_of(question)
        self._terms = {passage: _terms_of(f"{passage.title}\n{passage.text}") for passage in passages}
        self._known = set[str]().union(*self._terms.values())
        self._is_negative = bool(_DENIAL.search(question))
        self._offers_choice = bool(_ALTERNATIVE.search(question))
        exact = "" if _YES_OR_NO.match(question) else _BOUND.sub("", question)
        self._figures = set(filter(words.is_figure, words.numbers(exact)))

    @property
    def covers_question(self) -> bool:
        """Whether the years and amounts that were asked about were read: 2014's figure does not answer for 1970."""
        return self._figures <= self._known

    def support(self, statement: str) -> Support:
        """It holds if what it adds to the question, and each name and number in that, stands in relevant passages.

        Its strength is the share of its words that were read, times the citations' relevance.
        """
        statement = _LIST_MARK.sub("", statement)
        verdict = _VERDICT.match(statement)
        rest = statement[verdict.end() :] if verdict else statement
        said = _words_of(rest) or (self._asked if verdict else set())
        new = said - self._asked
        subject = set() if verdict or _OPENER.match(rest) else words.names(f"by {rest}")
        specifics = (words.numbers(rest) | words.names(rest) | subject) & new
        if not (citations := self._cover(said, new, specifics)):
            return Support(False)

        cited = set[str]().union(*(self._terms[passage] for passage in citations))
        relevance = max(passage.relevance for passage in citations)
        strength = relevance * len(said & self._known) / len(said)
        if new:
            adds = len(new & cited) >= _LEAST_NEW_SHARE * len(new) and specifics <= self._known
        elif verdict:
            adds = len(said & cited) >= _LEAST_VERDICT_SHARE * len(said)
        else:  # With no word of its own it is an echo, unless it picks from what the question offered.
            adds = self._offers_choice and said < self._asked
        denies = _DENIAL.search(rest if new else statement) and not self._is_negative
        clause = max(_CLAUSE_END.split(citations[0].text), key=lambda one: len(said & _terms_of(one)))
        denial = _DENIAL.search(clause)
        is_denied = denial and not self._is_negative and said & set(words.keywords(clause[denial.end() :])[:1])
        has_denial = any(_DENIAL.search(passage.text) for passage in citations)
        agrees = has_denial if denies else not is_denied or bool(_DENIAL.search(statement))
        return Support(adds and agrees and relevance >= RELEVANT and strength >= _LEAST_STRENGTH, citations, strength)

    def invents(self, text: str) -> bool:
        """Whether it has a name, year or amount that is neither in the question nor in what was read."""
        return not {*words.names(text), *filter(words.is_figure, words.numbers(text))} <= self._known | self._asked

    def adds_a_fact(self, text: str) -> bool:
        """As `invents`, but in a text that is in another language only figures and identifiers can be compared."""
        said, known = _words_of(text), self._known | self._asked
        exact = {*filter(words.is_figure, words.numbers(text)), *_identifiers(text)}
        return not exact <= known or (2 * len(said & known) >= len(said) and self.invents(text))

    def is_frame(self, sentence: str) -> bool:
        """Words that claim nothing: a heading, or a line that leads into a list."""
        leads_in = sentence.startswith("#") or sentence.rstrip().endswith(":") or not words.keywords(sentence)
        return leads_in and not self.invents(sentence)

    def holds_in_part(self, sentence: str) -> bool:
        """Whether it holds but for its end, as in "born in Copenhagen, Denmark". That end may be what matters most."""
        ends = _LAST_CLAUSE.fullmatch(sentence)
        return bool(ends and self._asked.isdisjoint(_words_of(ends["clause"])) and self.support(ends["rest"]).holds)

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
    return {term for term in words.keywords(text) if len(term) == 1 or not words.is_unspaced(term)} | _identifiers(text)


def _terms_of(text: str) -> set[str]:
    return {*words.terms(text), *_identifiers(text)}


def _identifiers(text: str) -> set[str]:
    """`MAX_SIZE` is an answer, though its parts only repeat the question."""
    return set(_IDENTIFIER.findall(text.lower()))
