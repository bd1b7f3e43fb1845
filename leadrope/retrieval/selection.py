"""Chooses what a model gets to read, since reading the prompt is most of a small model's time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TypeVar

from leadrope.messages import RELEVANT, Passage, any_relevant
from leadrope.retrieval.corpus import Corpus
from leadrope.retrieval.paragraphs import Paragraph, tokens_of
from leadrope.retrieval.ranking import Helpers, Hit, ranked
from leadrope.text import questions, words

# A paragraph that scores this much under the best is not worth its time.
_MARGIN = 5
_GOOD_PART = 0.2  # Of the weight of the question's words.
_CLOSEST, _NEAREST = 2, 6  # Paragraphs: for a question that none is relevant to, and for a search of remarks.
_BROAD_FACTOR, _LIST_FACTOR = 3, 2
_OVERVIEW_PARAGRAPHS = 2000

T = TypeVar("T")


@dataclass(frozen=True)
class Selector:
    tokens: int
    """About how much to give for one question; a broad one gets three times that."""
    helpers: Helpers | None = None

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
            return _whole_units(ranked(question, corpora, self.helpers, read), self.tokens, _MARGIN, note)
        subject = questions.subject(question)
        named = [
            corpus.only(one.name) for corpus in corpora for one in corpus.labels.values() if _names(subject, one.name)
        ]
        if named or not words.keywords(subject):
            paragraphs = [one for corpus in named or corpora for one in corpus.read(_OVERVIEW_PARAGRAPHS)]
            found, how = self.overview(paragraphs), "taken evenly from start to end"
            is_all = len(found) == sum(len(paragraph.sentences) for paragraph in paragraphs)
        else:
            hits = ranked(subject, corpora, self.helpers, read)
            found = _whole_units(hits, self.tokens * _BROAD_FACTOR, _MARGIN * _BROAD_FACTOR, note)
            how, is_all = "those that best match it", False
        if any_relevant(found) and not is_all:
            total = sum(corpus.size() for corpus in named or corpora)
            note(f"For this request, only {len(found):,} sentences of {total:,} paragraphs were read: {how}.")
        return found

    def nearest(self, question: str, corpus: Corpus) -> list[Passage]:
        """For remarks in passing, which seldom look like an answer to the reranker. It is left to the model to say
        whether they are one, and a correction is given however far it is behind what it corrects."""
        hits = {hit.paragraph: hit for hit in ranked(question, [corpus], self.helpers, ())}
        vector = self.helpers.embedder.vectors([question])[0] if self.helpers else None
        by_meaning = [] if vector is None else corpus.by_meaning(vector, _NEAREST)
        by_score = [paragraph for paragraph, hit in hits.items() if hit.relevance >= RELEVANT][: _NEAREST // 2]
        chosen = [
            hits[paragraph] for paragraph in dict.fromkeys(_in_turns([by_score, by_meaning])) if paragraph in hits
        ]
        found = (passage for hit in chosen for passage in hit.passages(hit.paragraph))
        return [replace(one, relevance=max(one.relevance, RELEVANT)) for one in _fitting(self.tokens, found)]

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


def _whole_units(hits: Sequence[Hit], tokens: int, margin: float, note: Callable[[str], None]) -> list[Passage]:
    """The best paragraphs, each with the rest of its list or table if that fits. A document's stand in its order."""
    relevant = [hit for hit in hits if hit.relevance >= RELEVANT and hit.score >= hits[0].score - 2 * margin]
    wanted = [*_covering(relevant), *(hit for hit in relevant if hit.score >= hits[0].score - margin)]
    chosen: dict[Paragraph, Hit] = {}
    for hit in wanted or hits[:_CLOSEST]:
        room = tokens - _size(chosen)
        unit = [one for one in hit.corpus.unit_of(hit.paragraph) if one not in chosen]
        # Half a list is worse than none, so the best one, or one with several hits, may take more than its share.
        is_asked_for = len({other.paragraph for other in wanted}.intersection(unit)) > 2
        most = room * (_LIST_FACTOR if is_asked_for or not (chosen or hit.paragraph.is_row) else 1)
        if _size(unit) <= most:
            chosen |= dict.fromkeys(unit, hit)
        elif not chosen or (_size([hit.paragraph]) <= room and not _is_lesser_row(hit, chosen.values())):
            if not chosen and hit.paragraph.is_row and wanted:
                note(f"Only some rows of a table in `{hit.paragraph.source}` were read. For sums, use it as a table.")
            chosen.setdefault(hit.paragraph, hit)
    sources = list(dict.fromkeys(paragraph.source for paragraph in chosen))
    in_order = sorted(chosen, key=lambda paragraph: (sources.index(paragraph.source), paragraph.start))
    return [passage for paragraph in in_order for passage in chosen[paragraph].passages(paragraph)]


def _covering(hits: Sequence[Hit]) -> Iterator[Hit]:
    """The best, and those that add a good part of the question, such as the other of two things compared."""
    covered = set[str]()
    for hit in hits:
        if hit is hits[0] or sum(hit.weights[term] for term in hit.terms - covered) >= _GOOD_PART:
            covered |= hit.terms
            yield hit


def _is_lesser_row(hit: Hit, chosen: Iterable[Hit]) -> bool:
    """Rows look alike, so one with only a part of what another row has of the question would be taken for that row."""
    place = hit.paragraph.source, hit.paragraph.unit
    others = (one for one in chosen if (one.paragraph.source, one.paragraph.unit) == place)
    return hit.paragraph.is_row and any(hit.terms < other.terms for other in others)


def _size(paragraphs: Iterable[Paragraph]) -> int:
    return sum(tokens_of(passage.shown) for paragraph in paragraphs for passage in paragraph.sentences)


def _fitting(tokens: int, passages: Iterable[Passage]) -> Iterator[Passage]:
    for count, passage in enumerate(passages):
        if (tokens := tokens - tokens_of(passage.text)) < 0 and count:
            return
        yield passage


def _in_turns(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))
