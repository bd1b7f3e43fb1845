"""Search and pages on the web."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from leadrope.engine.research.steps import MAX_QUERY
from leadrope.errors import SourceError, UsageError
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Context, Passage, Step, any_relevant, passages_of
from leadrope.passwords import split_login
from leadrope.retrieval.corpus import DocumentName
from leadrope.retrieval.selection import Selector
from leadrope.retrieval.surroundings import clipped
from leadrope.shapes import Quote
from leadrope.sources.document import Document
from leadrope.sources.pdf import unread_pages
from leadrope.sources.web.cache import Cache, SavedPage
from leadrope.sources.web.fetch import Fetcher
from leadrope.sources.web.logins import Logins
from leadrope.sources.web.pages import Pages
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.sources.web.search import WebHit, engine_for
from leadrope.system.ranges import check_range
from leadrope.text import questions, words
from leadrope.tool import Tool
from leadrope.tools.queries import MAX_CALLS, Query, helpers_for, question_for, temporary_corpus

log = logging.getLogger("leadrope")

_LEFT_OUT: Schema = {"not": {}}
_TOOLS = ("search_web", "open_page")
# Where no space stands before an address, as in Chinese, none will end it either.
_URL = re.compile(
    r"""(?<=[\u3040-\u9fff])https?://[!-~]+|https?://(?:[^\s<>"`()\[\]，。？]|\([^\s<>"()]*\))+(?<![.,;:!?'*])"""
)
_DOMAIN = re.compile(r"\b(?:[a-z0-9][a-z0-9-]{0,62}\.){1,8}[a-z]{2,24}\b")


