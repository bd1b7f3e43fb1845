"""What the tools that search have in common."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from leadrope.engine.research.steps import MAX_QUERY
from leadrope.messages import Context
from leadrope.retrieval.corpus import Corpus, DocumentName
from leadrope.retrieval.embedding import AT_ONCE
from leadrope.retrieval.ranking import Helpers, helpers
from leadrope.sources.document import Document
from leadrope.system.ranges import check_range

MAX_CALLS = 8
"""Of one toolkit, in one task."""

Query = Annotated[str, Field(min_length=1, max_length=MAX_QUERY)]


def helpers_for(tokens: int | None, rerank: bool) -> Helpers | None:
    check_range("tokens", tokens, 1, whole=True)
    return helpers() if rerank else None


def temporary_corpus(documents: Iterable[tuple[DocumentName, Document]], helpers: Helpers | None) -> Corpus:
    """Of pages that were found for one question. Only so much of them is searched by meaning as is quickly embedded."""
    corpus = Corpus.of(documents)
    if helpers:
        corpus.embed(helpers.embedder, AT_ONCE)
    return corpus


def question_for(query: str, context: Context, *, first: bool) -> str:
    """A small model's query often loses the words that matter, so a task's first search is also for the task's."""
    if not first or len(context.task) > MAX_QUERY:
        return query
    return context.task if len(context.tasks) == 1 else f"{context.task} {query}"


def task_as_query(context: Context) -> dict[str, str] | None:
    """A model's query seldom beats the question, and costs a prompt. Only a follow-up or a long task needs one."""
    return {"query": context.task} if len(context.tasks) == 1 and len(context.task) <= MAX_QUERY else None
