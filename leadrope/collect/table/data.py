"""A job as the table's script wants it."""

import re
from pathlib import Path
from typing import Any

from leadrope.collect.journal import Entry, Journal
from leadrope.collect.marks import LABELS, cell_marks, row_marks
from leadrope.collect.rows import Evidence, Row
from leadrope.collect.typed import text_of

_LABEL = re.compile(r"(?:\[[^\n]+?\] )*")


def about(output: Path, journal: Journal) -> dict[str, Any]:
    return {
        "name": output.name,
        "fields": [{"name": field.name, "kind": field.kind} for field in journal.header.form.fields],
        "labels": LABELS,
        "left": journal.left,
        "finished": journal.is_finished,
    }


def summary(entry: Entry, row: Row, names: list[str]) -> dict[str, Any]:
    """What is needed to show, sort, search and filter a row. It has no key for what it lacks."""
    cells = {number: marks for number, name in enumerate(names) if (marks := cell_marks(row, name))}
    found = {
        "source": row.source,
        "item": row.item,
        "input": row.input,
        "values": [text_of(row.value(name)) for name in names],
        "cells": cells,
        "marks": row_marks(entry, row),
        "problem": row.error or entry.failure,
    }
    return {key: value for key, value in found.items() if value}


def details(row: Row, names: list[str]) -> dict[str, Any]:
    """What is needed only for the row that is being looked at."""
    corrections = {
        name: {"value": text_of(one.value), "collected": text_of(one.collected), "by": one.by, "lapsed": one.lapsed}
        for name, one in row.corrections.items()
    }
    evidence = [list(map(_passage, row.evidence_of(name).values())) for name in names]
    return {"fetched": row.fetched_at, "evidence": evidence, "corrections": [corrections.get(name) for name in names]}


def _passage(evidence: Evidence) -> dict[str, Any]:
    """A label such as `[meta]` is set apart, since within right-to-left text it would be scrambled."""
    before = _LABEL.sub("", evidence.before, 1)
    found = vars(evidence) | {"before": before, "label": evidence.before.removesuffix(before).strip()}
    return {key: value for key, value in found.items() if value or key == "confidence"}
