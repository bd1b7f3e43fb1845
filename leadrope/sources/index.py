"""Keyword search that answers with sentences: reading the prompt is most of a small model's time."""

import re
import sqlite3
import threading
import weakref
from collections.abc import Iterable
from pathlib import PurePosixPath

from leadrope.messages import Passage
from leadrope.sources.splitting import paragraphs

_SCHEMA = """
CREATE VIRTUAL TABLE paragraphs USING fts5(text, heading, content='', tokenize='porter unicode61 remove_diacritics 2');
CREATE VIRTUAL TABLE sentences USING fts5(text, content='', tokenize='porter unicode61 remove_diacritics 2');
"""
_MAX_TERMS = 64
_CANDIDATE_PARAGRAPHS = 8
_PARAGRAPH_WEIGHT = 2.0

# Rare in documents and so weighty to BM25, though they say nothing about the subject of a question.
_QUESTION_WORDS = frozenset("what which who whom whose when where why how do does did many much".split())  # noqa: SIM905
# SQLite would take a run of Chinese or Japanese for one word.
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")


class Index:
    """An index in memory. Threads may share it."""

    def __init__(self, documents: Iterable[Passage]) -> None:
        self._database = database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, database.close)
        self._lock = threading.Lock()
        self._sentences: list[Passage] = []
        self._paragraphs: list[range] = []
        database.executescript(_SCHEMA)
        for document in documents:
            name = PurePosixPath(document.source).stem
            for paragraph in paragraphs(document):
                rows = range(len(self._sentences), len(self._sentences) + len(paragraph.sentences))
                texts = [_spaced(sentence.text) for sentence in paragraph.sentences]
                database.executemany("INSERT INTO sentences(rowid, text) VALUES (?, ?)", zip(rows, texts, strict=True))
                database.execute(
                    "INSERT INTO paragraphs(rowid, text, heading) VALUES (?, ?, ?)",
                    (len(self._paragraphs), " ".join(texts), _spaced(f"{name} {paragraph.heading}")),
                )
                self._sentences += paragraph.sentences
                self._paragraphs.append(rows)
        database.commit()

    def search(self, query: str, characters: int) -> list[Passage]:
        """The best sentences of the best paragraphs, up to that many characters, each paragraph's in order."""
        terms = [
            term
            for term in dict.fromkeys(re.findall(r"[^\W_]+", _spaced(query).lower()))
            if term not in _QUESTION_WORDS
        ]
        if not terms:
            return []
        match = " OR ".join(f'"{term}"' for term in terms[:_MAX_TERMS])
        with self._lock:
            best = self._database.execute(
                "SELECT rowid, -rank FROM paragraphs WHERE paragraphs MATCH ? ORDER BY rank LIMIT ?",
                (match, _CANDIDATE_PARAGRAPHS),
            ).fetchall()
            own = dict(self._database.execute("SELECT rowid, -rank FROM sentences WHERE sentences MATCH ?", (match,)))
        scores = {
            row: own.get(row, 0) + _PARAGRAPH_WEIGHT * score for index, score in best for row in self._paragraphs[index]
        }

        chosen: set[int] = set()
        for row in sorted(scores, key=scores.__getitem__, reverse=True):
            characters -= len(self._sentences[row].text)
            if chosen and characters < 0:
                break
            chosen.add(row)
        return [self._sentences[row] for row in scores if row in chosen]


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text)
