"""Pages and search results on disk: to spare the servers, and to answer without a network."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from leadrope.sources.database import WEB_CACHE, Database, any_of
from leadrope.text import words

MAX_AGE = 3600
MAX_ENTRIES = 2000

_SCHEMA = """
CREATE TABLE pages (id INTEGER PRIMARY KEY, url TEXT UNIQUE, final_url TEXT, parts TEXT, validators TEXT,
                    saved REAL, expires REAL, private INTEGER);
CREATE TABLE searches (key TEXT PRIMARY KEY, hits TEXT, saved REAL);
CREATE VIRTUAL TABLE terms USING fts5 (text, tokenize = "ascii tokenchars '.'");
CREATE TRIGGER forget AFTER DELETE ON pages BEGIN DELETE FROM terms WHERE rowid = old.id; END
"""
_COLUMNS = "url, final_url, parts, validators, saved, expires, private"


@dataclass(frozen=True)
class SavedPage:
    url: str
    final_url: str
    parts: dict[str, str]
    validators: dict[str, str] = field(default_factory=dict)
    """The request headers that ask whether it has changed."""
    saved: float = field(default_factory=time.time)
    expires: float = 0
    private: bool = False
    """Whether it came from a host that had to be allowed."""
    stale: bool = False
    """Whether it is an old copy, given because the page could not be fetched."""


class Cache:
    """Keeps the newest `MAX_ENTRIES` pages, and as many searches."""

    def __init__(self) -> None:
        self._database = Database(WEB_CACHE, _SCHEMA)

    def page(self, url: str) -> SavedPage | None:
        with self._database.transaction() as sql:
            return next(map(_page, sql.execute(f"SELECT {_COLUMNS} FROM pages WHERE url = ?", (url,))), None)

    def pages_about(self, query: str, limit: int) -> list[SavedPage]:
        with self._database.transaction() as sql:
            found = f"SELECT {_COLUMNS} FROM terms JOIN pages ON id = terms.rowid WHERE terms MATCH ? ORDER BY rank"
            return list(map(_page, sql.execute(f"{found} LIMIT ?", (any_of(words.keywords(query)) or '""', limit))))

    def keep_page(self, page: SavedPage) -> None:
        terms = " ".join(words.terms("\n".join(page.parts.values())))
        parts, validators = json.dumps(page.parts), json.dumps(page.validators)
        with self._database.transaction(write=True) as sql:
            sql.execute("DELETE FROM pages WHERE url = ?", (page.url,))
            row = sql.execute(
                "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
                (page.url, page.final_url, parts, validators, page.saved, page.expires, page.private),
            ).lastrowid
            sql.execute("INSERT INTO terms (rowid, text) VALUES (?, ?)", (row, terms))
            sql.execute(_beyond_limit("pages"), (MAX_ENTRIES,))

    def forget_page(self, url: str) -> None:
        with self._database.purge() as sql:
            sql.execute("DELETE FROM pages WHERE url = ?", (url,))

    def hits(self, key: str) -> list[Any] | None:
        """A search's results, if they are recent."""
        with self._database.transaction() as sql:
            query = "SELECT hits FROM searches WHERE key = ? AND ? - saved BETWEEN 0 AND ?"
            return next((json.loads(hits) for (hits,) in sql.execute(query, (key, time.time(), MAX_AGE))), None)

    def keep_hits(self, key: str, hits: Sequence[Any]) -> None:
        with self._database.transaction(write=True) as sql:
            sql.execute("REPLACE INTO searches VALUES (?, ?, ?)", (key, json.dumps(hits), time.time()))
            sql.execute(_beyond_limit("searches"), (MAX_ENTRIES,))


def _beyond_limit(table: str) -> str:
    return f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} ORDER BY rowid DESC LIMIT -1 OFFSET ?)"


def _page(row: Sequence[Any]) -> SavedPage:
    url, final_url, parts, validators, saved, expires, private = row
    return SavedPage(url, final_url, json.loads(parts), json.loads(validators), saved, expires, bool(private))
