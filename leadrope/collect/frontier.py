"""The sources that a job has yet to visit, each once. It is a temporary file, so memory stays flat."""

import json
import sqlite3
from collections.abc import Iterator

from leadrope.collect.pages.links import site_of
from leadrope.collect.sources import Source
from leadrope.errors import UsageError

MAX_SOURCES = 1_000_000

_SCHEMA = """
CREATE TABLE sources (position INTEGER PRIMARY KEY, key TEXT UNIQUE, source TEXT, depth INT, turn INT, taken INT);
CREATE INDEX waiting ON sources (depth, turn, position) WHERE NOT taken;
CREATE TABLE inputs (key TEXT, columns TEXT, UNIQUE (key, columns));
CREATE TABLE sites (site TEXT PRIMARY KEY, turns INT)
"""


class Frontier:
    """Nearest first, so a page is met at its least depth. Sites take turns, so a slow one holds up no other."""

    def __init__(self) -> None:
        self._sql = sqlite3.connect("")
        self._sql.executescript(_SCHEMA)
        self.size = 0

    def add(self, source: Source) -> None:
        key, text = source.key, json.dumps(vars(source) | {"inputs": []})
        self._sql.executemany(
            "INSERT OR IGNORE INTO inputs VALUES (?, ?)", ((key, json.dumps(one)) for one in source.inputs)
        )
        if key in self:
            nearer = "UPDATE sources SET source = ?1, depth = ?2 WHERE key = ?3 AND depth > ?2"
            self._sql.execute(nearer, (text, source.depth, key))
            return
        if self.size == MAX_SOURCES:
            raise UsageError(f"The job has over {MAX_SOURCES:,} sources. Split it, or narrow it with `--match`.")
        self._sql.execute(
            "INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, 0)", (key, text, source.depth, self._turn(source))
        )
        self.size += 1

    def take(self, max_depth: float) -> tuple[int, Source] | None:
        """The next source and its position, unless it is deeper than this."""
        query = (
            "SELECT position, source, depth, key FROM sources WHERE NOT taken ORDER BY depth, turn, position LIMIT 1"
        )
        if (found := self._sql.execute(query).fetchone()) is None or found[2] > max_depth:
            return None
        self._sql.execute("UPDATE sources SET taken = 1 WHERE position = ?", found[:1])
        inputs = self._sql.execute("SELECT columns FROM inputs WHERE key = ? ORDER BY rowid", found[3:])
        return found[0], Source(**json.loads(found[1]) | {"inputs": [json.loads(text) for (text,) in inputs]})

    def __iter__(self) -> Iterator[str]:
        """The keys."""
        return (key for (key,) in self._sql.execute("SELECT key FROM sources"))

    def files(self) -> Iterator[Source]:
        sources = (Source(**json.loads(text)) for (text,) in self._sql.execute("SELECT source FROM sources"))
        return (source for source in sources if source.kind == "file")

    def postpone(self, position: int) -> bool:
        """Put a source that was taken behind the others of its depth, unless it has been already."""
        later = "UPDATE sources SET taken = 0, turn = turn + ?1 WHERE position = ?2 AND turn < ?1"
        return bool(self._sql.execute(later, (2 * MAX_SOURCES, position)).rowcount)

    def pass_over(self, source: Source) -> None:
        """Count it as visited, since another has redirected to it."""
        self._sql.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, '', 0, 0, 1)", (source.key,))

    def __contains__(self, key: str) -> bool:
        return bool(self._sql.execute("SELECT 1 FROM sources WHERE key = ?", (key,)).fetchone())

    def close(self) -> None:
        self._sql.close()

    def _turn(self, source: Source) -> int:
        site = ascii(site_of(source.name)) if source.kind == "page" else ""
        # Not an upsert with RETURNING, which the SQLite of some systems lacks.
        [(turn,)] = self._sql.execute("SELECT coalesce(max(turns), 0) + 1 FROM sites WHERE site = ?", (site,))
        self._sql.execute("REPLACE INTO sites VALUES (?, ?)", (site, turn))
        return int(turn)
