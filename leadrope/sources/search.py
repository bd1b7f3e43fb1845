"""Web search, through ddgs."""

from dataclasses import dataclass

from leadrope.errors import SourceError


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str


def search_web(query: str, count: int) -> list[Hit]:
    from ddgs import DDGS  # Slow to import, and most runs never need it.
    from ddgs.exceptions import DDGSException

    try:
        results = DDGS().text(query, backend="duckduckgo", max_results=count)
    except DDGSException as error:
        # ddgs reports being blocked in the same words as an empty page.
        reason = "it found nothing, or is limiting requests" if "No results" in str(error) else error
        raise SourceError(f"The search on DuckDuckGo failed: {reason}.") from None
    return [Hit(result["href"], result["title"], result["body"]) for result in results if result.get("href")]