class Web:
    """Searches the web, and reads the parts of pages that bear on the question.

    Args:
        engine: One of ddgs's engines, or the URL of a SearXNG server.
        site: Search and read only this site and its subdomains.
        news: Search only news.
        allow_hosts: Hosts that may be fetched although they are on this machine or a private network.
        approve: Asked whether a query may be sent that could hold words from files or other tools. Without it,
            a run that has read any can search only for the user's own question.
        pages: How many of a search's results are read.
        tokens: About how much one call gives the model to read.
        rerank: As for `Documents`.
    """

    def __init__(
        self,
        *,
        engine: str = "duckduckgo",
        site: str = "",
        news: bool = False,
        allow_hosts: Iterable[str] = (),
        approve: Callable[[str], bool] | None = None,
        pages: int = 4,
        tokens: int | None = None,
        rerank: bool = True,
    ) -> None:
        check_range("pages", pages or 0, 1, 20, whole=True)
        self._site = _host(site if "//" in site else f"//{site}")
        if site and not self._site:
            raise UsageError(f"`site` must be a host's name, such as `example.com`, not {site!r}.")
        self._engine = engine_for(engine)
        self._news, self._approve, self._count = news, approve, pages
        self._cache = Cache()
        self._pages = Pages(Fetcher([allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)), self._cache)
        self._tokens, self._helpers = tokens, helpers_for(tokens, rerank)

    def surroundings(self, quote: Quote) -> tuple[str, str] | None:
        """The text before and after a citation, if its page is saved."""
        url, mark, part = quote.source.partition("#")
        text = page.parts.get(mark + part, "") if (page := self._cache.page(url)) else ""
        return clipped(text[: quote.start], text[quote.end :]) if text.startswith(quote, quote.start) else None

    def tools(self) -> list[Tool]:
        return [
            Tool(self.search_web, narrow=self._safe_searches, is_source=True),
            Tool(
                self.open_page, narrow=self._known_urls, first_call=self._the_users_url, is_source=True, signs_in=True
            ),
        ]

    def search_web(self, query: Query, context: Context, news: bool = False, site: str = "") -> list[Passage]:
        """Search the web. Ask for one fact at a time.

        Args:
            news: Search only recent news.
            site: Search only this domain.
        """
        may_leak = _has_read_private_text(context) and query != context.users_tasks[-1][:MAX_QUERY]
        if may_leak and not (self._approve and self._approve(query)):
            raise SourceError("The user did not allow this query. Search for their own question.")
        steps, site = _own(context.steps_of_task), site or self._site
        question = _URL.sub("", question_for(query, context, first=not steps))
        try:
            hits = [hit for hit in self._hits(query, site, news or self._news) if _is_on(site, hit.url)]
        except SourceError as error:
            saved = self._pages.saved_about(question, 10 * self._count) if isinstance(error, Unavailable) else []
            found = self._select(question, [page for page in saved if _is_on(site, page.url)][: self._count], context)
            if not any_relevant(found):
                raise SourceError(f"The search on {self._engine.name} failed: {error}.") from None
            log.warning("The search on %s failed: %s. Using pages that were saved earlier.", self._engine.name, error)
            return found
        pool = ThreadPoolExecutor(self._count, "leadrope-web")
        try:
            pages = list(pool.map(partial(self._page_or_snippet, site), hits[: self._count]))
            return self._select(question, pages, context)
        finally:
            pool.shutdown(wait=False)  # Ctrl-C should not wait for a slow page.

    def open_page(self, url: str, context: Context) -> list[Passage]:
        """Read a web page whose address you were given."""
        logins = Logins([login for login in context.logins if _host(split_login(login)[0]) == _host(url)][-1:])
        page = _on_site(self._pages.read(url, logins), self._site)
        question = " ".join(_URL.sub(" ", context.task).replace("`", " ").split())
        found = self._select(question, [page], context) if words.keywords(question) else []
        wants_all = not words.keywords(question) or questions.is_broad(context.task)
        return self._select("Summarise", [page], context) if wants_all and not any_relevant(found) else found

    def _hits(self, query: str, site: str, news: bool) -> list[WebHit]:
        query = f"{query} site:{site}" if site else query
        key = json.dumps([self._engine.name, query, news])
        if (saved := self._cache.hits(key)) is not None:
            return [WebHit(*hit) for hit in saved]
        hits = list({hit.url: hit for hit in self._engine.search(query, news=news) if _host(hit.url)}.values())
        if hits:
            self._cache.keep_hits(key, hits)
        return hits

    def _page_or_snippet(self, site: str, hit: WebHit) -> SavedPage:
        try:
            return _on_site(self._pages.read(hit.url), site)
        except SourceError as error:
            log.info("%s Using the search engine's snippet.", error)
            return SavedPage(hit.url, hit.url, {"#snippet": f"# {hit.title}\n\n{hit.snippet}"})

    def _select(self, question: str, pages: Sequence[SavedPage], context: Context) -> list[Passage]:
        for page in pages:
            if unread := unread_pages(page.parts):
                context.note(f"{page.url} is read in part: {unread}.")
        documents = ((DocumentName(page.url, page.url), Document(dict(page.parts))) for page in pages)
        corpus = temporary_corpus(documents, self._helpers)
        selector = Selector(self._tokens or context.reading_tokens, self._helpers)
        dates = {page.url + part: date.fromtimestamp(page.saved) for page in pages if page.stale for part in page.parts}
        found = selector.select(question, [corpus], passages_of(_own(context.steps_of_task)), context.note)
        return [replace(passage, saved=dates.get(passage.source)) for passage in found]

    def _safe_searches(self, context: Context) -> dict[str, Schema] | None:
        """A site is one that the user or the web named, so nothing private can leave in it."""
        seen = (_host(passage.source) for passage in passages_of(_own(context.steps)))
        named = [*_DOMAIN.findall(" ".join(context.users_tasks).lower()), *seen]
        sites = [] if self._site else list(dict.fromkeys(filter(None, named)))
        limits = {"site": {"enum": sites} if sites else _LEFT_OUT} | ({"news": _LEFT_OUT} if self._news else {})
        if _has_read_private_text(context) and not self._approve:
            limits["query"] = {"const": context.users_tasks[-1][:MAX_QUERY]}
        return limits if len(_own(context.steps_of_task)) < MAX_CALLS else None

    def _known_urls(self, context: Context) -> dict[str, Schema] | None:
        """The model may open only what the user or a result named, so it cannot put data into an address."""
        urls = [url for url in _urls(context) if _is_on(self._site, url)]
        return {"url": {"enum": urls}} if urls and len(_own(context.steps_of_task)) < MAX_CALLS else None

    def _the_users_url(self, context: Context) -> dict[str, Any] | None:
        urls = [url for url in _URL.findall(context.task) if _is_on(self._site, url) and url in _urls(context)]
        return {"url": urls[0]} if len(urls) == 1 else None


def _own(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.tool in _TOOLS]


def _has_read_private_text(context: Context) -> bool:
    others = (step for step in context.all_steps if step.tool not in _TOOLS)
    return context.holds_data or any(step.passages or step.failed for step in others)


def _urls(context: Context) -> list[str]:
    # A function that echoes its arguments would otherwise let the model supply an address itself.
    written = " ".join(json.dumps(step.arguments) for step in context.all_steps if step.tool not in _TOOLS)
    passages = passages_of(step for step in context.all_steps if not step.outcome)  # A program prints what it likes.
    found = [url for passage in passages for url in _URL.findall(passage.text) if url not in written]
    sources = [passage.source.partition("#")[0] for passage in passages if _URL.match(passage.source)]
    return list(dict.fromkeys([*(url for task in context.users_tasks for url in _URL.findall(task)), *sources, *found]))


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _on_site(page: SavedPage, site: str) -> SavedPage:
    if not _is_on(site, page.final_url):
        raise SourceError(f"{page.url} leads away from {site}.")
    return page


def _is_on(site: str, url: str) -> bool:
    return not site or f".{_host(url)}".endswith(f".{site.removeprefix('www.')}")
