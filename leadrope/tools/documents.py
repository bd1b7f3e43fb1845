"""Search in the user's own files."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from leadrope.errors import SourceError, UsageError
from leadrope.grammars.schema.document import Schema
from leadrope.messages import RELEVANT, Context, Passage, Step, any_relevant, passages_of
from leadrope.retrieval.corpus import Corpus, files_of
from leadrope.retrieval.embedding import Embedding
from leadrope.retrieval.library import KINDS, Library
from leadrope.retrieval.mentions import QUESTIONS, mentions, subjects
from leadrope.retrieval.selection import Selector
from leadrope.retrieval.surroundings import around
from leadrope.shapes import Quote
from leadrope.tool import Speciality, Tool
from leadrope.tools.queries import MAX_CALLS, Query, helpers_for, question_for, task_as_query, temporary_corpus

_TOOLS = ("search_documents", "more_results", "read_around", "files_mentioning")
# Beyond this many files, the grammar names only those that a search has shown.
_MAX_LISTED = 500
_NOTED_PROBLEMS = 3


@dataclass(frozen=True)
class Inventory:
    """What is indexed, and what is not."""

    files: Sequence[str]
    archives: Sequence[str]
    problems: Mapping[str, str]
    skipped: Sequence[str]
    waiting: int | None
    """How many paragraphs cannot yet be found by their meaning. None if search is by words alone."""


class Documents:
    """The documents in some folders, kept up to date in leadrope's index.

    Args:
        paths: Folders or files.
        tokens: About how much one search gives the model to read. By default, what its policy says.
        rerank: Whether two small models search by meaning and reorder what is found. They are fetched if need be.
    """

    def __init__(self, *paths: str | os.PathLike[str], tokens: int | None = None, rerank: bool = True) -> None:
        if not paths:
            raise UsageError('`Documents` needs a folder or file, such as `Documents("notes/")`.')
        self._library = Library([Path(path).expanduser() for path in paths])
        if not len(self):
            problems = list(self._library.problems.values())
            raise SourceError(
                problems[0]
                if len(problems) == 1
                else f"`{paths[0]}` holds no file that can be read. These are: {KINDS}."
            )
        self._tokens, self._helpers = tokens, helpers_for(tokens, rerank)
        self._embedding = Embedding(self._helpers.embedder) if self._helpers else None
        self._only: Corpus | None = None
        self._refresh()

    def __len__(self) -> int:
        return len(self._library.corpus.labels) + len(self._library.archives)

    def search(self, question: str) -> list[Passage]:
        """What a model would be given to read for this question."""
        self._refresh()
        return self._selector(Context(())).select(question, self._corpora(question))

    def finish_indexing(self) -> None:
        """Wait until every paragraph can be found by its meaning. Otherwise that catches up in the background."""
        self._library.refresh()
        if self._embedding:
            self._embedding.finish(self._library.corpus)

    def each(self) -> Iterator[tuple[str, Self]]:
        """Each file's source, with a toolkit that searches that file alone. ZIM archives are left out."""
        self._refresh()
        for label, corpus in self._corpus.documents():
            yield label.source, self._over(corpus)

    def only(self, sources: Collection[str]) -> Self:
        """A toolkit that searches these files alone, as they are now."""
        self._refresh()
        if unknown := set(sources) - {label.source for label in self._corpus.labels.values()}:
            raise UsageError(f"`{min(unknown)}` is not among the files that can be searched.")
        return self._over(self._corpus.from_sources(set(sources)))

    def inventory(self) -> Inventory:
        self._refresh()
        library = self._library
        sources = [label.source for label in library.corpus.labels.values()]
        waiting = library.corpus.waiting() if self._helpers else None
        return Inventory(sources, [one.source for one in library.archives], library.problems, library.skipped, waiting)

    @property
    def problems(self) -> Mapping[str, str]:
        """Why a file was not read, or not all of it, by its source."""
        return {} if self._only else self._library.problems

    def surroundings(self, quote: Quote) -> tuple[str, str] | None:
        """The text before and after a citation, if it is from these documents as they now are."""
        return around(quote, self._library.paragraphs_of(quote.source))

    def tools(self) -> list[Tool]:
        speciality = Speciality(QUESTIONS, partial(subjects, self._helpers.embedder)) if self._helpers else None
        source = partial(Tool, is_source=True, outdated=self._outdated)
        return [
            source(self.search_documents, narrow=self._real_sources, first_call=task_as_query),
            source(self.more_results, narrow=_after_a_relevant_result, repeatable=True),
            source(self.read_around, narrow=self._sources_hit),
            source(self.files_mentioning, final=True, speciality=speciality),
        ]

    def search_documents(self, query: Query, context: Context, source: str = "") -> list[Passage]:
        """Search the user's documents. Ask for one fact at a time.

        Args:
            source: Search only this file.
        """
        steps = _own(context.steps_of_task)
        if not steps:
            self._refresh()
        read = {(passage.source, passage.start) for passage in passages_of(steps)}
        found = self._select(question_for(query, context, first=not steps), source, context)
        return [passage for passage in found if (passage.source, passage.start) not in read]

    def more_results(self, context: Context) -> list[Passage]:
        """Get the next results of the last search."""
        last = [step for step in context.steps_of_task if step.tool == "search_documents"][-1].arguments
        return self._select(last["query"], last.get("source", ""), context, passages_of(_own(context.steps_of_task)))

    def files_mentioning(self, words: Query, context: Context) -> list[Passage]:
        """List the names of all the user's documents that mention some words."""
        self._refresh()
        found = mentions(self._corpus, words)
        self._note_unread([], context)
        context.note(f"Files that have the words “{words}”: {len(found):,} of {len(self._corpus.labels):,}.")
        return found

    def read_around(self, source: str, context: Context) -> list[Passage]:
        """Read the text around the results from one file."""
        read = passages_of(_own(context.steps_of_task))
        return self._selector(context).around(read, self._corpus.only(source).read())

    def _select(self, question: str, source: str, context: Context, read: Sequence[Passage] = ()) -> list[Passage]:
        corpora = [self._corpus.only(source)] if source else self._corpora(question)
        found = self._selector(context).select(question, corpora, read, context.note)
        self._note_unread(found, context)
        is_one_file = self._only is not None and len(self._only.labels) == 1
        # Asked of each file, a question such as "Who signed it?" is about this one however little it resembles it.
        return [replace(one, relevance=max(one.relevance, RELEVANT)) for one in found] if is_one_file else found

    @property
    def _corpus(self) -> Corpus:
        return self._only or self._library.corpus

    def _over(self, corpus: Corpus) -> Self:
        part = copy(self)
        part._only = corpus
        return part

    def _selector(self, context: Context) -> Selector:
        return Selector(self._tokens or context.reading_tokens, self._helpers)

    def _refresh(self) -> None:
        if self._only:  # That was done when its files were chosen.
            return
        self._library.refresh()
        if self._embedding:
            self._embedding.catch_up(self._library.corpus)

    def _note_unread(self, found: Sequence[Passage], context: Context) -> None:
        """The gaps in the files that were found; or if nothing was, in any file, since the answer may be there."""
        problems = self._library.problems
        if any_relevant(found) or self._only:
            files = {file for one in found for file in files_of(one.source)}
            problems = {source: problem for source, problem in problems.items() if source in files}
        for problem in list(problems.values())[:_NOTED_PROBLEMS]:
            context.note(problem)
        if len(problems) > _NOTED_PROBLEMS:
            context.note(f"{len(problems) - _NOTED_PROBLEMS:,} more files were not read in full.")

    def _outdated(self, passages: Sequence[Passage]) -> list[Passage]:
        gone = self._library.outdated(passages)
        if self._only is None:
            return gone
        files = {label.source for label in self._only.labels.values()}
        return [*gone, *(one for one in passages if files.isdisjoint(files_of(one.source)))]

    def _corpora(self, question: str) -> list[Corpus]:
        if self._only:
            return [self._corpus]
        articles = [article for archive in self._library.archives for article in archive.articles(question)]
        return [self._library.corpus, *([temporary_corpus(articles, self._helpers)] if articles else [])]

    def _real_sources(self, context: Context) -> dict[str, Schema] | None:
        labels = self._corpus.labels.values()
        names = [label.name for label in labels] if len(labels) <= _MAX_LISTED else self._names(context.steps)
        return {"source": {"enum": ["", *names]}} if len(_own(context.steps_of_task)) < MAX_CALLS else None

    def _sources_hit(self, context: Context) -> dict[str, Schema] | None:
        names = self._names(context.steps_of_task)
        return {"source": {"enum": names}} if names and len(_own(context.steps_of_task)) < MAX_CALLS else None

    def _names(self, steps: Sequence[Step]) -> list[str]:
        sources = {file for passage in passages_of(_own(steps)) for file in files_of(passage.source)}
        return [label.name for label in self._corpus.labels.values() if label.source in sources]


def _own(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.tool in _TOOLS]


def _after_a_relevant_result(context: Context) -> dict[str, Schema] | None:
    steps = _own(context.steps_of_task)
    has_searched = any(step.tool == "search_documents" for step in steps)
    return {} if has_searched and len(steps) < MAX_CALLS and any_relevant(steps[-1].passages) else None
