"""Leaves out totals and closing notes, with which a sum would count each row twice."""

import logging
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, product

from leadrope.sources.tables.figures import figure
from leadrope.sources.tables.header import Row, is_quantity

log = logging.getLogger("leadrope")

_WORD = r"(?:(?:sub-?)?total(?:s|es?)?|totaal|sum|(?:zwischen|gesamt)?summe|gesamt|(?:gesamt)?ergebnis|[合小]计)"
_LABEL, _BARE_LABEL = re.compile(rf"\b{_WORD}\b"), re.compile(rf"(?:grand )?{_WORD}\W*")
_NOTE = re.compile(r"(?:sources?|notes?) ?\d? ?:|(?:generated|exported|printed)\b|\*", re.IGNORECASE)
_STATISTIC = re.compile(r"(?:average|mean|median|count|min|max)\W*", re.IGNORECASE)
_MAX_FOOTER, _ROUNDING = 10, 0.02


def without_totals(body: list[Row], place: str) -> list[Row]:
    """`Total` is also a company, so a row is a total if its numbers say so too."""
    labelled = [n for n, row in enumerate(body) if _LABEL.search("\n".join(row).lower())]
    end = _end(body, labelled[-1] if labelled else -1)
    labelled = [n for n in labelled if n < end]
    if end > 2 and end - 1 not in labelled and _lacks_label(body[end - 1], body[end - 2]):
        labelled.append(end - 1)
    sums = _adding_up(body[:end], labelled)
    # A name that has the word, such as `Total Recall`, may add up by chance.
    is_pattern = len(sums) > 1 or any(_is_bare(body[n]) for n in sums)
    left_out = sums if is_pattern and 2 * len(sums) >= len(labelled) else sums & {end - 1}
    if end > 1 and _is_bare(body[end - 1]) and not all(body[end - 1]):
        left_out.add(end - 1)
    if doubtful := next((body[n] for n in labelled if n not in left_out and _is_bare(body[n])), None):
        log.warning("In %s, `%.60s` is kept as data: it is not the sum of the rows above.", place, ", ".join(doubtful))
    if left_out := left_out | set(range(end, len(body))):
        first = ", ".join(filter(None, body[min(left_out)]))
        more = f", and {len(left_out) - 1:,} more" * (len(left_out) > 1)
        log.info("Totals and notes in %s are left out: `%.60s`%s.", place, first, more)
    return [row for n, row in enumerate(body) if n not in left_out]


def _end(body: list[Row], last_total: int) -> int:
    """Where the notes begin. After a total, any lone cell is one."""
    end = len(body)
    if last_total >= max(end - _MAX_FOOTER, 1) and _is_bare(body[last_total]):
        after = (list(filter(None, row)) for row in body[last_total + 1 :])
        if len(body[0]) > 1 and all(len(cells) == 1 or _STATISTIC.fullmatch(cells[0]) for cells in after):
            return last_total + 1
    while end and len(body[0]) > 1 and not any(body[end - 1][1:]) and _NOTE.match(body[end - 1][0]):
        end -= 1
    return end


def _is_bare(row: Row) -> bool:
    return bool(_BARE_LABEL.fullmatch(next(filter(None, row)).lower()))


def _lacks_label(row: Row, above: Row) -> bool:
    return bool(above[0]) and not row[0] and all(map(is_quantity, filter(None, row)))


def _adding_up(body: list[Row], labelled: Sequence[int]) -> set[int]:
    """Those whose numbers are sums: of a whole column, or of its part since the labelled row before."""
    claimed, matched = set[tuple[int, int]](), set[tuple[int, int]]()
    for column, mark in product(range(len(body[0]) if labelled else 0), ".,"):
        cells = ((n, figure(body[n][column], mark)) for n in labelled if (n, column) not in matched)
        if not (claims := {n: read.value for n, read in cells if read and read.value}):
            continue
        values = [read.value if (read := figure(row[column], mark)) else 0 for row in body]
        whole = sum(values) - sum(values[n] for n in labelled)
        for before, n in ((before, n) for before, n in pairwise([-1, *labelled]) if n in claims):
            claimed.add((n, column))
            if any(math.isclose(claims[n], one, rel_tol=_ROUNDING) for one in (whole, sum(values[before + 1 : n]))):
                matched.add((n, column))
    numbers, sums = Counter(n for n, _ in claimed), Counter(n for n, _ in matched)
    found = {n for n in sums if 2 * sums[n] > numbers[n] or _is_bare(body[n])}
    # A region's total follows that of its last town.
    return found | {n for n in labelled if n - 1 in found and not all(body[n])}
