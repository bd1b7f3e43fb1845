"""Search engines: those of ddgs, and SearXNG. Each tells being blocked apart from finding nothing."""

import json
import time
from typing import Any, NamedTuple

import httpx

from leadrope.errors import SourceError, UsageError
from leadrope.sources.web.fetch import Fetcher
from leadrope.sources.web.logins import Logins
from leadrope.sources.web.rate_limit import RateLimit, Unavailable
from leadrope.system.networks import proxy_for

_TRIES, _SECONDS = 3, 20
GAP = 1.0


class WebHit(NamedTuple):
    url: str
    title: str
    snippet: str


def engine_for(name: str) -> "Ddgs | SearXNG":
    """Its `search` raises `SourceError` with only the reason, for the caller to place."""
    return SearXNG(name) if "://" in name else Ddgs(name.lower())


class _Blocked(Exception):
    pass


class Ddgs:
    """One engine of ddgs, used directly: its `DDGS` class falls back on other engines, and hides the status."""

    def __init__(self, name: str) -> None:
        from ddgs.engines import ENGINES  # Slow to import, and most runs never need it.

        if name not in ENGINES["text"]:
            names = ", ".join(sorted(ENGINES["text"]))
            raise UsageError(f"There is no search engine `{name}`. Give a SearXNG server's URL, or one of: {names}.")
        self.name = name
        self._text = ENGINES["text"][name]
        self._news = ENGINES["news"].get(name, self._text)
        self._rate_limit = RateLimit()

    def search(self, query: str, *, news: bool) -> list[WebHit]:
        from ddgs.exceptions import DDGSException

        deadline = time.monotonic() + _SECONDS
        for attempt in range(_TRIES):
            self._rate_limit.wait(self.name, GAP * 2**attempt, deadline)
            try:
                results = self._engine(news).search(query) or []
            except _Blocked as error:
                status = error.args[0]
            except (DDGSException, ValueError) as error:
                raise Unavailable(f"it cannot be reached or understood ({str(error)[:120]})") from None
            else:
                return [
                    WebHit(getattr(r, "href", "") or getattr(r, "url", ""), r.title or "", r.body or "")
                    for r in results
                ]
        raise Unavailable(f"it is blocking requests (HTTP {status}). Wait, or use another engine")

    def _engine(self, news: bool) -> Any:
        kind = self._news if news else self._text
        engine: Any = kind(proxy=proxy_for(httpx.URL(kind.search_url.replace("{lang}", "en"))), timeout=10)
        send = engine.http_client.request

        def request(*arguments: Any, **options: Any) -> Any:
            if (response := send(*arguments, **options)).status_code != httpx.codes.OK:
                raise _Blocked(response.status_code)
            return response

        engine.http_client.request = request
        return engine


class SearXNG:
    def __init__(self, url: str) -> None:
        logins = Logins()
        try:
            address = httpx.URL(logins.take(url).rstrip("/").removesuffix("/search") + "/search")
        except httpx.InvalidURL as error:
            raise UsageError(f"`{url}` is not the address of a SearXNG server: {error}.") from None
        self.name, self._address = str(address), address
        self._fetcher = Fetcher([address.netloc.decode()])  # The user named it; its results get no such trust.
        self._fetcher.logins = logins

    def search(self, query: str, *, news: bool) -> list[WebHit]:
        # A word that begins with one of these is a command, such as `!!g`, which sends the query elsewhere.
        text = " ".join(word.lstrip("!:<") for word in query.split())
        parameters = {"q": text, "format": "json", "categories": "news" if news else "general"}
        response = self._fetcher.get(str(self._address.copy_merge_params(parameters)), crawling=False)
        if response.status == httpx.codes.FORBIDDEN:
            raise SourceError("it refuses JSON. Add `json` to `search.formats` in its settings.yml")
        if response.status != httpx.codes.OK:
            raise Unavailable(f"it is blocking requests, or failing (HTTP {response.status})")
        try:
            answer = json.loads(response.body)
            hits = [WebHit(*(str(r.get(key) or "") for key in ("url", "title", "content"))) for r in answer["results"]]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise SourceError("its answer is not that of a SearXNG server") from None
        if not hits and answer.get("unresponsive_engines"):
            raise Unavailable(f"its engines are blocked, or failing: {answer['unresponsive_engines']!r:.120}")
        return hits
