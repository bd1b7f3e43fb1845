"""Search in the user's own files."""

import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from leadrope.errors import UsageError
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Context, Passage, Step, any_relevant, passages_of
from leadrope.retrieval.index import Corpus
from leadrope.retrieval.library import Library
from leadrope.retrieval.paragraphs import Paragraph
from leadrope.shapes import Quote
from leadrope.tool import Tool
from leadrope.tools.queries import MAX_CALLS, MAX_QUERY, Query, clipped, question_for, selector

_TOOLS = ("search_documents", "more_results", "read_around")
# Beyond this many files, the grammar names only those that a search has shown.
_MAX_LISTED = 500
_NOTED_PROBLEMS = 3


class Documents:
    """The documents in some folders, kept up to date in leadrope's index.

    Args:
        paths: Folders or files.
        tokens: About how much one search gives the model to read.
        rerank: Whether a small model reorders what keywords find. It is fetched if it is not on disk.
    """

    def __init__(self, *paths: str | os.PathLike[str], tokens: int = 280, rerank: bool = True) -> None:
        if not paths:
            raise UsageError('`Documents` needs a folder or file, such as `Documents("notes/")`.')
        self._library = Library([Path(path).expanduser() for path in paths])
        self._selector = selector(tokens, rerank)

    def __len__(self) -> int:
        return len(self._library.corpus.labels) + len(self._library.archives)

    def search(self, question: str) -> list[Passage]:
        """What a model would be given to read for this question."""
        self._library.refresh()
        return self._selector.select(question, self._corpora(question))

    def surroundings(self, quote: Quote) -> tuple[str, str] | None:
        """The text before and after a citation, if it is from these documents as they now are."""
        paragraphs = self._paragraphs_of(quote.source)
        for place, paragraph in enumerate(paragraphs):
            if (start := quote.start - paragraph.start) >= 0 and paragraph.text.startswith(quote, start):
                texts = [one.text for one in paragraphs]
                before = "\n\n".join([*texts[max(place - 2, 0) : place], paragraph.text[:start]])
                return clipped(
                    before, "\n\n".join([paragraph.text[start + len(quote) :], *texts[place + 1 : place + 3]])
                )
        return None

    def tools(self) -> list[Tool]:
        source = partial(Tool, is_source=True, outdated=self._outdated)
        return [
            source(self.search_documents, narrow=self._real_sources, first_call=_the_question),
            source(self.more_results, narrow=_after_a_find, repeatable=True),
            source(self.read_around, narrow=self._sources_hit),
        ]

    def search_documents(self, query: Query, context: Context, source: str = "") -> list[Passage]:
        """Search the user's documents. Ask for one fact at a time.

        Args:
            source: Search only this file.
        """
        steps = _own(context.steps_of_task)
        if not steps:
            self._library.refresh()
        question = question_for(query, context, first=not steps)
        corpora = [self._library.corpus.only(source)] if source else self._corpora(question)
        found = self._selector.select(question, corpora, passages_of(steps), context.note)
        self._note_unread(found, context)
        return found

    def more_results(self, context: Context) -> list[Passage]:
        """Get the next results of the last search."""
        last = [step for step in context.steps_of_task if step.tool == "search_documents"][-1].arguments
        return self.search_documents(last["query"], context, last.get("source", ""))

    def read_around(self, source: str, context: Context) -> list[Passage]:
        """Read the text around the results from one file."""
        read = passages_of(_own(context.steps_of_task))
        return self._selector.around(read, self._library.corpus.only(source).read())

    def _note_unread(self, found: Sequence[Passage], context: Context) -> None:
        """The gaps in the files that were found; or if nothing was, in any file, since the answer may be there."""
        problems = self._library.problems
        if any_relevant(found):
            files = {passage.source.rpartition("#")[0] for passage in found}
            problems = {source: problem for source, problem in problems.items() if source in files}
        for problem in list(problems.values())[:_NOTED_PROBLEMS]:
            context.note(problem)
        if len(problems) > _NOTED_PROBLEMS:
            context.note(f"{len(problems) - _NOTED_PROBLEMS:,} more files were not read in full.")

    def _outdated(self, passages: Sequence[Passage]) -> list[Passage]:
        self._library.refresh()
        paragraphs_of = cache(self._paragraphs_of)
        archives = tuple(f"{archive.source}#" for archive in self._library.archives)

        def stands(passage: Passage) -> bool:
            before = (one for one in paragraphs_of(passage.source) if one.start <= passage.start)
            return any(one.text.startswith(passage.text, passage.start - one.start) for one in before)

        return [passage for passage in passages if not (passage.source.startswith(archives) or stands(passage))]

    def _paragraphs_of(self, source: str) -> list[Paragraph]:
        corpus, sources = self._library.corpus, (source, source.rpartition("#")[0])
        names = [label.name for label in corpus.labels.values() if label.source in sources]
        return [one for name in names for one in corpus.only(name).read() if one.source == source]

    def _corpora(self, question: str) -> list[Corpus]:
        articles = [article for archive in self._library.archives for article in archive.articles(question)]
        return [self._library.corpus, *([Corpus.of(articles)] if articles else [])]

    def _real_sources(self, context: Context) -> dict[str, Schema] | None:
        labels = self._library.corpus.labels.values()
        names = [label.name for label in labels] if len(labels) <= _MAX_LISTED else self._names(context.steps)
        return {"source": {"enum": ["", *names]}} if len(_own(context.steps_of_task)) < MAX_CALLS else None

    def _sources_hit(self, context: Context) -> dict[str, Schema] | None:
        names = self._names(context.steps_of_task)
        return {"source": {"enum": names}} if names and len(_own(context.steps_of_task)) < MAX_CALLS else None

    def _names(self, steps: Sequence[Step]) -> list[str]:
        sources = {
            s for passage in passages_of(_own(steps)) for s in (passage.source, passage.source.rpartition("#")[0])
        }
        return [label.name for label in self._library.corpus.labels.values() if label.source in sources]


def _own(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.tool in _TOOLS]


def _the_question(context: Context) -> dict[str, str] | None:
    """A model's query seldom beats the question, and costs a prompt. Only a follow-up or a long task needs one."""
    return {"query": context.task} if len(context.tasks) == 1 and len(context.task) <= MAX_QUERY else None


def _after_a_find(context: Context) -> dict[str, Schema] | None:
    steps = _own(context.steps_of_task)
    return {} if 0 < len(steps) < MAX_CALLS and any_relevant(steps[-1].passages) else None
