"""Search and pages on the web."""

import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from leadrope.errors import SourceError
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Context, Passage
from leadrope.sources.index import Index
from leadrope.sources.pages import read_page
from leadrope.sources.search import Hit, search_web
from leadrope.tool import Tool
from leadrope.tools.documents import Query

_URL = re.compile(r"""https?://(?:[^\s<>"()]|\([^\s<>"()]*\))+(?<![.,;:!?'\]])""")


class Web:
    """Searches with DuckDuckGo, and reads the parts of pages that bear on the question.

    Args:
        allow_hosts: Hosts that may be fetched although they are on this machine or a private network.
        pages: How many of a search's results are read.
        characters: How much text one call gives the model to read.
    """

    def __init__(self, *, allow_hosts: Iterable[str] = (), pages: int = 4, characters: int = 1500) -> None:
        self._allowed = frozenset([allow_hosts] if isinstance(allow_hosts, str) else allow_hosts)
        self._pages = pages
        self._characters = characters

    def tools(self) -> list[Tool]:
        return [
            Tool(self.search_web, narrow=_no_private_words, is_source=True),
            Tool(self.open_page, narrow=_known_urls, is_source=True),
        ]

    def search_web(self, query: Query, context: Context) -> list[Passage]:
        """Search the web for the answer to a question."""
        with ThreadPoolExecutor(self._pages) as pool:
            pages = list(pool.map(self._page_or_snippet, search_web(query, self._pages)))
        return Index(pages).search(f"{query} {context.task}", self._characters)

    def open_page(self, url: str, context: Context) -> list[Passage]:
        """Read a web page whose address you were given."""
        page = read_page(url, self._allowed)
        if len(page.text) <= self._characters:
            return [page]
        found = Index([page]).search(_URL.sub("", context.task), self._characters)
        return found or [Passage(url, page.text[: self._characters])]

    def _page_or_snippet(self, hit: Hit) -> Passage:
        try:
            return read_page(hit.url, self._allowed)
        except SourceError:
            return Passage(hit.url, f"# {hit.title}\n\n{hit.snippet}")


def _known_urls(context: Context) -> dict[str, Schema] | None:
    """The model may open only what the user or a result named, so it cannot put data into an address."""
    passages = [passage for step in context.steps for passage in step.passages]
    texts = [*context.tasks, *(passage.text for passage in passages)]
    urls = [url for text in texts for url in _URL.findall(text)] + [p.source for p in passages if _URL.match(p.source)]
    return {"url": {"enum": list(dict.fromkeys(urls))}} if urls else None


def _no_private_words(context: Context) -> dict[str, Schema] | None:
    """Once the run has read the user's files, the only query that may leave is the user's own question."""
    read_files = any(
        not _URL.match(passage.source) and passage.source != step.tool
        for step in context.steps
        for passage in step.passages
    )
    return {"query": {"const": context.task[:300]}} if read_files else {}
