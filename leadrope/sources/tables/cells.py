"""What a cell can be. Each is text; those of a workbook may know more."""

import re

Row = list[str]

_SHOWN_CHARACTERS, _SHOWN_ROWS = 60, 3
_MISSING = re.compile(r"[-–—?.…]{0,3}|na|n/a|n\.a\.|nan|null|none|#(?:n/a|nv|div/0!|[a-z]{3,6}[!?])", re.IGNORECASE)


class Exact(str):
    """A number that a workbook stored as one, so its point is a decimal point."""


class Hours(Exact):
    """A duration."""


class Aggregate(str):
    """The value of a formula over a range of its own column, such as a sum."""


class Uncomputed(str):
    """A formula that was saved without its value."""


def is_missing(text: str) -> bool:
    """Blank, a word for that, or a spreadsheet's error."""
    return bool(_MISSING.fullmatch(text))


def filled(row: Row) -> int:
    return len(row) - row.count("")


def shown(rows: list[Row]) -> str:
    """For a message."""
    texts = (" ".join(", ".join(filter(None, row)).split())[:_SHOWN_CHARACTERS] for row in rows[:_SHOWN_ROWS])
    more = f", and {len(rows) - _SHOWN_ROWS:,} more" * (len(rows) > _SHOWN_ROWS)
    return ", ".join(f"`{text}`" for text in texts) + more
