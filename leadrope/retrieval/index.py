"""Paragraphs of documents in SQLite, found by keyword."""

import json
import math
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from leadrope.retrieval.paragraphs import Paragraph, paragraphs
from leadrope.sources.database import INDEX, MAX_TERMS, Database, any_of
from leadrope.sources.document import Document
from leadrope.text import words

VERSION = 1
"""Of the tables, and of how `words.terms` fills them. A change to either needs a migration."""
# AUTOINCREMENT, because a reader may still hold the number of a document that another process has deleted.
_SCHEMA = """
CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, origin BLOB UNIQUE, stamp TEXT, problem TEXT);
CREATE TABLE paragraphs (id INTEGER PRIMARY KEY, document INTEGER, part TEXT, heading TEXT, start INTEGER, text TEXT);
CREATE INDEX paragraphs_of_document ON paragraphs (document);
CREATE VIRTUAL TABLE terms USING fts5 (text, heading, tokenize = "ascii tokenchars '.'")
"""
_COLUMNS = "document, part, paragraphs.heading, start, paragraphs.text"


@dataclass(frozen=True)
class IndexedFile:
    id: int
    stamp: str
    """Changes whenever the document does."""
    problem: str
    """Why it could not be read, or which part of it."""
    has_text: bool


@dataclass(frozen=True)
class DocumentName:
    source: str
    """What citations call a document."""
    name: str
    """What the model is shown."""


class Index:
    """The one on disk, or a new one in memory."""

    def __init__(self, *, on_disk: bool = False) -> None:
        self.database = Database(INDEX if on_disk else None, _SCHEMA, VERSION)

    def entries(self, prefix: bytes = b"") -> dict[bytes, IndexedFile]:
        """The documents whose origin begins so."""
        query = (
            "SELECT origin, id, stamp, problem, EXISTS (SELECT 1 FROM paragraphs WHERE document = documents.id) "
            "FROM documents WHERE origin BETWEEN ? AND ?"
        )
        with self.database.transaction() as sql:
            return {origin: IndexedFile(*rest) for origin, *rest in sql.execute(query, (prefix, prefix + b"\xff\xff"))}

    def put(self, origin: bytes, document: Document, stamp: str = "", problem: str = "") -> IndexedFile:
        """Add or replace a document, wholly or not at all."""
        rows = [
            (
                (part, found.heading, found.start, found.text),
                (" ".join(words.terms(found.text)), " ".join(words.terms(f"{document.title} {found.heading}"))),
            )
            for part, text in document.parts.items()
            for found in paragraphs(text.encode(errors="replace").decode())  # JSON can hold half a character.
        ]
        with self.database.transaction(write=True) as sql:
            sql.execute(
                "INSERT INTO documents (origin, stamp, problem) VALUES (?1, ?2, ?3) "
                "ON CONFLICT (origin) DO UPDATE SET stamp = ?2, problem = ?3",
                (origin, stamp, problem),
            )
            [(number,)] = sql.execute("SELECT id FROM documents WHERE origin = ?", (origin,))
            _empty(sql, number)
            for paragraph, terms in rows:
                row = sql.execute("INSERT INTO paragraphs VALUES (NULL, ?, ?, ?, ?, ?)", (number, *paragraph)).lastrowid
                sql.execute("INSERT INTO terms (rowid, text, heading) VALUES (?, ?, ?)", (row, *terms))
        return IndexedFile(number, stamp, problem, bool(rows))

    def remove(self, entries: Sequence[IndexedFile]) -> None:
        """Give many at once: wiping their words takes a pass over the index."""
        if not entries:
            return
        with self.database.purge() as sql:
            for entry in entries:
                _empty(sql, entry.id)
                sql.execute("DELETE FROM documents WHERE id = ?", (entry.id,))


def _empty(sql: sqlite3.Connection, document: int) -> None:
    sql.execute("DELETE FROM terms WHERE rowid IN (SELECT id FROM paragraphs WHERE document = ?)", (document,))
    sql.execute("DELETE FROM paragraphs WHERE document = ?", (document,))


@dataclass(frozen=True)
class Corpus:
    """Some of an index's documents. Nothing else in the index can be found through it."""

    index: Index
    labels: Mapping[int, DocumentName]

    @classmethod
    def of(cls, documents: Iterable[tuple[DocumentName, Document]]) -> Self:
        index = Index()
        return cls(index, {index.put(b"%d" % n, document).id: label for n, (label, document) in enumerate(documents)})

    def only(self, name: str) -> Self:
        return replace(self, labels={number: label for number, label in self.labels.items() if label.name == name})

    def search(self, terms: Sequence[str], limit: int, *, headed: Sequence[str] = ()) -> list[tuple[Paragraph, float]]:
        """The best paragraphs with any of the terms, and their BM25; if given, under a heading with any of `headed`."""
        if not terms:
            return []
        match = f"({any_of(terms)}) AND heading : ({any_of(headed)})" if headed else any_of(terms)
        with self.index.database.transaction() as sql:
            rows = sql.execute(
                f"SELECT {_COLUMNS}, -rank FROM terms CROSS JOIN paragraphs ON id = terms.rowid "
                "WHERE terms MATCH ? AND document IN (SELECT value FROM json_each(?)) ORDER BY +rank, id LIMIT ?",
                (match, json.dumps(list(self.labels)), limit),
            )
            return [(self._paragraph(*row), score) for *row, score in rows]

    def read(self, most: int | None = None) -> list[Paragraph]:
        """The paragraphs in order; of more than `most`, that many, evenly from the first to the last."""
        own = "document IN (SELECT value FROM json_each(?))"
        with self.index.database.transaction() as sql:
            found = sql.execute(f"SELECT id FROM paragraphs WHERE {own} ORDER BY id", (json.dumps(list(self.labels)),))
            numbers = [number for (number,) in found]
            if most and len(numbers) > most:
                numbers = [numbers[n * (len(numbers) - 1) // (most - 1)] for n in range(most)]
            query = f"SELECT {_COLUMNS} FROM paragraphs WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
            return [self._paragraph(*row) for row in sql.execute(query, (json.dumps(numbers),))]

    def size(self) -> int:
        """How many paragraphs it has."""
        with self.index.database.transaction() as sql:
            query = "SELECT count(*) FROM paragraphs WHERE document IN (SELECT value FROM json_each(?))"
            return int(sql.execute(query, (json.dumps(list(self.labels)),)).fetchone()[0])

    def weights(self, terms: Sequence[str]) -> dict[str, float]:
        """Each term's inverse frequency among the corpus's paragraphs."""
        own = "document IN (SELECT value FROM json_each(:own))"
        holding = "SELECT count(*) FROM terms CROSS JOIN paragraphs ON id = terms.rowid WHERE terms MATCH wanted.value"
        values = {"own": json.dumps(list(self.labels)), "wanted": json.dumps([any_of([t]) for t in terms[:MAX_TERMS]])}
        total = self.size()
        with self.index.database.transaction() as sql:
            rows = sql.execute(f"SELECT ({holding} AND {own}) FROM json_each(:wanted) AS wanted ORDER BY key", values)
            counts = {term: count for term, (count,) in zip(terms, rows, strict=False)}
        return {term: math.log((total + 2) / (count + 1)) for term, count in counts.items()}

    def _paragraph(self, document: int, part: str, heading: str, start: int, text: str) -> Paragraph:
        label = self.labels[document]
        return Paragraph(heading, text, start, label.source + part, label.name)
