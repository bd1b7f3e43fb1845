"""Scores sentences against a question: by the weight of its words that they hold, and by the reranker."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leadrope.messages import Passage
from leadrope.models.reranker import Reranker
from leadrope.retrieval.index import Corpus
from leadrope.retrieval.paragraphs import Paragraph
from leadrope.text import words

_RERANKED_TOKENS, _RERANKED_AT_LEAST = 560, 6  # The reranker's time is most of a search's.
_PARAGRAPH_WEIGHT = 0.3
_LOWEST_LOGIT, _LOGITS_PER_POINT = -12, 8


@dataclass(eq=False)
class RankedSentence:
    sentence: Passage
    paragraph: Paragraph
    terms: frozenset[str]
    """Its own, and its title's."""
    share: float
    """How much of the question's weight is in those terms."""
    coverage: float
    """That share, plus half of what is only elsewhere in its paragraph."""
    score: float
    relevance: float

    @property
    def in_context(self) -> str:
        subject = self.paragraph.heading.replace("\n", ", ")
        return f"{subject}: {self.sentence.text}" if subject else self.sentence.text


def tokens_of(text: str) -> int:
    """An estimate, for any script and vocabulary."""
    return len(text.encode(errors="replace")) // 4 + 1


def by_words(corpus: Corpus, terms: Sequence[str], hits: Sequence[tuple[Paragraph, float]]) -> Iterator[RankedSentence]:
    """The sentences of the paragraphs that a search gave."""
    weights = corpus.weights(terms) if hits else {}
    weights = {term: weight * _importance(term) for term, weight in weights.items()}
    total, best = sum(weights.values()), max((bm25 for _, bm25 in hits), default=0) or 1

    def share(held: frozenset[str]) -> float:
        return sum(weight for term, weight in weights.items() if term in held) / total

    for paragraph, bm25 in hits:
        title, sentences = frozenset(words.terms(paragraph.title)), paragraph.sentences
        each = [title.union(words.terms(sentence.text)) for sentence in sentences]
        around = share(title.union(*each))
        for sentence, own in zip(sentences, each, strict=True):
            coverage = (share(own) + around) / 2
            score = coverage + _PARAGRAPH_WEIGHT * bm25 / best
            yield RankedSentence(sentence, paragraph, own, share(own), coverage, score, _relevance(coverage, None))


def rerank(question: str, ranked: Sequence[RankedSentence], reranker: Reranker) -> None:
    """Add the reranker's judgement of the best candidates. The others count as no better than the worst of those."""
    top, room = list[RankedSentence](), _RERANKED_TOKENS
    for candidate in ranked:
        room -= tokens_of(question + candidate.in_context)
        if room < 0 and len(top) >= _RERANKED_AT_LEAST:
            break
        top.append(candidate)
    logits = reranker.scores(question, [candidate.in_context for candidate in top])
    for candidate, logit in zip(top, logits, strict=True):
        candidate.score += (logit - _LOWEST_LOGIT) / _LOGITS_PER_POINT
        candidate.relevance = _relevance(candidate.coverage, logit)
    for candidate in ranked[len(top) :]:
        candidate.relevance = _relevance(candidate.coverage, min(logits))


def _importance(term: str) -> float:
    if words.is_figure(term):  # A word may be put another way, but another year or amount is another fact.
        return 2
    return 0.3 if len(term) == 2 and words.is_unspaced(term) else 1  # Half of all pairs straddle two words.


def _relevance(coverage: float, logit: float | None) -> float:
    """Either signal can outweigh the other: the reranker underrates terse notes, and words miss a paraphrase.

    Without a reranker, 40% of the question's weight is enough. See docs/benchmarks.md.
    """
    evidence = 12 * (coverage - 0.4) + (0 if logit is None else max(logit, -8.5) + 1.8)
    return 1 / (1 + math.exp(-evidence / 3))
