"""Finds the rows that sum up others, with which a sum would count each row twice.

Arithmetic proposes them, in any language. Numbers also add up by chance, so a row needs a second sign: a word such as
`Total`, another form than its neighbours', a formula, or its place among other totals.
"""

import math
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from leadrope.sources.tables.cells import Aggregate, Row, Uncomputed, filled, is_missing
from leadrope.sources.tables.days import hours_of
from leadrope.sources.tables.figures import figure, is_figure, is_quantity

_WORD = r"(?:(?:sub-?)?total(?:s|es?)?|totaal|sum|(?:zwischen|gesamt)?summe|gesamt|(?:gesamt)?ergebnis|[合小][计計])"
_LABEL, _BARE_LABEL = re.compile(rf"\b{_WORD}\b"), re.compile(rf"(?:grand )?{_WORD}\W*")
_STATISTIC = re.compile(r"(?:average|mean|median|count|min|max)\W*")
_SAMPLE, _FOOTER, _STARTS, _SMALL = 500, 10, 12, 5000
_ROUNDING = 0.02
_USUAL = 0.6
# Chance seldom matches this many digits.
_TELLING_DIGITS = 3

Numbers = dict[int, float]
"""A row's, by column."""


class Totals(NamedTuple):
    sure: set[int]
    doubtful: set[int]
    """Rows that have one sign of being a total, and stay."""


def names_a_total(row: Row) -> bool:
    return bool(_LABEL.search("\n".join(row).lower()))


def totals_in(body: list[Row]) -> Totals:
    """A total may stand below its rows or above them. `1.200` and `950` add up in only one of their readings."""
    form = _Form.of(body)
    found = (_both_ways(body, form, mark) for mark in form.marks)
    sure, doubtful = max(found, key=lambda totals: len(totals.sure))
    rows = [n for n, row in enumerate(body) if filled(row)]
    last_total = max((n for n in rows[-_FOOTER:] if n in sure), default=len(body))
    for n in rows:
        row = body[n]
        if n in sure or not (n > last_total or form.lacks(row) or _is_bare(row)):
            continue
        is_named = _is_bare(row) or (n in rows[-_FOOTER:] and (names_a_total(row) or _is_statistic(row)))
        if (n > last_total and (form.lacks(row) or _is_statistic(row))) or (is_named and form.lacks(row)):
            sure.add(n)
        elif n == rows[0] and form.lacks(row) and last_total in sure and _blanks(row) == _blanks(body[last_total]):
            sure.add(n)  # An opening balance, in the form of the closing one.
        elif n > last_total or is_named or 2 * form.lacks(row) >= len(form.labels):
            doubtful.add(n)
    return Totals(sure, doubtful - sure)


@dataclass(frozen=True)
class _Form:
    """What the table's ordinary rows are like."""

    numeric: list[int]
    labels: dict[int, bool]
    """The other columns that they fill, and whether with dates or codes. The first may be numbers, such as years."""
    marks: str

    @classmethod
    def of(cls, body: list[Row]) -> "_Form":
        rows = [row for row in body[:_SAMPLE] if filled(row) > (len(row) > 1)]
        columns = [list(filter(None, column)) for column in zip(*rows, strict=True)]
        numeric = [n for n, cells in enumerate(columns) if 2 * sum(map(_is_amount, cells)) > len(cells)]
        labels = {
            n: 2 * sum(map(is_quantity, cells)) > len(cells)
            for n, cells in enumerate(columns)
            if len(cells) >= _USUAL * len(rows) and (n not in numeric or (n == 0 and len(columns) > 1))
        }
        differ = any(
            figure(cell, ".") != figure(cell, ",") and figure(cell, ",") for n in numeric for cell in columns[n]
        )
        return cls(numeric, labels, ".," if differ else ".")

    def lacks(self, row: Row) -> int:
        """How many of the usual labels it has not."""
        return sum(
            is_missing(row[n]) or (is_code and not any(map(str.isdigit, row[n]))) for n, is_code in self.labels.items()
        )

    def is_plainly_data(self, row: Row) -> bool:
        """A total has one label, not a date and a name."""
        return not self.lacks(row) and (len(self.labels) > 1 or any(self.labels.values()))

    def numbers(self, row: Row, mark: str) -> Numbers:
        values = ((n, read.value if (read := figure(row[n], mark)) else hours_of(row[n])) for n in self.numeric)
        return {n: value for n, value in values if value is not None}


@dataclass(frozen=True)
class _Sums:
    """The rows of data up to some point."""

    rows: int = 0
    sums: Numbers = field(default_factory=dict)

    def plus(self, numbers: Numbers) -> "_Sums":
        return _Sums(self.rows + 1, self.sums | {n: self.sums.get(n, 0) + value for n, value in numbers.items()})

    def since(self, start: "_Sums") -> "_Sums":
        return _Sums(self.rows - start.rows, {n: value - start.sums.get(n, 0) for n, value in self.sums.items()})


def _both_ways(body: list[Row], form: _Form, mark: str) -> Totals:
    order = list(range(len(body)))
    if len(body) > _SMALL and not any(_may_be_total(body, n, form, mark) for n in order):
        return Totals(set(), set())  # Which spares reading every number twice more.
    below = _Scan(body, form, mark, order).totals()
    above = _Scan(body, form, mark, [n for n in reversed(order) if n not in below.sure]).totals()
    return Totals(below.sure | above.sure, below.doubtful | above.doubtful)


def _may_be_total(body: list[Row], n: int, form: _Form, mark: str) -> bool:
    row = body[n]
    if form.lacks(row) or names_a_total(row) or any(isinstance(cell, Aggregate) for cell in row):
        return any(row)
    return not (form.is_plainly_data(row) or _FOOTER <= n < len(body) - _FOOTER) and bool(form.numbers(row, mark))


