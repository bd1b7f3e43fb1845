"""The cells of a workbook's visible sheets, as text."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from leadrope.errors import SourceError
from leadrope.sources.tables.cells import Aggregate, Exact, Hours, Row, Uncomputed
from leadrope.sources.tables.formulas import Markup, markup_of

MAX_UNPACKED_BYTES, MAX_CELLS = 500_000_000, 30_000_000


def worksheets(path: Path, note: Callable[[str], None]) -> Iterator[tuple[str, list[Row]]]:
    """Without empty sheets. The content decides the format, since people rename these files."""
    try:
        with ExitStack() as stack:
            archive = stack.enter_context(zipfile.ZipFile(path)) if zipfile.is_zipfile(path) else None
            has_merges = not (archive and "content.xml" in archive.namelist())  # calamine cannot read those of ODS.
            if archive and sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise SourceError(f"`{path}` unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as Parquet.")
            book = stack.enter_context(CalamineWorkbook.from_filelike(stack.enter_context(path.open("rb"))))
            for about in book.sheets_metadata:
                if about.visible != SheetVisibleEnum.Visible:
                    note(f"Sheet `{about.name}` of `{path}` is hidden, and is left out.")
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
                if sheet.height * sheet.width > MAX_CELLS:
                    raise SourceError(
                        f"Sheet `{about.name}` of `{path}` spans {sheet.height:,} rows and {sheet.width:,} columns, "
                        f"over {MAX_CELLS:,} cells. Delete any stray cell, or save it as Parquet."
                    )
                markup = markup_of(archive, about.name) if archive and has_merges else Markup()
                rows = _rows(sheet, markup, has_merges)
                if hidden := sum(any(rows[n]) for n in markup.hidden_rows if n < len(rows)):
                    note(f"In sheet `{about.name}` of `{path}`, hidden or filtered rows are counted: {hidden:,}.")
                if any(map(any, rows)):
                    yield about.name, rows
    except (SourceError, OSError):
        raise
    except Exception as error:  # A damaged file fails wherever its parser happens to be.
        raise SourceError(f"Cannot read `{path}`: {error}. Save it again as `.xlsx` or CSV.") from None


def _rows(sheet: CalamineSheet, markup: Markup, has_merges: bool) -> list[Row]:
    """From the first row and the first column, so that a cell's place is its address."""
    if sheet.start is None:
        return []
    margin = [""] * sheet.start[1]
    rows = [
        margin + list(map(_text, row)) if row.count("") < len(row) else []
        for row in sheet.iter_rows(preserve_errors=True)
    ]
    for (n, column), formula in markup.formulas.items():
        if formula.value is None or formula.is_aggregate:
            rows += [[] for _ in range(n + 1 - len(rows))]
            rows[n] += [""] * (column + 1 - len(rows[n]))
            text = "=…" if formula.value is None else rows[n][column]
            rows[n][column] = Aggregate(text) if formula.is_aggregate else Uncomputed(text)
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) if row else row for row in rows]
    # A label that is merged downwards belongs to each of its rows. An amount would then be counted for each.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        has_cell = top < len(rows) and left < len(rows[top])
        if has_cell and (not isinstance(rows[top][left], Exact) or left == len(margin)):
            for row in filter(None, rows[top + 1 : bottom + 1]):
                row[left] = rows[top][left]
    return rows


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return Exact(int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell)
    if isinstance(cell, timedelta):
        return Hours(cell / timedelta(hours=1))
    if isinstance(cell, CellError):
        return cell.value
    return cell.date().isoformat() if isinstance(cell, datetime) and cell.time() == time() else str(cell).strip()
