"""The cells of a workbook's visible sheets, as text."""

import logging
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from leadrope.errors import SourceError
from leadrope.sources.tables.figures import Exact
from leadrope.sources.tables.header import Row

log = logging.getLogger("leadrope")

MAX_UNPACKED_BYTES = 500_000_000


def worksheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    """Without empty sheets and rows."""
    has_merges = path.suffix.lower() != ".ods"  # Those of ODS cannot be read.
    try:
        _check_unpacked_size(path)
        with CalamineWorkbook.from_path(path) as book:
            for about in book.sheets_metadata:
                if about.visible != SheetVisibleEnum.Visible:
                    log.info("Sheet `%s` of `%s` is hidden, and is left out.", about.name, path)
                    continue
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
                if rows := _rows(sheet, has_merges):
                    yield about.name, rows
    except (CalamineError, zipfile.BadZipFile) as error:
        raise SourceError(f"Cannot read `{path}`: {error}. Save it again as `.xlsx` or CSV.") from None


def _check_unpacked_size(path: Path) -> None:
    if path.suffix.lower() != ".xls" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise SourceError(f"`{path}` unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Save it as Parquet.")


def _rows(sheet: CalamineSheet, has_merges: bool) -> list[Row]:
    if sheet.start is None:
        return []
    rows = {n: list(map(_text, row)) for n, row in enumerate(sheet.iter_rows()) if row.count("") < len(row)}
    # A cell that is merged downwards, such as a region beside its towns, belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        if top in rows and 0 <= (column := left - sheet.start[1]) < len(rows[top]):
            for row in filter(None, map(rows.get, range(top + 1, bottom + 1))):
                row[column] = rows[top][column]
    return [row for row in rows.values() if any(row)]


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return Exact(int(cell) if cell.is_integer() and abs(cell) < 2**63 else cell)
    return cell.date().isoformat() if isinstance(cell, datetime) and cell.time() == time() else str(cell).strip()
