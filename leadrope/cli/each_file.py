"""`leadrope ask --each`: a table with an answer for every file."""

import json
from collections.abc import Iterator
from typing import Any

from leadrope import Agent, Run
from leadrope.cli import display
from leadrope.engine.run import one_line
from leadrope.tools import Documents, each_file

_HEADER = ("| File | Answer | Evidence |", "| --- | --- | --- |")


def lines(agent: Agent, documents: Documents, question: str, output: Any, *, as_json: bool) -> Iterator[str]:
    """Of a Markdown table or of JSON, each as soon as it is known. A file that cannot be read has one too."""
    yield from () if as_json else _HEADER
    for source, run in each_file.answers(agent, documents, question, output):
        if isinstance(run, str):
            yield json.dumps({"file": source, "error": run}) if as_json else _row(source, run, "")
        elif as_json:
            yield json.dumps({"file": source, **display.as_data(run)})
        else:
            yield _row(source, each_file.in_a_cell(run), _evidence(run, source))


def _evidence(run: Run, source: str) -> str:
    quotes = (f"“{quote}” {quote.source.removeprefix(source).lstrip('#')}".strip() for quote in run.citations)
    return " ".join([*quotes, *run.notes])


def _row(*cells: str) -> str:
    return "| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in cells) + " |"