@dataclass(frozen=True)
class _Scan:
    """A walk through the rows in this order, which compares each with those that it has passed."""

    body: list[Row]
    form: _Form
    mark: str
    order: Sequence[int]

    def totals(self) -> Totals:
        """Subtotals come in a series. One that only adds up, and that no other total follows, did so by chance."""
        found = list(self._walk(hopeful=True))
        if any(not is_sure for _, is_sure in found[-1:]):
            found = list(self._walk(hopeful=False))
            return Totals({n for n, is_sure in found if is_sure}, {n for n, is_sure in found if not is_sure})
        return Totals({n for n, _ in found}, set())

    def _walk(self, *, hopeful: bool) -> Iterator[tuple[int, bool]]:
        """Each row that adds up, and whether it has a second sign. If `hopeful`, one without is taken for a total."""
        running, starts = _Sums(), deque[_Sums](maxlen=_STARTS)
        data, totals = list[Numbers](), list[Numbers]()
        places = (
            [n for n in self.order if self.form.numbers(self.body[n], self.mark)]
            if len(self.order) <= _SMALL
            else self.order
        )
        last, footer = set(places[-1:]), set(places[-_FOOTER:])
        for n in self.order:
            row = self.body[n]
            numbers = self.form.numbers(row, self.mark)
            if any(isinstance(cell, Aggregate) for cell in row):
                verdict: bool | None = True
            elif not numbers and not any(isinstance(cell, Uncomputed) for cell in row):
                starts.append(running)  # An empty row, or a heading.
                continue
            else:
                verdict = self._adds_up(row, numbers, running, starts, is_last=n in last, in_series=bool(totals))
                follows_total = bool(totals and starts and starts[-1].rows == running.rows)
                if not verdict and n in footer and self._describes(row, numbers, data, totals, follows_total):
                    verdict = True
            if verdict is not None:
                yield n, verdict
            if verdict or (hopeful and verdict is not None):
                starts.append(running)
                totals.append(numbers)
            else:
                running = running.plus(numbers)
                data.append(numbers)

    def _adds_up(
        self, row: Row, numbers: Numbers, running: _Sums, starts: deque[_Sums], *, is_last: bool, in_series: bool
    ) -> bool | None:
        """True if it is a total, False if it may be one, and None if it is not."""
        is_named, is_odd = names_a_total(row), bool(self.form.lacks(row))
        if not is_named and self.form.is_plainly_data(row):
            return None
        claims = {n: value for n, value in numbers.items() if value and n not in self.form.labels}
        verdict = None
        for part in (running.since(start) for start in (_Sums(), *starts)):
            rounding = _ROUNDING if _is_bare(row) or (is_named and is_odd) else _ROUNDING / 10 * (len(claims) > 1)
            hits = [
                v
                for n, v in claims.items()
                if math.isclose(
                    v, part.sums.get(n, 0), rel_tol=rounding + 1e-9, abs_tol=0.011 * (v % 1 > 0 and abs(v) > 1)
                )
            ]
            if not hits or (2 * len(hits) + is_odd <= len(claims) and not (is_named and (is_odd or _is_bare(row)))):
                continue
            is_telling = sum(map(_digits, hits)) >= _TELLING_DIGITS
            if _is_bare(row) or (is_named and (in_series or is_odd or (is_telling and part.rows > 1))):
                return True
            if part.rows > 1 and (is_odd or (is_last and (in_series or is_named or is_telling or part.rows > 2))):
                return True
            if part.rows == 1 and in_series and (is_odd or is_last):
                return True
            if part.rows > 1 or is_named or is_odd or in_series:
                verdict = False
        return verdict

    def _describes(
        self, row: Row, numbers: Numbers, data: list[Numbers], totals: list[Numbers], follows_total: bool
    ) -> bool:
        """Whether it has a mean, an extreme or a count of the rows, or the difference of two totals."""
        has_sign = follows_total or _is_statistic(row) or bool(self.form.lacks(row))
        claims = {n: value for n, value in numbers.items() if n not in self.form.labels}
        if len(data) < 2 or not claims or (self.form.is_plainly_data(row) and not _is_statistic(row)):
            return False

        def is_derived(n: int, value: float) -> bool:
            values = [one[n] for one in data if n in one] or [math.nan]
            sums = [one[n] for one in totals[-_STARTS:] if n in one]
            others = [
                median(values),
                min(values),
                max(values),
                len(values),
                *(a - b for a in sums for b in sums if a != b),
            ]
            is_mean = _rounds_to(math.fsum(values) / len(values), value)
            if has_sign:
                return is_mean or any(math.isclose(value, other) for other in others)
            return is_mean and value % 1 > 0 and _digits(value) > _TELLING_DIGITS

        return all(is_derived(n, value) for n, value in claims.items())


def _is_amount(cell: str) -> bool:
    return is_figure(cell) or hours_of(cell) is not None


def _rounds_to(exact: float, value: float) -> bool:
    return math.isclose(exact, value) or any(round(exact, places) == value for places in range(6))


def _digits(value: float) -> int:
    return len(re.sub(r"\D", "", f"{value:.10g}").strip("0"))


def _blanks(row: Row) -> list[bool]:
    return [not cell for cell in row]


def _is_bare(row: Row) -> bool:
    return bool(_BARE_LABEL.fullmatch(next(filter(None, row), "").lower()))


def _is_statistic(row: Row) -> bool:
    return bool(_STATISTIC.fullmatch(next(filter(None, row), "").lower()))
