"""Ranks paragraphs for a question: found by word and by meaning, fused, and reranked."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import PurePosixPath

from leadrope.errors import DownloadError
from leadrope.messages import Passage
from leadrope.models import embedder, reranker
from leadrope.retrieval.corpus import Corpus
from leadrope.retrieval.paragraphs import Paragraph, tokens_of
from leadrope.system import cores
from leadrope.system.background import in_background
from leadrope.text import words

log = logging.getLogger("leadrope")

_CANDIDATES = 60
_RERANKED_TOKENS = 3000  # The reranker's time is most of a search's.
# Reciprocal rank fusion. Words find the answer first more often than this embedder does.
_RANK_OFFSET, _WEIGHT_OF_WORDS = 10, 1.5
# In the reranker's logits: what having all the question's words is worth, and the score at which relevance is a half.
_FOR_WORDS, _EVEN, _SCALE = 6, -5, 3


@dataclass(frozen=True)
class Helpers:
    embedder: embedder.Embedder
    reranker: reranker.Reranker


def load_helpers() -> Helpers:
    other = in_background(reranker.load)
    return Helpers(embedder.load(), other.result())


@cache
def helpers() -> Helpers | None:
    try:
        return load_helpers()
    except DownloadError as error:
        log.warning("Searching by keyword alone, since the models for meaning are not on disk. %s", error)
        return None


@dataclass(frozen=True)
class Hit:
    paragraph: Paragraph
    corpus: Corpus
    score: float
    weights: dict[str, float]
    """Each of the question's terms, and its share of their weight."""

    @property
    def relevance(self) -> float:
        return _relevance(self.score)

    @property
    def terms(self) -> set[str]:
        """Those of the question that it has."""
        return self.weights.keys() & words.terms(f"{self.paragraph.title} {self.paragraph.text}")

    def passages(self, paragraph: Paragraph) -> list[Passage]:
        """The sentences of its paragraph or a neighbour. The question's words put one a little ahead."""
        return [
            replace(one, relevance=_relevance(self.score + _share(self.weights, one.text)))
            for one in paragraph.sentences
        ]


def ranked(question: str, corpora: Sequence[Corpus], helpers: Helpers | None, read: Collection[Passage]) -> list[Hit]:
    """Best first, without what has been `read`, and without copies: a folder often holds versions of a document."""
    terms = words.keywords(question) or words.terms(question)
    places = {(passage.source, passage.start) for passage in read}
    seen = {_identity(passage.text, passage.title, terms) for passage in read}
    hits, room = list[Hit](), _RERANKED_TOKENS
    with cores.claimed():
        for hit in _fused(question, terms, corpora, helpers):
            paragraph = hit.paragraph
            own = {_identity(one.text, one.title, terms) for one in paragraph.sentences}
            if (paragraph.source, paragraph.start) not in places and not own <= seen:
                seen |= own
                hits.append(replace(hit, score=sum(hit.weights[term] for term in hit.terms)))
                if (room := room - tokens_of(question) - min(tokens_of(paragraph.in_context), reranker.MAX_TEXT)) < 0:
                    break
        if helpers:
            logits = helpers.reranker.scores(question, [_with_file_name(hit.paragraph) for hit in hits])
        else:  # Then 40% of the question's weight makes a paragraph relevant.
            logits = [_EVEN + _FOR_WORDS * (hit.score - 0.8) for hit in hits]
    # Either signal can outweigh the other: the reranker underrates terse notes, and words miss a paraphrase.
    hits = [replace(hit, score=logit + _FOR_WORDS * hit.score) for hit, logit in zip(hits, logits, strict=True)]
    return sorted(hits, key=lambda hit: -hit.score)


def _fused(question: str, terms: Sequence[str], corpora: Sequence[Corpus], helpers: Helpers | None) -> Iterable[Hit]:
    vector = helpers.embedder.vectors([question])[0] if helpers else None
    hits, points = dict[Paragraph, Hit](), Counter[Paragraph]()
    for corpus in corpora:
        weights = {term: weight * _importance(term) for term, weight in corpus.weights(terms).items()}
        weights = {term: weight / sum(weights.values()) for term, weight in weights.items()}
        rankings = [(corpus.by_words(terms, _CANDIDATES), _WEIGHT_OF_WORDS)]
        if vector is not None:
            rankings.append((corpus.by_meaning(vector, _CANDIDATES), 1))
        # A manual's name drowns out what is asked about it, and most of its paragraphs do not have that name.
        if helpers and (named := corpus.named_in(question)):
            files, rest = named
            rankings.append((files.by_meaning(helpers.embedder.vectors([rest])[0], _CANDIDATES), _WEIGHT_OF_WORDS))
        for found, weight in rankings:
            for rank, paragraph in enumerate(found):
                hits[paragraph] = Hit(paragraph, corpus, 0, weights)
                points[paragraph] += round(1e6 * weight / (_RANK_OFFSET + rank))
    return (hits[paragraph] for paragraph, _ in points.most_common())


def _with_file_name(paragraph: Paragraph) -> str:
    """A manual's pages seldom repeat what it is a manual of."""
    name = PurePosixPath(paragraph.name).stem
    return f"{name}, {paragraph.in_context}" if name else paragraph.in_context


def _share(weights: dict[str, float], text: str) -> float:
    held = set(words.terms(text))
    return sum(weight for term, weight in weights.items() if term in held)


def _importance(term: str) -> float:
    if words.is_figure(term):  # A word may be put another way, but another year or amount is another fact.
        return 2
    return 0.3 if len(term) == 2 and words.is_unspaced(term) else 1  # Half of all pairs straddle two words.


def _relevance(score: float) -> float:
    return 1 / (1 + math.exp((_EVEN - score) / _SCALE))


def _identity(text: str, title: str, terms: Sequence[str]) -> tuple[str, frozenset[str]]:
    """The same words elsewhere, however laid out, are a copy, unless the question names where they stand."""
    plain = " ".join(text.replace("`", "").split())  # Other marks may tell: 1.5 is not 15, nor -5 5.
    return plain, frozenset(words.terms(title)).intersection(terms)
