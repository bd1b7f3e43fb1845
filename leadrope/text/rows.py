"""The rows of a table in Markdown."""

import re
from decimal import Decimal

_RULE = re.compile(r"[|:\s-]+")
_AMOUNT = re.compile(r"(?!(?:19|20)\d\d$)[\W\d]+")
_MAX_LABEL = 80


def is_row(line: str) -> bool:
    return line.startswith("|")


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line))


def cells_of(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", row.strip()[1:].removesuffix("|"))]


def cell_text(value: object) -> str:
    if isinstance(value, float | Decimal):  # A sum of cents is not to end in 0000001.
        return f"{value:.2f}".removesuffix(".00") if abs(float(value)) >= 1e6 else f"{float(value):.10g}"
    return "NULL" if value is None else " ".join(str(value).split())


def labelled(row: str, header: str) -> str | None:
    """With each value behind its column's name, since a small model miscounts columns.

    None if the header may be none: two columns are often names and values, and a PDF's table may be a listing.
    A row may lack its last cells, if they are empty.
    """
    names, values = cells_of(header), cells_of(row)
    is_header = len(names) > 2 and all(
        0 < len(name) <= _MAX_LABEL and not _AMOUNT.fullmatch(name) for name in names[1:]
    )
    if not (is_header and is_row(row) and len(names) >= len(values)) or names == values:
        return None
    return "; ".join(f"{name}: {value}" if name else value for name, value in zip(names, values, strict=False) if value)
