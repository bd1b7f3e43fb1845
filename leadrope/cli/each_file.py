"""`leadrope ask --each`: a table with an answer for every file."""

import json
from collections.abc import Iterator
from typing import Any

from leadrope import Agent, Run
from leadrope.cli import display
from leadrope.engine.run import one_line
from leadrope.tools import Documents

_HEADER = ("| File | Answer | Evidence |", "| --- | --- | --- |")


def lines(agent: Agent, documents: Documents, question: str, output: Any, *, as_json: bool) -> Iterator[str]:
    """Of a Markdown table or of JSON, each as soon as it is known. A file that cannot be read has one too."""
    yield from () if as_json else _HEADER
    unread = dict(documents.problems)
    for source, file in documents.each():
        unread.pop(source, None)
        run = agent.with_tools(file).run(question, output=output)
        yield json.dumps({"file": source, **display.as_data(run)}) if as_json else _row(source, *_cells(run, source))
    for source, problem in unread.items():
        yield json.dumps({"file": source, "error": problem}) if as_json else _row(source, problem, "")


def _cells(run: Run, source: str) -> tuple[str, str]:
    answer = " ".join(claim.text for claim in run.claims)
    missing = "Not found." if run.stop_reason == "not_found" else f"No answer: {run.stop_reason}."
    quotes = (f"“{quote}” {quote.source.removeprefix(source).lstrip('#')}".strip() for quote in run.citations)
    return answer or missing, " ".join([*quotes, *run.notes])


def _row(*cells: str) -> str:
    return "| " + " | ".join(one_line(cell).replace("|", "\\|") for cell in cells) + " |"
