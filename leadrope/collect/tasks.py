"""Runs the whole agent for one input row."""

import logging
import threading
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from leadrope.adapters import ToolLike
from leadrope.collect.extraction.asker import Cancelled
from leadrope.collect.rows import DOUBTFUL, Evidence, Row
from leadrope.collect.schema import Form
from leadrope.collect.sources import Source
from leadrope.collect.visitor import Visit
from leadrope.engine.agent import Agent
from leadrope.engine.events import Finished
from leadrope.engine.model import Model
from leadrope.engine.run import Run
from leadrope.errors import SourceError
from leadrope.messages import Context, History, Usage
from leadrope.shapes import shape_of
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.system.deadline import Deadline

log = logging.getLogger("leadrope")

ANSWER = "answer"


class TaskRunner:
    """Without a form, the answer is prose, in the field `answer`."""

    def __init__(self, model: Model, tools: Iterable[ToolLike], form: Form | None, cancelled: Deadline) -> None:
        self._agent = Agent(model, tools)
        self._form, self._cancelled = form, cancelled
        self.usage, self._lock = Usage(), threading.Lock()
        self._shape = shape_of(form.schema if form else str)

    def visit(self, source: Source) -> Visit:
        run = self._run(source)
        for note in run.notes:
            log.warning("%s: %s", source.name, note)
        if run.stop_reason == "source_failed":
            raise Unavailable(next((step.result for step in run.steps if step.failed), "every search failed"))
        if run.stop_reason == "unfinished":
            raise SourceError(f"the agent could not finish: {run.answer or ', '.join(run.left)}")
        if run.answer is None and run.stop_reason != "not_found":
            raise SourceError(f"the agent stopped without an answer: `{run.stop_reason}`")
        if self._form is None:
            return Visit([Row(source.name, "ok", {ANSWER: run.answer}, {ANSWER: _evidence(run, run.answer)})], {})
        is_list = isinstance(run.answer, list)
        records = (run.answer if is_list else [run.answer]) or [None]
        return Visit(
            [self._row(source, run, one or {}, n if is_list else None) for n, one in enumerate(records, 1)], {}
        )

    def _run(self, source: Source) -> Run:
        start = History(context=Context((), logins=tuple(source.logins)))
        with closing(self._agent.stream(source.name, output=self._shape, after=start)) as events:
            for event in events:
                if isinstance(event, Finished):
                    with self._lock:
                        self.usage += event.run.usage
                    return event.run
                if self._cancelled.passed:
                    break
        raise Cancelled

    def _row(self, source: Source, run: Run, record: dict[str, Any], item: int | None) -> Row:
        assert self._form
        row = Row(source.name, "ok", dict.fromkeys(field.path[0] for field in self._form.fields) | record, item=item)
        row.evidence.update({field.name: _evidence(run, row.value(field.name)) for field in self._form.fields})
        return row


def _evidence(run: Run, value: Any) -> Evidence:
    """The citation that holds the value, else the first."""
    if value is None:
        return Evidence(None, 1.0 if run.stop_reason == "not_found" else round(run.confidence or 0, 2), bool(run.notes))
    holders = [quote for quote in run.citations if str(value).casefold() in quote.casefold()]
    quote, confidence = next(iter(holders or run.citations), None), round(run.confidence or 0, 2)
    is_cut = run.stop_reason == "max_tokens"
    is_doubtful = confidence < DOUBTFUL or bool(run.notes)
    if quote is None:
        return Evidence(None, confidence, is_doubtful or not run.steps[:-1], is_cut)
    return Evidence(str(quote), confidence, is_doubtful, is_cut, before=f"[{quote.place}] ")
