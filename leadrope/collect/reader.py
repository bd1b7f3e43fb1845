"""Turns a page that has been fetched into records and links."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

from leadrope.collect.crawl import Crawl
from leadrope.collect.extraction.asking import Cancelled
from leadrope.collect.extraction.extractor import Extractor
from leadrope.collect.extraction.records import Record
from leadrope.collect.pages.links import links_on, next_page, site_of
from leadrope.collect.pages.page import Page
from leadrope.collect.pages.walls import Wall, wall_on
from leadrope.collect.rows import Row
from leadrope.collect.sources import Source
from leadrope.errors import LeadropeError, ModelError, SourceError
from leadrope.sources.web.addresses import Private
from leadrope.sources.web.rate_limit import Unavailable

log = logging.getLogger("leadrope")


class Fetched(NamedTuple):
    source: Source
    html: str
    url: str
    was_html: bool


class Visit(NamedTuple):
    rows: list[Row]
    links: dict[str, list[str]]
    retry: bool = False
    pages: Mapping[str, str] = {}
    """As in an `Entry`."""

    @classmethod
    def failed(cls, source: Source, error: Exception) -> "Visit":
        """An error row. An error that is no fault of the source's is raised, and stops the job."""
        if isinstance(error, ModelError | Cancelled):
            raise error
        if not isinstance(error, SourceError):
            log.debug("Cannot collect %s", source.name, exc_info=error)
        reason = str(error) if isinstance(error, LeadropeError) else f"{type(error).__name__}: {error}"
        may_pass = isinstance(error, Unavailable | Private) or not isinstance(error, SourceError)
        return cls([Row(source.name, "error", error=reason[:500])], {}, may_pass)


class PageReader:
    """Threads may share one."""

    def __init__(self, extractor: Extractor, crawl: Crawl) -> None:
        self._extractor, self._crawl = extractor, crawl

    def read(self, fetched: Fetched, *, many: bool) -> tuple[list[Record], dict[str, list[str]]] | Wall:
        source, page = fetched.source, Page.parse(fetched.html, fetched.url)
        if not (fetched.was_html or page.lines):
            return Wall.EMPTY
        if fetched.was_html and (wall := wall_on(page)):
            return wall
        is_wanted = self._crawl.gives_rows(source)
        records = self._extractor.records(page, has_structure=fetched.was_html, many=many) if is_wanted else []
        return records, self._links(source, page)

    def _links(self, source: Source, page: Page) -> dict[str, list[str]]:
        was_followed = bool(source.depth or source.hops)
        # Only a source that the user named may lead to another site, by redirecting.
        sites = {site_of(source.name)} if was_followed else {site_of(source.name), site_of(page.url)}
        found, wanted = {}, self._crawl.links_wanted(source)
        if page.url and page.url != source.name and (wanted or was_followed):
            found["redirect"] = [page.url]
        if "links" in wanted:
            found["links"] = links_on(page, sites)
        if "next" in wanted:
            found["next"] = list(filter(None, [next_page(page, sites)]))
        return found
