"""Some of an index's documents. Nothing else in the index can be found through them."""

import json
import math
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Self

import numpy as np

from leadrope.models.embedder import WIDTH, Embedder
from leadrope.models.encoder import Array
from leadrope.retrieval.index import Index
from leadrope.retrieval.paragraphs import Paragraph
from leadrope.sources.database import MAX_TERMS, any_of
from leadrope.sources.document import Document
from leadrope.text import words

_COLUMNS = "document, part, id, paragraphs.heading, paragraphs.text, start, unit"
_OWN = "document IN (SELECT value FROM json_each(:own))"
_MATCHING = "terms CROSS JOIN paragraphs ON id = terms.rowid WHERE terms MATCH"
_MAX_UNIT = 200
_INT8_SCALE = 3 * 127  # No number in a vector of this width and of length 1 comes near a third.
_MAX_NAMESAKES = 3  # A word that more files have in their names does not name one.


@dataclass(frozen=True)
class DocumentName:
    source: str
    """What citations call a document."""
    name: str
    """What the model and the reranker are shown. Empty if the file's name says nothing."""


def files_of(source: str) -> tuple[str, str]:
    """The files that a passage's source may be in: a `#` either begins a part, or belongs to the file's name."""
    return source, source.rpartition("#")[0]


class Corpus:
    def __init__(self, index: Index, labels: Mapping[int, DocumentName]) -> None:
        self.labels = labels
        self._index, self._own = index, json.dumps(list(labels))
        self._lock = threading.Lock()
        self._size: int | None = None
        self._numbers, self._vectors = list[int](), np.empty((0, WIDTH), np.int8)

    @classmethod
    def of(cls, documents: Iterable[tuple[DocumentName, Document]]) -> Self:
        index = Index()
        return cls(index, {index.put(b"%d" % n, document).id: label for n, (label, document) in enumerate(documents)})

    def only(self, *names: str) -> Self:
        return type(self)(self._index, {number: label for number, label in self.labels.items() if label.name in names})

    def from_sources(self, sources: Collection[str]) -> Self:
        return type(self)(self._index, {n: label for n, label in self.labels.items() if label.source in sources})

    def named_in(self, question: str) -> tuple[Self, str] | None:
        """The files that a question names, and the rest of the question."""
        files = self._files_by_term
        terms = {term for term in words.keywords(question) if 0 < len(files.get(term, ())) <= _MAX_NAMESAKES}
        rest = " ".join(word for word in question.split() if terms.isdisjoint(words.keywords(word)))
        return (self.only(*(name for term in terms for name in files[term])), rest) if terms and rest else None

    def documents(self) -> Iterator[tuple[DocumentName, Self]]:
        return ((label, type(self)(self._index, {number: label})) for number, label in self.labels.items())

    def size(self) -> int:
        """How many paragraphs it has."""
        if self._size is None:
            [(self._size,)] = self._rows(f"SELECT count(*) FROM paragraphs WHERE {_OWN}")
        return self._size

    def read(self, most: int | None = None) -> list[Paragraph]:
        """The paragraphs in order; of more than `most`, that many, evenly from the first to the last."""
        numbers = [number for (number,) in self._rows(f"SELECT id FROM paragraphs WHERE {_OWN} ORDER BY id")]
        if most and len(numbers) > most:
            numbers = [numbers[n * (len(numbers) - 1) // (most - 1)] for n in range(most)]
        return self._numbered(numbers)

    def unit_of(self, paragraph: Paragraph) -> list[Paragraph]:
        """The whole list or table that it is part of; of a very long one, the part around it."""
        near = self._numbered(range(paragraph.id - _MAX_UNIT, paragraph.id + _MAX_UNIT))
        return [one for one in near if (one.name, one.unit) == (paragraph.name, paragraph.unit)]

    def by_words(self, terms: Sequence[str], limit: int) -> list[Paragraph]:
        """The best by BM25 that have any of the terms."""
        query = f"SELECT id FROM {_MATCHING} :match AND {_OWN} ORDER BY +rank, id LIMIT :limit"
        return self._numbered([n for (n,) in self._rows(query, match=any_of(terms), limit=limit)]) if terms else []

    def with_all(self, terms: Sequence[str]) -> list[Paragraph]:
        """Of each document, the first that has all the terms."""
        match = " AND ".join(f'"{term}"' for term in terms[:MAX_TERMS])
        query = f"SELECT min(id) FROM {_MATCHING} :match AND {_OWN} GROUP BY document"
        return self._numbered([number for (number,) in self._rows(query, match=match)]) if terms else []

    def by_meaning(self, vector: Array, limit: int) -> list[Paragraph]:
        """The nearest of those that have a vector so far."""
        with self._lock:
            if len(self._numbers) < self.size() - self.waiting():
                rows = self._rows(f"SELECT id, vector FROM paragraphs WHERE {_OWN} AND vector IS NOT NULL ORDER BY id")
                self._numbers = [number for number, _ in rows]
                self._vectors = np.frombuffer(b"".join(stored for _, stored in rows), np.int8).reshape(-1, WIDTH)
            numbers, vectors = self._numbers, self._vectors
        # Not by BLAS, whose threads would go on spinning on the cores that the reranker needs next.
        nearness = np.einsum("ij,j->i", vectors, vector)
        return self._numbered([numbers[n] for n in np.argsort(-nearness, kind="stable")[:limit]])

    def waiting(self) -> int:
        """How many paragraphs have no vector yet."""
        query = f"SELECT count(*) FROM paragraphs WHERE vector IS NULL AND +{_OWN}"
        return int(self._rows(query)[0][0])

    def embed(self, embedder: Embedder, most: int) -> int:
        """Give some paragraphs their vectors, and say how many."""
        query = f"SELECT id FROM paragraphs WHERE vector IS NULL AND +{_OWN} LIMIT :most"
        if not (found := self._numbered([number for (number,) in self._rows(query, most=most)])):
            return 0
        scaled = embedder.vectors([one.in_context for one in found]) * _INT8_SCALE
        vectors = np.clip(np.round(scaled), -127, 127).astype(np.int8)
        with self._index.database.transaction(write=True) as sql:
            changes = ((vector.tobytes(), one.id, one.text) for vector, one in zip(vectors, found, strict=True))
            sql.executemany("UPDATE paragraphs SET vector = ? WHERE id = ? AND text = ?", changes)  # Ids are reused.
        return len(found)

    def weights(self, terms: Sequence[str]) -> dict[str, float]:
        """Each term's inverse frequency among the corpus's paragraphs."""
        holding = f"SELECT count(*) FROM {_MATCHING} wanted.value AND {_OWN}"
        wanted = json.dumps([any_of([term]) for term in terms[:MAX_TERMS]])
        counts = self._rows(f"SELECT ({holding}) FROM json_each(:wanted) AS wanted ORDER BY key", wanted=wanted)
        return {term: math.log((self.size() + 2) / (count + 1)) for term, (count,) in zip(terms, counts, strict=False)}

    @cached_property
    def _files_by_term(self) -> Mapping[str, list[str]]:
        files = defaultdict[str, list[str]](list)
        for label in self.labels.values():
            for term in words.keywords(PurePosixPath(label.name).stem.replace("_", " ")):
                files[term] += [label.name] * (not term.isdigit())
        return files

    def _numbered(self, numbers: Sequence[int]) -> list[Paragraph]:
        query = f"SELECT {_COLUMNS} FROM (SELECT value FROM json_each(:numbers)) CROSS JOIN paragraphs ON id = value"
        return [
            Paragraph(heading, text, start, unit, label.source + part, label.name, number)
            for document, part, number, heading, text, start, unit in self._rows(query, numbers=json.dumps([*numbers]))
            if (label := self.labels.get(document))
        ]

    def _rows(self, query: str, **values: Any) -> list[Any]:
        with self._index.database.transaction() as sql:
            return sql.execute(query, {"own": self._own, **values}).fetchall()
