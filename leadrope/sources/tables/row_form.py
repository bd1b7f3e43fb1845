"""What a table's ordinary rows are like, and the signs by which another differs from them."""

import re
from collections import Counter

from leadrope.sources.tables.cells import Row, filled
from leadrope.sources.tables.days import hours_of
from leadrope.sources.tables.figures import figure, is_figure, is_quantity

Numbers = dict[int, float]
"""A row's, by column."""

_WORD = r"(?:(?:sub-?)?total(?:s|es?)?|totaal|sum|(?:zwischen|gesamt)?summe|gesamt|(?:gesamt)?ergebnis|[合小][计計])"
_LABEL, _BARE_LABEL = re.compile(rf"\b{_WORD}\b"), re.compile(rf"(?:grand )?{_WORD}\W*")
_LAST_WORD = re.compile(rf"\b{_WORD}\W*$")
_STATISTIC = re.compile(r"(?:average|avg|mean|median|count|min|max)\W*")
_SAMPLE, _USUAL = 500, 0.6


def names_a_total(row: Row) -> bool:
    return bool(_LABEL.search("\n".join(row).lower()))


def is_called_total(row: Row) -> bool:
    """Its label is that word and no more."""
    return bool(_BARE_LABEL.fullmatch(_label(row)))


def names_a_statistic(row: Row) -> bool:
    return bool(_STATISTIC.fullmatch(_label(row)))


class RowForm:
    def __init__(self, body: list[Row]) -> None:
        rows = [row for row in body[:_SAMPLE] if filled(row) > (len(row) > 1)]
        columns = [list(filter(None, column)) for column in zip(*rows, strict=True)]
        self._numeric = [n for n, cells in enumerate(columns) if 2 * sum(map(_is_amount, cells)) > len(cells)]
        self.labels = {
            n: 2 * sum(map(is_quantity, cells)) > len(cells)
            for n, cells in enumerate(columns)
            if len(cells) >= _USUAL * len(rows) and (n not in self._numeric or (n == 0 and len(columns) > 1))
        }
        """The other columns that they fill, and whether with dates or codes. The first may hold years."""
        cells = (cell for n in self._numeric for cell in columns[n])
        self.marks = ".," if any(figure(cell, ",") not in (None, figure(cell, ".")) for cell in cells) else "."
        """The decimal marks that are worth trying."""
        counts = Counter(map(_label, rows))
        self._recurring = {label for label in counts if counts[label] > 1} if len(counts) >= _USUAL * len(rows) else ()

    def lacks(self, row: Row) -> list[int]:
        """The columns in which it has not the usual label."""
        return [n for n, is_code in self.labels.items() if not re.search(r"\d" if is_code else r"[^-–—.*]", row[n])]

    def is_plainly_data(self, row: Row) -> bool:
        """A total has one label, not a date and a name."""
        return not self.lacks(row) and (len(self.labels) > 1 or any(self.labels.values()))

    def oddness(self, row: Row) -> int:
        """Points for looking like a total. Any row may lack a cell; few lack their first, or say `Total`."""
        lacking = self.lacks(row)
        form = 2 if len(lacking) > 1 or lacking[:1] == list(self.labels)[:1] != [] else len(lacking)
        is_dated = any(is_code and n not in lacking for n, is_code in self.labels.items())
        word = 4 if _LAST_WORD.search(_label(row)) else 2 if names_a_total(row) or _label(row) in self._recurring else 0
        return form - 2 * is_dated + word

    def numbers(self, row: Row, mark: str) -> Numbers:
        amounts = (n for n in self._numeric if n not in self.labels)
        values = ((n, read.value if (read := figure(row[n], mark)) else hours_of(row[n])) for n in amounts)
        return {n: value for n, value in values if value is not None}


def _label(row: Row) -> str:
    return next(filter(None, row), "").lower()


def _is_amount(cell: str) -> bool:
    return is_figure(cell) or hours_of(cell) is not None
