"""Search in the user's own files."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field

from leadrope.errors import UsageError
from leadrope.messages import Context, Passage
from leadrope.sources.files import read_documents
from leadrope.sources.index import Index
from leadrope.tool import Tool

Query = Annotated[str, Field(min_length=1, max_length=300)]


class Documents:
    """The text and Markdown files in some folders, as they are now.

    Args:
        paths: Folders or files.
        characters: How much text one search gives the model to read.
    """

    def __init__(self, *paths: str | os.PathLike[str], characters: int = 1200) -> None:
        if not paths:
            raise UsageError('`Documents` needs a folder or file, such as `Documents("notes/")`.')
        found = (document for path in paths for document in read_documents(Path(path).expanduser()))
        self._index = Index({Path(document.source).resolve(): document for document in found}.values())
        self._characters = characters

    def tools(self) -> list[Tool]:
        return [Tool(self.search_documents, is_source=True)]

    def search_documents(self, query: Query, context: Context) -> list[Passage]:
        """Search the user's documents for the answer to a question."""
        # A small model's query often loses the words that matter, so a task's first search also has the question's.
        first = not any(step.tool == "search_documents" for step in context.steps_of_task)
        return self._index.search(f"{query} {context.task}" if first else query, self._characters)
