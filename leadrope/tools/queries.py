"""What the tools that search have in common."""

from typing import Annotated

from pydantic import Field

from leadrope.messages import Context
from leadrope.models import reranker
from leadrope.retrieval.selection import Selector
from leadrope.system.ranges import check_range

MAX_QUERY = 300
MAX_CALLS = 8
"""Of one toolkit, in one task."""
_AROUND = 1200

Query = Annotated[str, Field(min_length=1, max_length=MAX_QUERY)]


def selector(tokens: int, rerank: bool) -> Selector:
    check_range("tokens", tokens or 0, 1, whole=True)
    return Selector(tokens, reranker.available() if rerank else None)


def clipped(before: str, after: str) -> tuple[str, str]:
    return "…" * (len(before) > _AROUND) + before[-_AROUND:], after[:_AROUND] + "…" * (len(after) > _AROUND)


def question_for(query: str, context: Context, *, first: bool) -> str:
    """A small model's query often loses the words that matter, so a task's first search is also for the task's."""
    if not first or len(context.task) > MAX_QUERY:
        return query
    return context.task if len(context.tasks) == 1 else f"{context.task} {query}"
