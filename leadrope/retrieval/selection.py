"""Chooses the sentences that a model gets to read, since reading the prompt is most of a small model's time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TypeVar

from leadrope.messages import RELEVANT, Passage, any_relevant
from leadrope.models.reranker import Reranker
from leadrope.retrieval.index import Corpus
from leadrope.retrieval.paragraphs import Paragraph
from leadrope.retrieval.ranking import RankedSentence, by_words, rerank, tokens_of
from leadrope.text import questions, words

_PARAGRAPHS, _COPIES = 10, 10
_LEADS, _LINKS, _CLOSEST = 2, 2, 3
# A sentence that scores this much under the best is not worth its time.
_MARGIN = 1.3
_LINK_SHARE = 0.25
_BROAD_FACTOR = 3
_OVERVIEW_PARAGRAPHS = 2000
_FRAGMENT = 40
_LABEL = re.compile(rf".{{0,{_FRAGMENT}}}[^.!?。！？]")
_REFERS_BACK = re.compile(r"(?:He|She|It|They|This|These|That|His|Her|Its|Their|There)\b")

Identity = tuple[str, frozenset[str]]
T = TypeVar("T")


@dataclass(frozen=True)
class Selector:
    tokens: int
    """About how much to give for one question; a broad one gets three times that."""
    reranker: Reranker | None = None

    def select(
        self,
        question: str,
        corpora: Sequence[Corpus],
        read: Collection[Passage] = (),
        note: Callable[[str], None] = lambda _: None,
    ) -> list[Passage]:
        """What bears on the question and has not been `read`; if nothing does, the few that come closest.

        A summary could be taken to cover everything, so `note` is told how much was read for it.
        """
        if not questions.is_broad(question):
            return self._about(question, corpora, read, broad=False)
        subject = questions.subject(question)
        named = [
            corpus.only(one.name) for corpus in corpora for one in corpus.labels.values() if _names(subject, one.name)
        ]
        if named or not words.keywords(subject):
            paragraphs = [one for corpus in named or corpora for one in corpus.read(_OVERVIEW_PARAGRAPHS)]
            found, how = self.overview(paragraphs), "taken evenly from start to end"
            is_all = len(found) == sum(len(paragraph.sentences) for paragraph in paragraphs)
        else:
            found, how, is_all = self._about(subject, corpora, read, broad=True), "those that best match it", False
        if any_relevant(found) and not is_all:
            total = sum(corpus.size() for corpus in named or corpora)
            note(f"For this request, only {len(found):,} sentences of {total:,} paragraphs were read: {how}.")
        return found

    def _about(
        self, subject: str, corpora: Sequence[Corpus], read: Collection[Passage], *, broad: bool
    ) -> list[Passage]:
        terms = words.keywords(subject) or words.terms(subject)
        seen, limit = {_identity(passage, terms) for passage in read}, _PARAGRAPHS + len(read)
        found = (c for corpus in corpora for c in by_words(corpus, terms, _paragraphs(corpus, terms, limit)))
        ranked = _unseen(found, terms, seen)
        if ranked and self.reranker and self.reranker.can_read(subject):
            rerank(subject, ranked, self.reranker)
            ranked = _best_first(ranked)

        leads = [lead for lead in ranked[:_LEADS] if lead.relevance >= RELEVANT]
        if not leads:
            return _within(self.tokens, ranked[:_CLOSEST])
        if broad:
            return _within(self.tokens * _BROAD_FACTOR, (c for c in ranked if _is_on_subject(c, leads[0])))
        links = _unseen(
            (link for lead in leads for corpus in corpora for link in _links(lead, corpus, terms)), terms, seen
        )
        rest = (candidate for candidate in ranked if candidate.score >= ranked[0].score - _MARGIN)
        return _within(self.tokens, chain(leads[:1], _context(leads[0], ranked, terms), leads, links[:_LINKS], rest))

    def overview(self, paragraphs: Sequence[Paragraph]) -> list[Passage]:
        """A digest in the text's own words: a first sentence of each section, then a second, and so on.

        Sections and paragraphs are taken from all over, so that the room does not run out on the first pages.
        """
        sections: dict[tuple[str, str], list[list[Passage]]] = {}
        for paragraph in paragraphs:
            sections.setdefault((paragraph.source, paragraph.heading), []).append(paragraph.sentences)
        order = _in_turns(_spread([_in_turns(_spread(section)) for section in sections.values()]))
        chosen = set(_fitting(self.tokens * _BROAD_FACTOR, order))
        return [sentence for section in sections.values() for sentence in chain(*section) if sentence in chosen]

    def around(self, hits: Sequence[Passage], paragraphs: Sequence[Paragraph]) -> list[Passage]:
        """The other sentences of a document that stand nearest to the hits."""
        sentences = [sentence for paragraph in paragraphs for sentence in paragraph.sentences]
        places = {(hit.source, hit.start): hit.relevance for hit in hits}
        anchors = {n for n, sentence in enumerate(sentences) if (sentence.source, sentence.start) in places}
        unread = [n for n in range(len(sentences)) if anchors and n not in anchors]
        unread.sort(key=lambda n: min(abs(n - anchor) for anchor in anchors))
        chosen = set(_fitting(self.tokens * 2, (sentences[n] for n in unread)))
        return [replace(sentence, relevance=max(places.values())) for sentence in sentences if sentence in chosen]


def _names(subject: str, file: str) -> bool:
    """Whether the subject is this file, by its name with its ending."""
    name = file.rpartition("/")[2].casefold()
    return "." in name and name in subject.casefold() and set(words.keywords(subject)) <= set(words.terms(file))


def _spread(items: Sequence[T]) -> list[T]:
    """The first, the last, the middle, the quarters and so on: however few are taken, they cover the whole."""
    order, gaps = [0, len(items) - 1][: len(items)], [(0, len(items) - 1)]
    for low, high in gaps:
        if high - low > 1:
            order.append(middle := (low + high) // 2)
            gaps += [(low, middle), (middle, high)]
    return [items[n] for n in order]


def _is_on_subject(candidate: RankedSentence, best: RankedSentence) -> bool:
    """The reranker has time for only a few sentences, and a broad answer needs many."""
    if candidate.coverage >= 0.7 * best.coverage:
        candidate.relevance = max(candidate.relevance, RELEVANT)
    return candidate.relevance >= RELEVANT


def _context(best: RankedSentence, ranked: Sequence[RankedSentence], terms: Sequence[str]) -> Iterator[RankedSentence]:
    """The neighbours that a sentence needs: one that it refers to or that refers to it, and those of a fragment."""
    paragraph = sorted((c for c in ranked if c.paragraph is best.paragraph), key=lambda c: c.sentence.start)
    place = paragraph.index(best)
    before, after = paragraph[max(place - 1, 0) : place], paragraph[place + 1 : place + 2]
    for neighbour in before + after:
        later = best if neighbour in before else neighbour
        if (
            _REFERS_BACK.match(later.sentence.text)
            or min(len(best.sentence.text), len(later.sentence.text)) < _FRAGMENT
            or (later is best and _LABEL.fullmatch(neighbour.sentence.text))
        ):
            yield replace(neighbour, relevance=best.relevance)
    for figure in (term for term in terms if words.is_figure(term) and term not in best.terms):  # "In 2019, ..."
        yield from [replace(c, relevance=best.relevance) for c in paragraph[:place] if figure in c.terms][-1:]


def _links(lead: RankedSentence, corpus: Corpus, terms: Sequence[str]) -> Iterator[RankedSentence]:
    """The second hop: in documents whose title the lead names, the sentences with the rest of the question."""
    names = sorted(words.names(f"in {lead.sentence.text}"))
    rest = [term for term in terms if term not in lead.terms]

    def is_named(paragraph: Paragraph) -> bool:
        title = set(words.keywords(re.split(r"[(,.\n]", paragraph.heading or paragraph.name)[0]))
        return paragraph.name != lead.paragraph.name and title <= lead.terms and not title.isdisjoint(names)

    hits = _paragraphs(corpus, [*rest, *names], _PARAGRAPHS, names) if names else []
    for link in by_words(corpus, rest or terms, [hit for hit in hits if is_named(hit[0])]):
        if link.share >= _LINK_SHARE:
            is_first = link.sentence.start == link.paragraph.start  # That one says what the subject is.
            score = link.share + 0.3 * (is_first + link.score - link.coverage)
            yield replace(link, score=score, relevance=lead.relevance)


def _paragraphs(
    corpus: Corpus, terms: Sequence[str], limit: int, headed: Sequence[str] = ()
) -> list[tuple[Paragraph, float]]:
    """The best different ones: a folder often holds several versions of a document."""
    hits: dict[Identity, tuple[Paragraph, float]] = {}
    for hit in corpus.search(terms, limit * _COPIES, headed=headed):
        if len(hits) < limit:
            hits.setdefault(_identity(hit[0], terms), hit)
    return list(hits.values())


def _identity(passage: Passage | Paragraph, terms: Sequence[str]) -> Identity:
    """The same words elsewhere, however laid out, are a copy, unless the question names where they stand."""
    text = " ".join(passage.text.replace("`", "").split())  # Other marks may tell: 1.5 is not 15, nor -5 5.
    return text, frozenset(words.terms(passage.title)).intersection(terms)


def _unseen(
    candidates: Iterable[RankedSentence], terms: Sequence[str], seen: Collection[Identity]
) -> list[RankedSentence]:
    unseen: dict[Identity, RankedSentence] = {}
    for candidate in _best_first(candidates):
        if (identity := _identity(candidate.sentence, terms)) not in seen:
            unseen.setdefault(identity, candidate)
    return list(unseen.values())


def _best_first(candidates: Iterable[RankedSentence]) -> list[RankedSentence]:
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _within(tokens: int, candidates: Iterable[RankedSentence]) -> list[Passage]:
    """As many as fit, source by source with the best first, and within each in the order of the text."""
    passages: dict[Passage, Passage] = {}
    for candidate in candidates:
        known = passages.get(candidate.sentence)
        if not known or known.relevance < candidate.relevance:
            passages[candidate.sentence] = replace(candidate.sentence, relevance=candidate.relevance)
    chosen = list(_fitting(tokens, passages.values()))
    sources = list(dict.fromkeys(passage.source for passage in chosen))
    return sorted(chosen, key=lambda passage: (sources.index(passage.source), passage.start))


def _fitting(tokens: int, passages: Iterable[Passage]) -> Iterator[Passage]:
    for count, passage in enumerate(passages):
        if (tokens := tokens - tokens_of(passage.text)) < 0 and count:
            return
        yield passage


def _in_turns(groups: Iterable[Iterable[Passage]]) -> Iterator[Passage]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
