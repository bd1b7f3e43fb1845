"""Finds the rows that sum up others, with which a sum would count each row twice.

Arithmetic proposes them, in any language. Numbers also add up by chance, so a row gets points for what chance would
seldom give: many matching digits, many rows summed, a total's look, and a total's place.
"""

import math
import re
from collections import deque
from statistics import fmean, median
from typing import NamedTuple

from leadrope.sources.tables.cells import Aggregate, Row, Uncomputed
from leadrope.sources.tables.row_form import Numbers, RowForm, is_called_total, names_a_statistic, names_a_total

_SURE, _DOUBTFUL = 4, 2
_FOOTER, _STARTS = 10, 12
_ROUNDING = 0.02


class Totals(NamedTuple):
    sure: set[int]
    doubtful: set[int]
    """Rows that may be totals, and stay."""


class _Sums(NamedTuple):
    """Of the rows of data up to some point."""

    rows: int
    sums: Numbers
    after: int | None = None
    """The doubtful total that stands at this point, if one does."""

    def plus(self, numbers: Numbers) -> "_Sums":
        return _Sums(self.rows + 1, self.sums | {n: self.sums.get(n, 0) + value for n, value in numbers.items()})

    def since(self, start: "_Sums") -> "_Sums":
        sums = {n: value - start.sums.get(n, 0) for n, value in self.sums.items()}
        return _Sums(self.rows - start.rows, sums, start.after)


def totals_in(body: list[Row]) -> Totals:
    """A total may stand below its rows or above them. `1.200` and `950` add up in only one of their readings."""
    form, rows = RowForm(body), [n for n, row in enumerate(body) if any(row)]
    if all(form.is_plainly_data(body[n]) and not (names_a_total(body[n]) or _is_formula(body[n])) for n in rows):
        return Totals(set(), set())
    totals = max((_Search(body, form, mark).totals() for mark in form.marks), key=lambda found: len(found.sure))
    _add_footer(totals, body, rows, form)
    return Totals(totals.sure, totals.doubtful - totals.sure)


def _add_footer(totals: Totals, body: list[Row], rows: list[int], form: RowForm) -> None:
    """The rows that do not add up, but whose word or place shows that they are no data, or may be none."""
    last_total = max(totals.sure.intersection(rows[-_FOOTER:]), default=len(body))
    for n in rows:
        row, lacking = body[n], form.lacks(body[n])
        is_named = is_called_total(row) or (n == rows[-1] and (names_a_total(row) or names_a_statistic(row)))
        # In the form of the closing balance.
        is_opening = n == rows[0] and last_total < len(body) and lacking == form.lacks(body[last_total])
        if (lacking and (n > last_total or is_named or is_opening)) or (n > last_total and names_a_statistic(row)):
            totals.sure.add(n)
        elif n > last_total or is_named or (n in (*rows[:1], *rows[-2:]) and 2 * len(lacking) >= len(form.labels) > 0):
            totals.doubtful.add(n)


class _Search:
    def __init__(self, body: list[Row], form: RowForm, mark: str) -> None:
        self._body, self._form = body, form
        self._numbers = [form.numbers(row, mark) for row in body]
        self._found = Totals({n for n, row in enumerate(body) if _is_formula(row)}, set())

    def totals(self) -> Totals:
        order = list(range(len(self._body)))
        if self._walk(order, downwards=True):
            self._walk(order, downwards=True)
        self._walk([n for n in reversed(order) if n not in self._found.sure], downwards=False)
        return self._found

    def _walk(self, order: list[int], *, downwards: bool) -> bool:
        """Compare each row with those passed. True if a total showed that a doubtful one before it is one too."""
        sure, doubtful = self._found
        running, starts = _Sums(0, {}), deque[_Sums](maxlen=_STARTS)
        footer = [n for n in order if self._numbers[n]][-_FOOTER:] if downwards else []
        data, totals, has_confirmed = list[Numbers](), list[Numbers](), False
        for n in order:
            row, numbers = self._body[n], self._numbers[n]
            if not (numbers or any(isinstance(cell, Uncomputed) for cell in row)):
                starts.append(running)  # An empty row, or a heading.
                continue
            points, part = self._best_sum(row, numbers, [running, *map(running.since, starts)])
            points += bool(points and (totals or part.after is not None)) + bool(points and footer[-1:] == [n])
            follows_total = bool(totals) and starts[-1].rows == running.rows
            if n in sure or points >= _SURE or (n in footer and self._describes(n, data, totals, follows_total)):
                has_confirmed |= points >= _SURE and part.after is not None
                sure.update([n, part.after] if points >= _SURE and part.after is not None else [n])
                starts.append(running)
                totals.append(numbers)
                continue
            running = running.plus(numbers)
            data.append(numbers)
            if points >= _DOUBTFUL:
                doubtful.add(n)
                starts.append(running._replace(after=n))
        return has_confirmed

    def _best_sum(self, row: Row, numbers: Numbers, parts: list[_Sums]) -> tuple[int, _Sums]:
        """The points for the run of rows that it sums up best. None if it sums up no run."""
        if self._form.is_plainly_data(row) and not names_a_total(row):
            return 0, parts[0]
        oddness, claims = self._form.oddness(row), {n: value for n, value in numbers.items() if value}
        rounding = _ROUNDING if is_called_total(row) else _ROUNDING / 10 * (len(claims) > 1)

        def points(part: _Sums) -> int:
            hits = [value for n, value in claims.items() if _is_sum(value, part.sums.get(n, 0), rounding)]
            if not hits or (2 * len(hits) < len(claims) and oddness < _SURE):  # A price may stand beside a sum.
                return 0
            if part.rows == 1:  # Values often repeat, and then their digits say nothing.
                return oddness if oddness > 1 else 0
            return max(sum(map(_digits, hits)) + (part.rows > 2) + (part.rows > 5) + oddness, 0)

        return max(((points(part), part) for part in parts), key=lambda pair: pair[0])

    def _describes(self, n: int, data: list[Numbers], totals: list[Numbers], follows_total: bool) -> bool:
        """Whether it has the rows' means; or, after a total, an extreme, a count or the difference of two totals."""
        row = self._body[n]
        if len(data) < 2 or not self._numbers[n] or (self._form.is_plainly_data(row) and not names_a_statistic(row)):
            return False

        def is_derived(column: int, value: float) -> bool:
            values = [one[column] for one in data if column in one] or [math.nan]
            sums = [one[column] for one in totals[-_STARTS:] if column in one]
            others = [median(values), min(values), max(values), len(values), *(a - b for a in sums for b in sums)]
            is_mean = any(math.isclose(round(fmean(values), places), value) for places in range(12))
            signs = _digits(value) + 2 * names_a_statistic(row) + max(self._form.oddness(row), 0)
            return (is_mean and (follows_total or signs >= _SURE)) or (
                follows_total and any(math.isclose(value, other) for other in others if other)
            )

        return all(is_derived(column, value) for column, value in self._numbers[n].items())


def _is_sum(value: float, exact: float, rounding: float) -> bool:
    cent = 0.011 * (value % 1 > 0 and abs(value) > 1)
    return math.isclose(value, exact, rel_tol=rounding + 1e-9, abs_tol=cent)


def _is_formula(row: Row) -> bool:
    return any(isinstance(cell, Aggregate) for cell in row)


def _digits(value: float) -> int:
    return len(re.sub(r"\D", "", f"{value:.10g}").strip("0"))
