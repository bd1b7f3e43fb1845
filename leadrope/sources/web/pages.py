"""A web page's text: from the cache while that is fresh, else from its server, else from the cache however old."""

import re
import time
from dataclasses import replace
from urllib.parse import urldefrag

import httpx

from leadrope.errors import SourceError
from leadrope.sources.document import Parts
from leadrope.sources.html import article_first
from leadrope.sources.pdf import read_pdf
from leadrope.sources.web.cache import MAX_AGE, Cache, SavedPage
from leadrope.sources.web.fetch import Fetcher, Response, check_status
from leadrope.sources.web.logins import Logins
from leadrope.sources.web.rate_limit import Unavailable

_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class Pages:
    def __init__(self, fetcher: Fetcher, cache: Cache) -> None:
        self._fetcher = fetcher
        self._cache = cache

    def read(self, url: str, logins: Logins | None = None) -> SavedPage:
        """A page that takes a password is not kept, or it could be read later without one."""
        url = urldefrag(url).url
        saved = None if logins else self._cache.page(url)
        saved = saved if saved and self._may_show(saved) else None
        if saved and saved.saved <= time.time() < saved.expires:
            return saved
        try:
            return self._fetch(url, saved, logins)
        except SourceError as error:
            if saved and isinstance(error, Unavailable):
                return replace(saved, stale=True)
            raise type(error)(f"Cannot read {url}: {error}.") from None

    def saved_about(self, query: str, limit: int) -> list[SavedPage]:
        pages = filter(self._may_show, self._cache.pages_about(query, limit))
        return [replace(page, stale=True) for page in pages]

    def _may_show(self, page: SavedPage) -> bool:
        return not page.private or self._is_private(page.url, page.final_url)

    def _is_private(self, *urls: str) -> bool:
        return any(self._fetcher.guard.allows(httpx.URL(url)) for url in urls)

    def _fetch(self, url: str, saved: SavedPage | None, logins: Logins | None) -> SavedPage:
        response = self._fetcher.get(url, saved.validators if saved else {}, logins=logins)
        headers, status = response.headers, response.status
        validators = {
            ask: value for name, ask in _VALIDATORS.items() if (value := headers.get(name, "")).isascii() and value
        }
        if saved and status == httpx.codes.NOT_MODIFIED:
            parts, validators = saved.parts, saved.validators | validators
        else:
            if httpx.codes.is_client_error(status) and status not in (408, 429):
                self._cache.forget_page(url)
            check_status(response)
            parts = _parts(response)

        now, control = time.time(), headers.get("cache-control", "").lower()
        private = self._is_private(url, response.url)
        page = SavedPage(url, response.url, parts, validators, now, now + _lifetime(control), private)
        if logins or "no-store" in control:
            self._cache.forget_page(url)
        else:
            self._cache.keep_page(page)
        return page


def _lifetime(control: str) -> int:
    asked = re.search(r"\bmax-age=(\d{1,9})", control)
    return 0 if "no-cache" in control else min(int(asked[1]), MAX_AGE) if asked else MAX_AGE


def _parts(response: Response) -> Parts:
    if response.body.startswith(b"%PDF"):
        return read_pdf(response.body)
    if not (text := article_first(response.text) if response.is_html else response.text).strip():
        raise SourceError("it has no text, and may need JavaScript")
    return {"": text}
