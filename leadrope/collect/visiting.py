"""Visits one source, and gives its rows and where it leads."""

import functools
from collections.abc import Callable
from pathlib import Path

import httpx
from w3lib.encoding import html_to_unicode

from leadrope.collect.pages.documents import as_html
from leadrope.collect.pages.walls import Wall
from leadrope.collect.reading import Fetched, Visit
from leadrope.collect.rows import now
from leadrope.collect.sources import Source
from leadrope.errors import SourceError
from leadrope.sources.readers import opened, read_html, read_pdf
from leadrope.sources.web.browser import Browser
from leadrope.sources.web.fetch import Fetcher, Response, check_status
from leadrope.sources.web.manners import Unavailable
from leadrope.sources.web.search import engine_for
from leadrope.sources.web.sitemaps import MAX_SITEMAP_BYTES, read_sitemap

_MAX_SITEMAP_NESTING = 4


class Visitor:
    """Threads may share one."""

    def __init__(
        self, fetcher: Fetcher, read: Callable[[Fetched], Visit | Wall], *, browser: Browser | None, engine: str
    ) -> None:
        self._fetcher, self._read, self._browser = fetcher, read, browser
        self._search = functools.cache(lambda: engine_for(engine))

    def visit(self, source: Source) -> Visit:
        """Raises `SourceError` with the reason, and `Unavailable` if that may pass."""
        if source.kind == "search":
            return Visit([], {"pages": [hit.url for hit in self._search().search(source.name, news=False)]})
        if source.kind == "sitemap":
            if source.hops > _MAX_SITEMAP_NESTING:
                raise SourceError(f"it is within over {_MAX_SITEMAP_NESTING} other sitemaps")
            pages, sitemaps = read_sitemap(self._fetch(source.name, MAX_SITEMAP_BYTES).body)
            return Visit([], {"pages": pages, "sitemaps": sitemaps})
        page = self._file(Path(source.name)) if source.kind == "file" else self._page(source.name)
        if isinstance(result := self._read(Fetched(source, *page, now())), Wall):
            raise self._error_for(result, source)
        return result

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

    def _page(self, url: str) -> tuple[str, str, bool]:
        response = self._fetch(url)
        if response.body.startswith(b"%PDF"):
            return as_html(read_pdf(response.body)), response.url, False
        if not response.is_html:
            return as_html({"": response.text}), response.url, False
        return self._browser.render(response) if self._browser else response.text, response.url, True

    def _file(self, path: Path) -> tuple[str, str, bool]:
        try:
            reader, data = opened(path)
        except OSError as error:
            raise Unavailable(error.strerror or str(error)) from None
        is_html = reader.read is read_html
        return html_to_unicode(None, data)[1] if is_html else as_html(reader.read(data)), "", is_html
