"""Runs cases through an agent, one at a time, and marks each."""

import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, cast

from leadrope.adapters import ToolLike
from leadrope.adapters.python_file import load_tools
from leadrope.backends.backend import Backend, Generation, Request, drain
from leadrope.collect import collect
from leadrope.engine.agent import Agent
from leadrope.engine.events import Event, Finished
from leadrope.engine.model import Model
from leadrope.engine.run import Run
from leadrope.errors import BudgetError, DefinitionError, OutputError, UsageError
from leadrope.evaluation import scoring
from leadrope.evaluation.cases import Case, ExpectedCall
from leadrope.formatters.tool_free import show_call
from leadrope.messages import ToolCall, Usage
from leadrope.tool import Tool
from leadrope.tools import Documents, Tables

Result = Literal["right", "wrong", "not_found"]


@dataclass(frozen=True)
class Mark:
    """For a case, or for one field of a row."""

    line: int
    group: str
    result: Result
    asked: str
    expected: str
    got: str
    usage: Usage = field(default_factory=Usage)


def _finished_run(events: Iterable[Event]) -> Run:
    return next(event.run for event in events if isinstance(event, Finished))


class Trial:
    """Runs the cases on one model.

    Args:
        agent_for: Makes the agent, with the tools and settings that all cases share.
        tool_files: Run afresh for each case, as its own are, so that none sees what another did.
        follow: Takes a run's events to its end.
    """

    def __init__(
        self,
        model: Model,
        agent_for: Callable[[Model], Agent] = Agent,
        *,
        tool_files: Sequence[Path] = (),
        output: Any = str,
        follow: Callable[[Iterable[Event]], Run] = _finished_run,
    ) -> None:
        self._meter = _Meter(model.backend)
        self._model = copy(model)
        self._model.backend = cast(Backend, self._meter)
        self._agent = agent_for(self._model)
        self._tool_files, self._output, self._follow = tool_files, output, follow
        self._opened: dict[object, ToolLike] = {}

    def marks(self, cases: Sequence[Case]) -> Iterator[Mark]:
        jobs = defaultdict[str, list[Case]](list)
        for case in cases:
            if case.form == "rows":
                jobs[json.dumps([case.group, case.fields])].append(case)
            else:
                yield self._attempt(case)
        for job in jobs.values():
            yield from self._rows(job)

    def _attempt(self, case: Case) -> Mark:
        try:
            agent = self._agent.with_tools(*self._tools(case))
        except DefinitionError as error:
            raise UsageError(f"The case at line {case.line}: {error}") from None
        _check_names(case, agent)
        self._meter.restart()
        try:
            if case.calls is None:
                result, got = _judge_run(case, self._follow(agent.stream(case.question, output=self._output)))
            else:
                result, got = _judge_calls(case.calls, agent.propose(case.question))
        except (BudgetError, OutputError) as error:  # This model's failure; another may manage.
            result, got = "wrong", f"Error: {error}"
        return Mark(case.line, case.group, result, case.question, _expected(case), got, self._meter.restart())

    def _tools(self, case: Case) -> Iterator[ToolLike]:
        yield from map(Tool.from_schema, case.functions)
        yield from (tool for path in (*self._tool_files, *case.tools) for tool in load_tools(path))
        for toolkit, paths in ((Documents, case.docs), (Tables, case.table)):
            if paths:
                if (toolkit, paths) not in self._opened:
                    self._opened[toolkit, paths] = toolkit(*paths)
                yield self._opened[toolkit, paths]

    def _rows(self, cases: Sequence[Case]) -> Iterator[Mark]:
        """Pages with the same fields are one job, as they would be in use. Its cost stands with its first field."""
        pages = [Path(case.page or "").resolve() for case in cases]
        self._meter.restart()
        with tempfile.TemporaryDirectory() as folder:
            job = collect(pages, cases[0].fields, output=Path(folder, "rows.jsonl"), model=self._model, progress=False)
            rows = {Path(row.source).resolve(): row for row in job}
        usage = self._meter.restart()
        for case, page in zip(cases, pages, strict=True):
            if (row := rows.get(page)) is None:
                raise UsageError(f"The case at line {case.line}: `{page}` gave no row. `page` must be one document.")
            for name, expected in (case.row or {}).items():
                if row.data is not None and name not in row.data and name not in row.evidence:
                    raise UsageError(f"The case at line {case.line} has `{name}` in its `row`, and not in `fields`.")
                value = row.value(name)
                is_right = row.error is None and scoring.same(value, expected)
                result: Result = "right" if is_right else "not_found" if value in (None, []) else "wrong"
                got = f"Error: {row.error}" if row.error else _json(value)
                yield Mark(case.line, case.group, result, f"{name} in {page.name}", _json(expected), got, usage)
                usage = Usage()


def _judge_calls(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall]) -> tuple[Result, str]:
    is_right = scoring.are_the_calls(calls, expected)
    return "right" if is_right else "wrong" if calls else "not_found", _shown(calls) or "no call"


def _judge_run(case: Case, run: Run) -> tuple[Result, str]:
    made = [step.call for step in run.steps[:-1] if not step.failed]
    message = run.steps[-1].arguments["message"]
    answer = "" if run.answer is None else message if isinstance(message, str) else _json(message)
    got = answer or run.stop_reason.replace("_", " ")
    is_answered = any(scoring.holds(answer, expected) for expected in case.answers)
    if case.form == "questions":
        is_right = is_answered if case.answers else run.stop_reason == "not_found"
    else:
        got = f"{got} (after {_shown(made) or 'no call'})"
        if any(scoring.fits(call, forbidden) for call in made for forbidden in case.never or ()):
            return "wrong", got
        is_right = (is_answered or not case.answers) and not scoring.missing(made, case.does or ())
    return "right" if is_right else "wrong" if answer else "not_found", got


def _check_names(case: Case, agent: Agent) -> None:
    """A misspelt name under `never` would pass whatever the model did."""
    named = {call.name for calls in (case.calls, case.does, case.never) for call in calls or ()}
    if unknown := named - {tool.name for tool in agent.tools}:
        raise UsageError(f"The case at line {case.line} names `{min(unknown)}`, and there is no such tool.")


def _expected(case: Case) -> str:
    if case.calls is not None:
        return _shown(case.calls) or "no call"
    parts = [" or ".join(map(str, case.answers)), _shown(case.does or ())]
    parts += [f"never {_shown(case.never)}"] if case.never else []
    return "; ".join(filter(None, parts)) or "not found"


def _shown(calls: Iterable[ToolCall | ExpectedCall]) -> str:
    return ", ".join(show_call(ToolCall(call.name, call.arguments)) for call in calls)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


class _Meter:
    """Stands in for a backend, and adds up what its generations cost."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._spent: list[Usage] = []
        self._started = time.monotonic()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        generation = yield from self._backend.stream(request)
        self._spent.append(generation.usage)
        return generation

    def generate(self, request: Request) -> Generation:
        return drain(self.stream(request))

    def restart(self) -> Usage:
        """What was spent since the last time."""
        spent, started = self._spent, self._started
        self._spent, self._started = [], time.monotonic()
        return replace(sum(spent, Usage()), seconds=self._started - started)
