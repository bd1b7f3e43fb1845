"""Turns a page that has been fetched into rows and links. This is the part of a visit that needs the model."""

import logging
import threading
from typing import NamedTuple

from leadrope.collect.crawl import Crawl
from leadrope.collect.extraction.asking import Asker, Cancelled
from leadrope.collect.extraction.records import Extractor
from leadrope.collect.pages.links import links_on, next_page, site_of
from leadrope.collect.pages.page import Page
from leadrope.collect.pages.walls import Wall, wall_on
from leadrope.collect.rows import Row
from leadrope.collect.schema import Form
from leadrope.collect.sources import Source
from leadrope.engine.model import Model
from leadrope.errors import LeadropeError, ModelError, SourceError
from leadrope.models import embedder
from leadrope.sources.web.addresses import Private
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.system.deadline import Deadline

log = logging.getLogger("leadrope")


class Fetched(NamedTuple):
    source: Source
    html: str
    url: str
    was_html: bool
    at: str


class Visit(NamedTuple):
    rows: list[Row]
    links: dict[str, list[str]]
    retry: bool = False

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
    """Threads may share one, and `parallel` of them read at once."""

    def __init__(self, model: Model, form: Form, crawl: Crawl, parallel: int, cancelled: Deadline) -> None:
        if not model.backend.constrains:
            raise ModelError(
                f"Pages are read under grammars and by tokens' probabilities, and `{model.backend.name}` offers "
                "neither. Use a GGUF, or llama-server."
            )
        self._crawl, self._embedder = crawl, embedder.load()
        self._extractor = Extractor(form, Asker(model, cancelled), self._embedder)
        self._turn = threading.Semaphore(parallel)

    def read(self, fetched: Fetched) -> Visit | Wall:
        source = fetched.source
        with self._turn:
            page = Page(fetched.html, fetched.url)
            if not (fetched.was_html or page.text):
                return Wall.EMPTY
            if fetched.was_html and (wall := wall_on(page, self._embedder)):
                return wall
            records = self._extractor.records(page) if self._crawl.gives_rows(source) else []
            links = self._links(source, page)
        items = range(1, len(records) + 1) if self._extractor.many else [None] * len(records)
        rows = [Row(source.name, "ok", *one, fetched.at, item=item) for one, item in zip(records, items, strict=True)]
        return Visit(rows, links)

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
            found["next"] = list(filter(None, [next_page(page, sites, self._embedder)]))
        return found
