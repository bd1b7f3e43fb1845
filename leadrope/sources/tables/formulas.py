"""What calamine does not tell of an `.xlsx` sheet: its formulas, and its hidden rows."""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

_WORTH_READING = re.compile(rb"<(?:\w+:)?f[ >/]|hidden=")
_REFERENCE = re.compile(r"([A-Z]{1,3})(\d+)")
_CHUNK, _OVERLAP = 2**20, 20


class Formula(NamedTuple):
    value: str | None
    is_aggregate: bool
    """Whether it is a sum, a mean or the like of a range in its own column."""


@dataclass
class Markup:
    formulas: dict[tuple[int, int], Formula] = field(default_factory=dict)
    """By row and column, from 0."""
    hidden_rows: list[int] = field(default_factory=list)


def markup_of(archive: zipfile.ZipFile, sheet: str) -> Markup:
    markup, parser = Markup(), etree.XMLParser(resolve_entities=False)
    book, links = (etree.fromstring(archive.read(n), parser) for n in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
    entry = next(one for one in book.iter("{*}sheet") if one.get("name") == sheet)
    link = next(value for name, value in entry.attrib.items() if name.endswith("}id"))
    member = posixpath.join("/xl", next(one.get("Target") for one in links if one.get("Id") == link))[1:]
    if not _is_worth_reading(archive, member):
        return markup
    with archive.open(member) as file:
        for _, row in etree.iterparse(file, tag="{*}row", resolve_entities=False):
            if row.get("hidden") in ("1", "true") and row.get("r"):
                markup.hidden_rows.append(int(row.get("r")) - 1)
            for formula in row.iter("{*}f"):
                _add(markup, formula)
            row.clear()
    # A program that cannot compute may write 0 for every formula, and ask whoever opens the file to do it.
    asks = any(one.get("fullCalcOnLoad") in ("1", "true") for one in book.iter("{*}calcPr"))
    if asks and all(formula.value == "0" for formula in markup.formulas.values()):
        markup.formulas = {place: formula._replace(value=None) for place, formula in markup.formulas.items()}
    return markup


def _is_worth_reading(archive: zipfile.ZipFile, member: str) -> bool:
    with archive.open(member) as file:
        chunk = b""
        while more := file.read(_CHUNK):
            if _WORTH_READING.search(chunk := chunk[-_OVERLAP:] + more):
                return True
    return False


def _add(markup: Markup, formula: etree._Element) -> None:
    cell = formula.getparent()
    if not (place := _REFERENCE.fullmatch(cell.get("r", ""))):
        return
    column = sum(26**power * (ord(letter) - ord("A") + 1) for power, letter in enumerate(reversed(place[1])))
    value = cell.findtext("{*}v")
    own_range = (
        rf"\b(?:SUM|SUBTOTAL|AVERAGE|MEDIAN|MIN|MAX|COUNTA?)\((?:\d+,)?\$?{place[1]}\$?\d+:\$?{place[1]}\$?\d+\)"
    )
    is_aggregate = ":" in (text := formula.text or "") and bool(re.fullmatch(f"=?{own_range}", text, re.IGNORECASE))
    markup.formulas[int(place[2]) - 1, column - 1] = Formula(
        value if value or cell.get("t") == "str" else None, is_aggregate
    )
