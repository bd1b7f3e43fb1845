"""One HTML file that shows each value beside its evidence, doubtful ones first."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment

from leadrope.collect.rows import Row
from leadrope.errors import JobError, UsageError
from leadrope.system.disk import replacing

_MARK = b'<meta name="generator" content="leadrope report">'
_MAX_SHOWN = 400


def check_report(path: Path) -> None:
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder `{path.parent}`.")
    if path.exists():
        with path.open("rb") as file:
            if (start := file.read(500)) and _MARK not in start:
                raise JobError(f"`{path}` exists and is not a report, and is left as it is. Name another file.")


def write_report(path: Path, title: str, rows: Iterable[Row]) -> None:
    check_report(path)
    source = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
    counts = Counter[str]()
    with closing(sqlite3.connect("")) as sql:  # It sorts on disk, however many rows there are.
        sql.execute("CREATE TABLE entries (part TEXT, rank REAL, entry TEXT)")
        for part, rank, entry in (one for row in rows for one in _entries(row)):
            sql.execute("INSERT INTO entries VALUES (?, ?, ?)", (part, rank, json.dumps(entry)))
            counts[part] += 1

        def entries(part: str) -> Iterator[Any]:
            found = sql.execute("SELECT entry FROM entries WHERE part = ? ORDER BY rank, rowid", (part,))
            return (json.loads(text) for (text,) in found)

        with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(template.generate(title=title, counts=counts, entries=entries))


def _entries(row: Row) -> Iterator[tuple[str, float, dict[str, Any]]]:
    about = {"source": row.source, "item": row.item, "is_link": row.source.startswith(("http://", "https://"))}
    if row.status == "error":
        yield "errors", 0, about | {"error": row.error}
        return
    values: list[dict[str, Any]] = [
        vars(evidence) | {"field": path, "value": _shown(row.value(path)), "quote": _shown(evidence.quote)}
        for path, evidence in row.evidence.items()
    ]
    for value in values:
        if value["doubtful"] or value["cut"]:
            yield "doubtful", value["confidence"], about | {"fields": [value]}
    if row.status == "gone":
        about["error"] = f"{row.error}. These values are from {row.fetched_at[:10]}."
        yield "errors", 0, about
    yield "rows", 0, about | {"fields": values}


def _shown(value: Any) -> str | None:
    text = value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
    return text and text[:_MAX_SHOWN] + "…" * (len(text) > _MAX_SHOWN)
