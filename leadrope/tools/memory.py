"""Search in what the user has said in saved conversations."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import groupby
from pathlib import Path

from leadrope.engine import chat_folder
from leadrope.engine.chat_file import ChatFile
from leadrope.engine.research.remembering import CLOSE
from leadrope.engine.saved_turn import SavedTurn
from leadrope.errors import UsageError
from leadrope.messages import Context, Passage
from leadrope.retrieval.embedding import Embedding
from leadrope.retrieval.library import Library
from leadrope.retrieval.selection import Selector
from leadrope.retrieval.surroundings import around
from leadrope.shapes import Quote
from leadrope.sources.document import Document, Unreadable
from leadrope.text.questions import only_asks
from leadrope.tool import Tool
from leadrope.tools.queries import MAX_CALLS, Query, helpers_for, question_for, task_as_query

_TURN = "#turn="


class Memory:
    """The user's own words in a folder of saved chats. What the model said there is no evidence, and is left out.

    Args:
        folder: It is made if need be.
        rerank: As for `Documents`.
    """

    def __init__(self, folder: str | os.PathLike[str], *, rerank: bool = True) -> None:
        self.folder = chat_folder.opened(folder)
        self._library = Library([self.folder], chat_folder.is_chat, _statements, named=False)
        self._helpers = helpers_for(None, rerank)
        self._embedding = Embedding(self._helpers.embedder) if self._helpers else None
        self.refresh()

    def new_file(self) -> Path:
        """Where to save a conversation that is to be remembered."""
        return self.folder / chat_folder.new_name()

    def refresh(self) -> None:
        """Index what has been said, and wipe what has been deleted. Every search begins with this."""
        self._library.refresh()
        if self._embedding:
            self._embedding.catch_up(self._library.corpus)

    def surroundings(self, quote: Quote) -> tuple[str, str] | None:
        return around(quote, self._library.paragraphs_of(quote.source))

    def tools(self) -> list[Tool]:
        return [
            Tool(
                self.search_memory,
                narrow=lambda context: {} if len(context.steps_of_task) < MAX_CALLS else None,
                first_call=task_as_query,
                is_source=True,
                remembers=True,
                outdated=self._library.outdated,
            )
        ]

    def search_memory(self, query: Query, context: Context) -> list[Passage]:
        """Search what the user has told you in earlier conversations."""
        self.refresh()
        for problem in self._library.problems.values():
            context.note(problem)
        is_first = all(step.tool != "search_memory" for step in context.steps_of_task)
        selector = Selector(context.reading_tokens, self._helpers)
        return _dated(selector.nearest(question_for(query, context, first=is_first), self._library.corpus))


def _statements(path: Path) -> Document:
    try:
        turns = ChatFile(path).read()
    except UsageError as error:
        raise Unreadable(str(error).removesuffix(".")) from None
    return Document({f"{_TURN}{n}": turn.task for n, turn in enumerate(turns, 1) if not _is_a_question(turn)})


def _is_a_question(turn: SavedTurn) -> bool:
    """With no mark at its end, it is known by having been looked up."""
    run = turn.run
    was_looked_up = bool(run.citations) or run.stop_reason == "not_found"
    return only_asks(turn.task + "?" * (was_looked_up and turn.task[-1:].isalnum()))


def _dated(passages: list[Passage]) -> list[Passage]:
    """From the earliest to the latest. What follows a statement that is close to the question may correct it."""
    times_in = cache(lambda file: list(_times(Path(file))))

    def time_of(passage: Passage) -> datetime:
        file, _, number = passage.source.rpartition(_TURN)
        return times_in(file)[int(number) - 1]

    in_order = sorted(passages, key=lambda one: (time_of(one), one.source, one.start))
    dated, updates = list[Passage](), 0
    for _, turn in groupby(in_order, lambda one: one.source):
        # A date alone does not make a model prefer the later of two statements.
        title = f"Later update {updates} from the user, which overrides the above" if updates else "The user said"
        dated += (said := [replace(one, title=title, saved=time_of(one).date()) for one in turn])
        updates += any(one.relevance >= CLOSE for one in said)
    return dated


def _times(path: Path) -> Iterator[datetime]:
    """A turn that has none is no later than the first that has, or than the file."""
    times = [turn.time for turn in ChatFile(path).read()]
    latest = next(filter(None, times), datetime.fromtimestamp(path.stat().st_mtime))
    return ((time or latest).astimezone() for time in times)
