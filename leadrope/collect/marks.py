"""What may need attention in a row. The command, the report and the review all count by these."""

from collections import Counter
from collections.abc import Iterable

from leadrope.collect.journal import Entry, Journal
from leadrope.collect.rows import Row

LABELS = {
    "doubtful": "to check",
    "empty": "with an empty field",
    "error": "failed",
    "stale": "stale",
    "gone": "gone",
    "corrected": "corrected",
}


def cell_marks(row: Row, name: str) -> list[str]:
    if row.data is None:
        return []
    marks = ["empty"] * (row.value(name) in (None, "", []))
    correction = row.corrections.get(name)
    if correction and not correction.lapsed:
        return [*marks, "corrected" if correction.changes_it else "confirmed"]
    return marks + ["doubtful"] * any(one.doubtful or one.cut for one in row.evidence_of(name).values())


def row_marks(entry: Entry, row: Row) -> list[str]:
    if row.status != "ok":
        return [row.status]
    return ["stale"] * bool(entry.failure)


def counts(journal: Journal) -> Counter[str]:
    """The `rows`, those with each mark, and the sources `to_retry`."""
    found, names = Counter[str](), journal.header.names
    for entry in journal.entries():
        found["to_retry"] += entry.retry
        for row in entry.joined():
            found.update({"rows", *row_marks(entry, row), *_of_any_cell(row, names)})
    return found


def _of_any_cell(row: Row, names: Iterable[str]) -> set[str]:
    return {mark for name in names for mark in cell_marks(row, name)}
