"""Makes records of the rows under a header: without totals and remarks, and each with the name of its group."""

from collections.abc import Callable
from itertools import pairwise

from leadrope.sources.tables.cells import Row, filled, shown
from leadrope.sources.tables.figures import YEAR, is_figure, is_quantity
from leadrope.sources.tables.header import TableParts
from leadrope.sources.tables.totals import totals_in

Note = Callable[[str], None]

SECTION = "section"
_SAMPLE, _STRAGGLERS, _SENTENCE = 200, 3, 4


def records_of(parts: TableParts, note: Note) -> tuple[Row, list[Row]]:
    """The header and the rows. Whatever is left out or guessed is noted."""
    body, header = parts.body, parts.header
    totals = totals_in(body)
    headings, remarks = _lone_cells(parts, totals.sure)
    for title in (title for title in parts.titles if filled(title) > 1):
        remarks |= {n for n, row in enumerate(body) if filled(row) < len(row) and _repeats(title, row)}
    kept = [n for n, row in enumerate(body) if any(row) and not (n in totals.sure or n in headings or n in remarks)]
    doubtful = totals.doubtful.union(_stragglers(body, kept)).intersection(kept)
    for text, rows in (
        ("what stands above the header is left out", parts.titles),
        ("totals and other summary rows are left out", [body[n] for n in sorted(totals.sure)]),
        ("remarks are left out", [*parts.comments, *(body[n] for n in sorted(remarks))]),
        ("rows that may be totals or remarks are counted as data", [body[n] for n in sorted(doubtful)]),
    ):
        if rows:
            note(f"{text}: {shown(rows)}")
    rows = [body[n] for n in kept]
    _fill_groups(header, rows, note)
    if not headings:
        return header, rows
    note(f"headings within the table are put in a column `{SECTION}`: {shown([body[n] for n in sorted(headings)])}")
    sections = [next(filter(None, parts.titles[-1]), "") if parts.titles else ""]
    for n, row in enumerate(body):
        sections.append(next(filter(None, row)) if n in headings else sections[-1])
    return [SECTION, *header], [[sections[n], *row] for n, row in zip(kept, rows, strict=True)]


def _lone_cells(parts: TableParts, totals: set[int]) -> tuple[set[int], set[int]]:
    """The headings and the remarks. A name may also stand alone because its values are missing, and then it stays."""
    body, titles = parts.body, {next(filter(None, row)) for row in parts.titles}
    full = [n for n, row in enumerate(body) if filled(row) > 1 and n not in totals]
    lone = [n for n, row in enumerate(body) if filled(row) == 1 and n not in totals and not is_quantity(max(row))]
    if not full:
        return set(), set()
    sample = [body[n] for n in full[:_SAMPLE]]
    first = min(row.index(next(filter(None, row))) for row in sample)
    numeric = [2 * sum(map(is_quantity, cells)) > len(cells) for cells in zip(*sample, strict=True)]
    has_capitals = any(row[first].isupper() for row in sample)
    is_double_spaced = len(full) > 2 and all(b - a > 1 for a, b in pairwise(full[:_SAMPLE]))
    headings, remarks = set[int](), set[int]()
    for n in lone:
        column = body[n].index(text := max(body[n]))
        is_apart = n - 1 in totals or n - 1 in remarks or (n > 0 and not any(body[n - 1]) and not is_double_spaced)
        is_unlike = is_apart or numeric[column] or (text.isupper() and not has_capitals)
        if n > full[-1]:
            remarks |= {n} if is_unlike or ": " in text or text.startswith("*") else set()
        elif text in titles or (is_unlike and (column > first or len(text.split()) > _SENTENCE)):
            remarks.add(n)
        elif is_unlike:
            headings.add(n)
    opening = {n for n in lone if n < full[0]} - remarks  # It has only the header above it.
    return headings | opening if headings or (opening and totals) else headings, remarks


def _repeats(title: Row, row: Row) -> bool:
    """As at the top of each page, but for the page's number."""
    return filled(row) == filled(title) <= 2 * sum(bool(a) and a == b for a, b in zip(title, row, strict=False))


def _stragglers(body: list[Row], kept: list[int]) -> list[int]:
    """Rows with one cell in a wider table, and the few that follow its only empty row."""
    gaps = [place for place, (a, b) in enumerate(pairwise(kept), 1) if b - a > 1 and not any(body[b - 1])]
    after = kept[gaps[0] :] if len(gaps) == 1 and len(kept) - gaps[0] <= min(_STRAGGLERS, gaps[0] - 1) else []
    return after + [n for n in kept if filled(body[n]) == 1 and len(body[n]) > 2]


def _fill_groups(header: Row, rows: list[Row], note: Note) -> None:
    """A pivot table names each group once, in its first columns. So do merged cells, once they are saved as CSV.

    A column may also be empty because there is nothing to say. It is filled only if it holds dates, or if the next
    one has the same items in each group.
    """
    for n, name in enumerate(header[:-1]):
        named = [row[n] for row in rows if row[n]]
        if not named and not name:
            continue
        if not (rows and rows[0][n] and 1 < len(named) == len(set(named)) <= 2 * len(rows) / 3):
            return
        if any(is_figure(cell) and not YEAR.fullmatch(cell) for cell in named):
            return
        items = [row[n + 1] for row in rows]
        if not (all(map(is_quantity, named)) or (len(set(items)) < len(items) and not any(map(is_figure, items)))):
            note(f"empty cells under `{name}` stay empty. If they mean the value above, fill them in")
            return
        note(f"an empty cell under `{name}` is taken to mean the value above it")
        for above, row in pairwise(rows):
            row[n] = row[n] or above[n]
