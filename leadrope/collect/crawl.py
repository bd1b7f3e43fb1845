"""How far a job goes from its sources, and which pages give rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from leadrope.collect.sources import Source
from leadrope.errors import UsageError
from leadrope.system.ranges import check_range


@dataclass(frozen=True)
class Crawl:
    follow: int = 0
    next_pages: int = 0
    match: str = ""

    def __post_init__(self) -> None:
        check_range("follow", self.follow, 0, 100, whole=True)
        check_range("next_pages", self.next_pages, 0, whole=True)
        try:
            re.compile(self.match)
        except re.error as error:
            raise UsageError(f"`match` is a regular expression, and `{self.match}` is not valid: {error}.") from None

    def gives_rows(self, source: Source) -> bool:
        return source.kind not in ("sitemap", "search") and (
            source.kind != "page" or bool(re.search(self.match, source.name))
        )

    def links_wanted(self, source: Source) -> set[str]:
        if source.kind == "page":
            wanted = {"links": source.depth < self.follow, "next": not source.depth and source.hops < self.next_pages}
            return {kind for kind in wanted if wanted[kind]}
        return {"sitemap": {"pages", "sitemaps"}, "search": {"pages"}}.get(source.kind, set())

    def onward(self, source: Source, links: dict[str, list[str]]) -> list[Source]:
        depth, hops = source.depth, source.hops
        make: dict[str, Callable[[str], Source]] = {
            "links": lambda url: Source("page", url, depth=depth + 1),
            "next": lambda url: Source("page", url, hops=hops + 1),
            "pages": lambda url: Source("page", url),
            "sitemaps": lambda url: Source("sitemap", url, hops=hops + 1),
        }
        found = (
            make[kind](url) for kind in sorted(self.links_wanted(source), reverse=True) for url in links.get(kind, ())
        )
        return list(filter(self.needs, found))

    def needs(self, source: Source) -> bool:
        return self.gives_rows(source) or bool(self.links_wanted(source))
