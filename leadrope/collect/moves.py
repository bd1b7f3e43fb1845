"""Knows a file again after it, or the whole job, has been moved, renamed or copied."""

import ast
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from leadrope.collect.frontier import Frontier
from leadrope.collect.journal import Entry, Journal
from leadrope.system.disk import digest_of


def place_and_digest(file: str, journal: Journal) -> tuple[str, str]:
    """Its `place` and `digest`. Either is empty if it cannot be had."""
    place = digest = ""
    with suppress(ValueError):  # On Windows, another drive has no path from here.
        place = ascii(Path(os.path.relpath(os.path.realpath(file), journal.path.parent)).as_posix())
    with suppress(OSError):
        digest = digest_of(Path(file))
    return place, digest


def follow_moves(frontier: Frontier, journal: Journal) -> None:
    """Give each file that seems new the rows that it had elsewhere.

    If the old file is gone, its place or its content is enough. If it is still there, only both make this its copy.
    """
    with closing(sqlite3.connect("")) as left:
        left.executescript(
            "CREATE TABLE files (key TEXT, place TEXT, digest TEXT, is_gone INT); CREATE INDEX by_key ON files (key);"
            "CREATE INDEX by_place ON files (place); CREATE INDEX by_digest ON files (digest)"
        )
        unlisted = (entry for entry in journal.entries() if entry.key not in frontier)
        left.executemany("INSERT INTO files VALUES (?, ?, ?, ?)", (one for entry in unlisted for one in _left(entry)))
        for source in frontier.files() if left.total_changes else ():
            if journal.get(source.key):
                continue
            place, digest = place_and_digest(source.name, journal)
            found = left.execute(
                "SELECT key FROM files WHERE (place = ?1 OR digest = ?2) AND (is_gone OR place = ?1 AND digest = ?2) "
                "ORDER BY place = ?1 DESC LIMIT 1",
                (place or None, digest or None),
            ).fetchone()
            if found and (old := journal.get(found[0])):
                left.execute("DELETE FROM files WHERE key = ?", found)
                rows = [replace(row, source=source.name) for row in old.rows]
                journal.add(replace(old, key=source.key, rows=rows, place=place, was=old.key))


def path_of(entry: Entry) -> Path | None:
    """A file's key is its real path, in quotes."""
    path = Path(ast.literal_eval(entry.key) if entry.key.startswith(("'", '"')) else "")
    return path if path.is_absolute() else None


def _left(entry: Entry) -> list[tuple[str, str, str, bool]]:
    if not (path := path_of(entry)):
        return []
    # Version 1 kept no place. The job's folder may have been any of those above the file, or beside one.
    tails = (path.relative_to(folder).as_posix() for folder in path.parents)
    places = [entry.place] if entry.place else [ascii(up + tail) for tail in tails for up in ("", "../")]
    return [(entry.key, place, entry.digest, not os.path.lexists(path)) for place in places]
