"""Visits one source, and gives its rows and where it leads."""

import functools
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import httpx

from leadrope.collect.copies import Copies
from leadrope.collect.crawl import Crawl
from leadrope.collect.details import has_gaps, joined, own_page
from leadrope.collect.extraction.asker import Cancelled
from leadrope.collect.extraction.extractor import Extractor
from leadrope.collect.extraction.records import Record, doubting_nulls
from leadrope.collect.pages.content import Content
from leadrope.collect.pages.links import links_on, next_page, site_of
from leadrope.collect.pages.page import Page
from leadrope.collect.pages.walls import Wall, wall_on
from leadrope.collect.rows import Row, now
from leadrope.collect.sources import Source
from leadrope.errors import JobError, LeadropeError, ModelError, SourceError
from leadrope.passwords import split_login
from leadrope.sources.isolation import ParserCrashed
from leadrope.sources.pdf import read_pdf
from leadrope.sources.web.addresses import Private
from leadrope.sources.web.browser import Browser
from leadrope.sources.web.fetch import Fetcher, Response, check_status
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.sources.web.search import engine_for
from leadrope.sources.web.sitemaps import MAX_SITEMAP_BYTES, read_sitemap

log = logging.getLogger("leadrope")

_MAX_SITEMAP_NESTING = 4


class Visit(NamedTuple):
    rows: list[Row]
    links: dict[str, list[str]]
    retry: bool = False
    pages: Mapping[str, str] = {}
    """As in an `Entry`."""

    @classmethod
    def failed(cls, source: Source, error: Exception) -> "Visit":
        """An error row. An error that is no fault of the source's is raised, and stops the job."""
        if isinstance(error, ModelError | JobError | Cancelled):
            raise error
        if not isinstance(error, SourceError):
            log.debug("Cannot collect %s", source.name, exc_info=error)
        reason = str(error) if isinstance(error, LeadropeError) else f"{type(error).__name__}: {error}"
        may_pass = isinstance(error, Unavailable | Private | ParserCrashed) or not isinstance(error, SourceError)
        return cls([Row(source.name, "error", error=reason[:500])], {}, may_pass)


class Visitor:
    """Threads may share one."""

    def __init__(
        self, fetcher: Fetcher, extractor: Extractor, crawl: Crawl, copies: Copies, browser: Browser | None, engine: str
    ) -> None:
        self._fetcher, self._extractor, self._crawl, self._copies = fetcher, extractor, crawl, copies
        self._form, self._browser = extractor.form, browser
        self._search = functools.cache(lambda: engine_for(engine))

    def visit(self, source: Source) -> Visit:
        """Raises `SourceError` with the reason, and `Unavailable` if that may pass."""
        if source.kind == "search":
            return Visit([], {"pages": [hit.url for hit in self._search().search(source.name, news=False)]})
        if source.kind == "sitemap":
            if source.hops > _MAX_SITEMAP_NESTING:
                raise SourceError(f"it is within over {_MAX_SITEMAP_NESTING} other sitemaps")
            pages, sitemaps = read_sitemap(self._fetch(source.name, MAX_SITEMAP_BYTES).body)
            return Visit([], {"pages": _without_logins(pages), "sitemaps": _without_logins(sitemaps)})
        started = now()
        records, links, content = self._read(source, many=self._form.many)
        copies = {"": self._copies.keep(source.key, content)} if records and source.kind != "file" else {}
        failures: list[Visit] = []
        if self._form.details:
            records = [self._completed(record, source, failures, copies) for record in records]
        items = range(1, len(records) + 1) if self._form.many else [None] * len(records)
        rows = [Row(source.name, "ok", *one[:2], started, item=n) for one, n in zip(records, items, strict=True)]
        return Visit(rows, links, retry=any(failure.retry for failure in failures), pages=copies)

    def _read(self, source: Source, *, many: bool) -> tuple[list[Record], dict[str, list[str]], Content]:
        with self._extractor.sites.expecting():
            content = self._file(Path(source.name)) if source.kind == "file" else self._page(source.name)
            page = Page.parse(content.html, content.url)
            if wall := wall_on(page) if content.was_html else None if page.lines else Wall.EMPTY:
                raise self._error_for(wall, source)
            is_wanted = self._crawl.gives_rows(source)
            records = self._extractor.records(page, has_structure=content.was_html, many=many) if is_wanted else []
        if content.unread:
            log.warning("%s is read in part: %s.", source.name, content.unread)
            records = list(map(doubting_nulls, records))
        return records, self._links(source, page), content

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

    def _completed(self, item: Record, listing: Source, failures: list[Visit], copies: dict[str, str]) -> Record:
        """An item of a listing, with what its own page adds."""
        if not has_gaps(item):
            return item
        if not (source := own_page(item, listing)):
            return doubting_nulls(item)
        try:
            records, _, content = self._read(source, many=False)
        except SourceError as error:
            log.warning("Cannot read %s, an item of %s: %s.", source.name, listing.name, error)
            failures.append(Visit.failed(source, error))
            return doubting_nulls(item)
        copies[source.name] = self._copies.keep(listing.key, content)
        return joined(item, records[0], source.name)

    def _error_for(self, wall: Wall, source: Source) -> SourceError:
        if wall is Wall.SCRIPT and source.kind == "file":
            return SourceError("it is empty without JavaScript, which is not run for a file")
        if wall is Wall.SCRIPT and self._browser:
            return Unavailable("it is empty even after its scripts have run")
        return (Unavailable if wall in (Wall.CAPTCHA, Wall.SCRIPT) else SourceError)(wall.value)

    def _fetch(self, url: str, max_bytes: int | None = None) -> Response:
        response = self._fetcher.get(url, max_bytes=max_bytes)
        if response.status == httpx.codes.FORBIDDEN:
            raise Unavailable("it answered HTTP 403, as a check for robots does")
        check_status(response)
        return response

    def _page(self, url: str) -> Content:
        response = self._fetch(url)
        if response.body.startswith(b"%PDF"):
            return Content.of(read_pdf(response.body), response.url)
        if not response.is_html:
            return Content.of({"": response.text}, response.url)
        return Content(self._browser.render(response) if self._browser else response.text, response.url)

    def _file(self, path: Path) -> Content:
        try:
            return Content.of_file(path)
        except OSError as error:
            raise Unavailable(error.strerror or str(error)) from None


def _without_logins(urls: list[str]) -> list[str]:
    return [split_login(url)[0] for url in urls]
