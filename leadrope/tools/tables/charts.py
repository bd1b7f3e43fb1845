"""Draws a query's result."""

import io
import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from math import isnan
from typing import Literal

from leadrope.errors import SourceError
from leadrope.messages import File
from leadrope.tools.tables.database import Result

Kind = Literal["bar", "line", "scatter", "pie"]

_MAX_LABELS = 60
_NO_SERIES = "A chart needs a column of labels, and then a column of numbers."
# A match can end in a draw, and a house has a plot, so these two count only as orders.
_ASKED = re.compile(
    r"(?:^|[.?!,:;]|\b(?:please|you|and|then|now|also|to))\s*\b(?:draw|plot)\b"
    r"|\b(?:as|make|create|show|me|want) a plot\b"
    r"|\b(?:bar|line|scatter|pie) ?(?:chart|plot)|\b(?:chart|graph|diagram|histogram|visuali[sz]e)\b",
    re.IGNORECASE | re.MULTILINE,
)


def wanted(task: str, result: Result, names: Iterable[str]) -> Kind | None:
    """The chart that a task asks for. It may instead speak of a column, such as `chart_position`."""
    for name in (name for name in names if "_" in name):
        task = re.sub(name.replace("_", "[ _]"), "it", task, flags=re.IGNORECASE)
    if not _ASKED.search(task):
        return None
    kinds: list[Kind] = ["pie", "scatter", "bar", "line"]
    named = (kind for kind in kinds if re.search(rf"\b{kind}(?:s|chart|plot|graph)?\b", task, re.IGNORECASE))
    return next(named, "line" if len(result.rows) > _MAX_LABELS or isinstance(result.rows[0][0], date) else "bar")


def draw(result: Result, kind: Kind) -> File:
    """The first column gives the labels, and each other column of numbers a series."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = [row for row in result.rows if row[0] is not None or kind in ("bar", "pie")]
    if not rows:
        raise SourceError(_NO_SERIES)
    rows = sorted(rows, key=lambda row: row[0]) if kind == "line" and not isinstance(rows[0][0], str) else rows
    labels, *columns = zip(*rows, strict=True)
    series = {
        name: [float("nan" if value is None else value) for value in values]
        for name, values in zip(result.columns[1:], columns, strict=True)
        if all(isinstance(value, int | float | Decimal | None) for value in values)
    }
    if not series:
        raise SourceError(_NO_SERIES)
    if result.is_cut or (kind in ("bar", "pie") and len(rows) > _MAX_LABELS):
        raise SourceError(f"That is too many rows for a {kind} chart. Group them.")
    shares = [0 if isnan(value) else value for value in next(iter(series.values()))]
    if kind == "pie" and (min(shares) < 0 or not any(shares)):
        raise SourceError("A pie chart needs numbers above zero.")

    with rc_context({"text.parse_math": False}):  # A label with two dollar signs is no formula.
        figure = Figure(figsize=(8, 4.5), layout="constrained")
        axes, width = figure.subplots(), 0.8 / len(series)
        texts = ["(blank)" if label is None else str(label)[:30] for label in labels]
        for number, (name, values) in enumerate(series.items()):
            if kind == "bar":
                axes.bar([n - 0.4 + (number + 0.5) * width for n in range(len(rows))], values, width, label=name)
                axes.set_xticks(range(len(rows)), texts)
            elif kind != "pie":
                axes.plot(labels, values, "-" if kind == "line" else "o", label=name)
            elif not number:
                axes.pie(shares, labels=texts, autopct="%.0f%%")
        axes.set_title(f"{', '.join(series)} by {result.columns[0]}")
        if len(series) > 1:
            axes.legend()
        figure.autofmt_xdate()
        figure.savefig(image := io.BytesIO(), format="png", dpi=120)
    return File(image.getvalue(), ".png")
