"""Paragraphs of documents in SQLite, with their words and their vectors."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from leadrope.retrieval.paragraphs import paragraphs_of
from leadrope.sources.database import INDEX, Database
from leadrope.sources.document import Document
from leadrope.text import words

# AUTOINCREMENT, because a reader may still hold the number of a document that another process has deleted.
_SCHEMA = """
CREATE TABLE documents (id INTEGER PRIMARY KEY AUTOINCREMENT, origin BLOB UNIQUE, stamp TEXT, problem TEXT);
CREATE TABLE paragraphs (id INTEGER PRIMARY KEY, document INTEGER, part TEXT, heading TEXT, start INTEGER, text TEXT);
CREATE INDEX paragraphs_of_document ON paragraphs (document);
CREATE VIRTUAL TABLE terms USING fts5 (text, heading, tokenize = "ascii tokenchars '.'")
"""
# A change to the tables, to `words.terms` or to the embedder needs one.
_MIGRATIONS = [
    """
    ALTER TABLE paragraphs ADD COLUMN unit INTEGER;
    ALTER TABLE paragraphs ADD COLUMN vector BLOB;
    UPDATE paragraphs SET unit = start;
    CREATE INDEX paragraphs_without_vector ON paragraphs (id, document) WHERE vector IS NULL
    """
]


@dataclass(frozen=True)
class IndexedFile:
    id: int
    stamp: str
    """Changes whenever the document does."""
    problem: str
    """Why it could not be read, or which part of it."""
    has_text: bool


class Index:
    """The one on disk, or a new one in memory."""

    def __init__(self, *, on_disk: bool = False) -> None:
        self.database = Database(INDEX if on_disk else None, _SCHEMA, _MIGRATIONS)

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
                (part, found.heading, found.start, found.text, found.unit),
                (" ".join(words.terms(found.text)), " ".join(words.terms(f"{document.title} {found.heading}"))),
            )
            for part, found in paragraphs_of(document)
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
                row = sql.execute("INSERT INTO paragraphs VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)", (number, *paragraph))
                sql.execute("INSERT INTO terms (rowid, text, heading) VALUES (?, ?, ?)", (row.lastrowid, *terms))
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
