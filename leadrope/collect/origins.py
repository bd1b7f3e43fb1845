"""Finds the page that a row's value was read from, and within a listing the row's item."""

import ast
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from leadrope.collect.copies import Copies
from leadrope.collect.extraction.extractor import ITEM
from leadrope.collect.extraction.sites import Sites, rules_of
from leadrope.collect.extraction.templates import TemplateRules
from leadrope.collect.journal import Entry, Header
from leadrope.collect.moves import path_of
from leadrope.collect.pages.content import Content
from leadrope.collect.pages.items import groups
from leadrope.collect.pages.page import Page
from leadrope.collect.rows import Row
from leadrope.errors import SourceError
from leadrope.system.disk import digest_of


class Origin(NamedTuple):
    page: Page
    part: Page
    """What was read: the page, or one item of it."""
    rules: TemplateRules | None
    """What the job has learnt of such parts."""
    span: range = range(0)
    """Where an item stands in the page's text."""


class Origins:
    def __init__(self, output: Path, header: Header) -> None:
        self._output, self._header, self._copies = output, header, Copies(output)
        self._parsed = lru_cache(maxsize=4)(self._parse)
        self._items: tuple[Page, dict[int, Origin]] | None = None

    @cached_property
    def sites(self) -> Sites:
        return Sites(rules_of(self._output), self._header.identity)

    def of(self, entry: Entry, place: int, name: str) -> Origin | None:
        """For one field of one of the entry's rows. None if the job has no copy, or the file has changed."""
        own_page = _own_page(entry, entry.rows[place], name)
        where = entry.pages.get(own_page) or file_of(entry, self._output.parent)
        if not (where and (whole := self._parsed(where, entry.digest))):
            return None
        if own_page or not self._header.many:
            return whole
        if not (self._items and self._items[0] is whole.page):
            self._items = whole.page, _items(whole, entry)
        return self._items[1].get(place, whole._replace(rules=None))

    def _parse(self, where: str | Path, digest: str) -> Origin | None:
        with suppress(OSError, SourceError):
            if isinstance(where, str):
                content = self._copies.get(where)
            else:
                content = Content.of_file(where) if digest in ("", digest_of(where)) else None
            if content:
                page = Page.parse(content.html, content.url)
                return Origin(page, page, self.sites.rules_for_page(page) if content.was_html else None)
        return None


def file_of(entry: Entry, folder: Path) -> Path | None:
    """Where a source that is a file is now, if the job's folder has moved."""
    if (path := path_of(entry)) and entry.place and not path.exists():
        return Path(folder, ast.literal_eval(entry.place))
    return path


def _own_page(entry: Entry, row: Row, name: str) -> str:
    """The item's own page, if `details` took the value from there."""
    if not entry.pages.keys() - {""}:
        return ""
    before = next((one.before for one in row.uncorrected(name).evidence_of(name).values()), "")
    return next((page for page in entry.pages if page and before.startswith(f"[{page}] ")), "")


def _items(whole: Origin, entry: Entry) -> dict[int, Origin]:
    """By each row's place. Adverts among the items gave no row, so a row's item is the next that has its quotes."""
    listings = whole.rules.listings if whole.rules else {}
    found = {f"{ITEM}: {name}": items for name, items in groups(whole.page).items()} if listings else {}
    if not (name := next((name for name in found if name in listings), None)):
        return {}
    origins, items, end = {}, iter(found[name]), 0
    for place, row in enumerate(map(Row.uncorrected, entry.rows)):
        quotes = [one.quote for path, one in row.evidence.items() if one.quote and not _own_page(entry, row, path)]
        for item in items:
            part = item.as_page(whole.page)
            if all(quote in part.text for quote in quotes):
                start = whole.page.text.find(item.text, end)
                span = range(start, end := start + len(item.text)) if start >= 0 else range(0)
                origins[place] = Origin(whole.page, part, listings[name], span)
                break
    return origins
