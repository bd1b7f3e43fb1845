"""Visits one source, and gives its rows and where it leads."""

import functools
import logging
from pathlib import Path

import httpx

from leadrope.collect.copies import Copies
from leadrope.collect.details import has_gaps, joined, own_page
from leadrope.collect.extraction.records import Record, doubting_nulls
from leadrope.collect.extraction.sites import Sites
from leadrope.collect.pages.content import Content
from leadrope.collect.pages.walls import Wall
from leadrope.collect.reader import Fetched, PageReader, Visit
from leadrope.collect.rows import Row, now
from leadrope.collect.schema import Form
from leadrope.collect.sources import Source
from leadrope.errors import SourceError
from leadrope.passwords import split_login
from leadrope.sources.pdf import read_pdf
from leadrope.sources.web.browser import Browser
from leadrope.sources.web.fetch import Fetcher, Response, check_status
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.sources.web.search import engine_for
from leadrope.sources.web.sitemaps import MAX_SITEMAP_BYTES, read_sitemap

log = logging.getLogger("leadrope")

_MAX_SITEMAP_NESTING = 4


class Visitor:
    """Threads may share one."""

    def __init__(
        self,
        fetcher: Fetcher,
        reader: PageReader,
        sites: Sites,
        form: Form,
        copies: Copies,
        *,
        browser: Browser | None,
        engine: str,
    ) -> None:
        self._fetcher, self._reader, self._sites, self._form, self._browser = fetcher, reader, sites, form, browser
        self._copies = copies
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
        with self._sites.expecting():
            page = self._file(Path(source.name)) if source.kind == "file" else self._page(source.name)
            result = self._reader.read(Fetched(source, page.html, page.url, page.was_html), many=many)
        if isinstance(result, Wall):
            raise self._error_for(result, source)
        if page.unread:
            log.warning("%s is read in part: %s.", source.name, page.unread)
            return list(map(doubting_nulls, result[0])), result[1], page
        return *result, page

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
