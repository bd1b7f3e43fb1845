"""A model, its tools and its instructions."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack, get_args

from leadrope.adapters import ToolLike, gather
from leadrope.backends.backend import drain
from leadrope.engine import loop
from leadrope.engine.calls.acting import act
from leadrope.engine.calls.runner import Approve, Runner
from leadrope.engine.calls.toolbox import Toolbox
from leadrope.engine.events import Event, Finished
from leadrope.engine.model import Model
from leadrope.engine.prompts.outdated import without_outdated
from leadrope.engine.prompts.transcript import Transcript
from leadrope.engine.replies import react
from leadrope.engine.replies.decisions import Calls
from leadrope.engine.research.report import write_report
from leadrope.engine.run import Run, logging_notes
from leadrope.engine.settings import Options, Settings, StrategyName
from leadrope.engine.state import RunState
from leadrope.errors import UsageError
from leadrope.grounding import Verifier, verify
from leadrope.messages import Context, File, History, Message, Outcome, ToolCall
from leadrope.passwords import logins_in, without_logins
from leadrope.sandbox import Python
from leadrope.sandbox.functions import introduce
from leadrope.shapes import shape_of
from leadrope.system.deadline import Deadline
from leadrope.system.ranges import check_range
from leadrope.tool import Tool

After = Run | History | None
Variables = Mapping[str, Any] | None


class Agent:
    """Calls tools until it can write to the user. It keeps no state, so threads may share it.

    Args:
        tools: Functions, `Tool`s, OpenAI-style definitions, toolkits such as `Documents`, objects with methods, and
            LangChain's and smolagents' tools.
        instructions: The system prompt.
        examples: Shown before the task: pairs of a question and its answer, or `Message`s, which may hold calls.
        reminder: Repeated after the newest task in every prompt, however long the conversation.
        strategy: `direct` calls; `react`, with a short thought before each; `self-ask`, which leads any model
            from search to search; or `code`, which acts by writing Python.
        max_steps: The most replies in a run. The last can only be the message to the user.
        tool_timeout: Seconds to wait for a tool. With None, there is no limit.
        approve: Asked about each call of a tool that needs approval. Without it, none of those runs.
        verifier: Judges whether the passages that a run has read support its answer.
        files: The folder in which the images and files that tools return are saved.
    """

    def __init__(
        self,
        model: Model,
        tools: Iterable[ToolLike] = (),
        *,
        instructions: str = "",
        examples: Iterable[Message | tuple[str, str]] = (),
        reminder: str = "",
        strategy: StrategyName = "direct",
        max_steps: int = 20,
        tool_timeout: float | None = 120,
        approve: Approve | None = None,
        verifier: Verifier = verify,
        files: str | os.PathLike[str] = "leadrope-files",
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(model, Model):
            raise UsageError(f"`model` must be a loaded model, not {model!r:.60}. Get one from `leadrope.load`.")
        if strategy not in get_args(StrategyName):
            raise UsageError(f"There is no strategy `{strategy}`. Choose one of: {', '.join(get_args(StrategyName))}.")
        check_range("max_steps", max_steps or 0, 1, whole=True)
        check_range("tool_timeout", tool_timeout, 0)
        self.model, self.instructions, self.reminder, self.approve = model, instructions, reminder, approve
        self._strategy = strategy
        self._toolbox = self._toolbox_of(tools)
        self._examples = tuple(message for example in examples for message in _messages(example))
        self._max_steps, self._tool_timeout, self._files = max_steps, tool_timeout, Path(files)
        self._settings, self._verifier = Settings.of(options), verifier

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(self._toolbox.tools.values())

    def with_tools(self, *tools: ToolLike, without: str | Iterable[str] = ()) -> Self:
        """An agent like this one, with more tools or fewer. A new tool replaces the one of its name."""
        dropped = {without} if isinstance(without, str) else set(without)
        if unknown := dropped - self._toolbox.tools.keys():
            raise UsageError(f"There is no tool `{min(unknown)}`. There are: {', '.join(self._toolbox.tools)}.")
        kept = {name: tool for name, tool in self._toolbox.tools.items() if name not in dropped}
        changed = copy(self)
        changed._toolbox = self._toolbox_of((kept | {tool.name: tool for tool in gather(tools)}).values())
        return changed

    def as_tool(self, name: str, description: str) -> Tool:
        """This agent as another's tool. Its task is a model's, so an address in it is not taken for the user's."""

        def delegate(task: str, context: Context) -> Outcome:
            within = Deadline(context.caller.seconds_left if context.caller else None)
            run = drain(self._run_inner(task, context, within))
            text = "\n\n".join(claim.text for claim in run.claims) or f"No answer: {run.stop_reason}."
            for note in run.notes:
                context.note(note)
            files = [File(path.read_bytes(), path.suffix) for path in run.files]
            failed = bool(run.left) or (not run.claims and run.stop_reason != "not_found")
            return Outcome(text, run.answer, files, failed=failed)

        return Tool(delegate, name=name, description=description, times_itself=True)

    def run(self, task: str, *, output: Any = str, after: After = None, variables: Variables = None) -> Run:
        """Do a task.

        Args:
            output: As for `Model.complete`.
            after: An earlier run, whose conversation this one continues.
            variables: Values for the agent's Python, by name.
        """
        return logging_notes(drain(self._run(self._start(task, output, after, variables))))

    def stream(
        self,
        task: str,
        *,
        output: Any = str,
        after: After = None,
        variables: Variables = None,
        within: Deadline | None = None,
    ) -> Generator[Event, None, None]:
        """The events of `run` as they happen, ending with `Finished`. Leaving the loop stops the run."""
        yield Finished((yield from self._run(self._start(task, output, after, variables, within))))

    def report(self, task: str) -> Run:
        """Plan sections, research each in the sources, and give a run whose `markdown()` is a cited report."""
        return logging_notes(drain(self._report(task)))

    def stream_report(self, task: str, *, within: Deadline | None = None) -> Generator[Event, None, None]:
        """The events of `report`, ending with `Finished`."""
        yield Finished((yield from self._report(task, within)))

    def propose(self, task: str, *, output: Any = str, after: After = None) -> list[ToolCall]:
        """The calls of the first step, without running them; none if the agent would answer."""
        decision = drain(loop.step(self._start(task, output, after)))
        return list(decision.calls) if isinstance(decision, Calls) else []

    def map(self, tasks: Iterable[str], *, output: Any = str) -> Iterator[Run]:
        """Run many tasks, decoded together, and yield their runs in the order of the tasks."""
        if isinstance(tasks, str):
            raise UsageError("`map` takes several tasks, not one string. Use `run`, or pass a list.")
        shape, workers = shape_of(output), self.model.backend.parallel
        cancelled = Deadline()
        pending: deque[Future[Run]] = deque()

        def run(task: str) -> Run:
            return logging_notes(drain(self._run(self._start(task, shape, None, within=cancelled))))

        with ThreadPoolExecutor(workers, "leadrope-map") as pool:
            try:
                for task in tasks:
                    pending.append(pool.submit(run, task))
                    if len(pending) > 4 * workers:  # Enough to keep every sequence busy behind a slow run.
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                cancelled.cancel()
                pool.shutdown(cancel_futures=True)

    def _toolbox_of(self, things: Iterable[ToolLike]) -> Toolbox:
        tools = gather(things)
        lacks_python = self._strategy == "code" and not any(tool.name == "python" for tool in tools)
        return Toolbox(gather([*tools, Python()]) if lacks_python else tools)

    def _run(self, state: RunState) -> Generator[Event, None, Run]:
        return loop.run(state, self._runner(state), self._verifier, self._max_steps)

    def _run_inner(self, task: str, context: Context, within: Deadline) -> Generator[Event, None, Run]:
        """A task that a model wrote."""
        start = History(context=Context((), holds_data=context.holds_data, logins=context.logins, parent=context))
        return self._run(self._start(task, str, start, within=within))

    def _report(self, task: str, within: Deadline | None = None) -> Generator[Event, None, Run]:
        if not self._toolbox.sources:
            raise UsageError("A report needs something to search: documents or the web.")
        state = self._start(task, str, None, within=within)
        if isinstance(first := (yield from loop.step(state)), Calls):
            yield from act(state, first, self._runner(state))
        return (yield from write_report(state, partial(self._run_inner, within=state.writer.deadline)))

    def _runner(self, state: RunState) -> Runner:
        return Runner(self._toolbox, self._tool_timeout, self.approve, self._files, state.writer.deadline)

    def _start(
        self, task: str, output: Any, after: After, variables: Variables = None, within: Deadline | None = None
    ) -> RunState:
        if not isinstance(task, str) or not task.strip():
            raise UsageError(f"A task is a string that is not empty, not {task!r:.60}.")
        if variables and "python" not in self._toolbox.scripts:
            raise UsageError('`variables` are for Python. Add `Python()` to the tools, or use `strategy="code"`.')
        after = without_outdated(History(after.messages, after.context) if after else History(), self.tools)
        logins, today = logins_in(task) if any(tool.signs_in for tool in self.tools) else [], date.today()
        task = without_logins(task) if logins else task
        context = replace(
            after.context,
            tasks=(*after.context.tasks, task),
            steps_of_task=(),
            reading_tokens=self.model.policy.reading_tokens,
            logins=(*after.context.logins, *logins),
            variables={**after.context.variables, **(variables or {})},
            holds_data=after.context.holds_data or self._toolbox.holds_data or bool(variables),
        )
        writer = self.model.writer(self._settings, Deadline(self._settings.max_seconds, within))
        writer.check_length(len(task))
        writer.may_keep = not self._toolbox.holds_data
        how = react.INSTRUCTIONS if self._strategy == "react" else ""
        system = (self.instructions, how, f"Today is {today:%A}, {today.isoformat()}.")
        preamble = (Message("system", "\n\n".join(filter(None, system))), *self._examples)
        messages = [*after.messages, Message("user", f"{introduce(variables)}\n\n{task}" if variables else task)]
        transcript = Transcript(
            writer, preamble, messages, context, self._toolbox.sources, self.reminder, self.instructions
        )
        if (shape := shape_of(output)).outline is not None:  # Before any tool has had its effect.
            writer.check_room(shape.outline, self._settings.max_tokens)
        return RunState(writer, self.model.policy, self._toolbox, transcript, shape, self._strategy, self.model.effects)


def _messages(example: Message | tuple[str, str]) -> Sequence[Message]:
    if isinstance(example, Message):
        return [example]
    if isinstance(example, tuple | list) and len(example) == 2 and all(isinstance(text, str) for text in example):
        return [Message("user", example[0]), Message("assistant", example[1])]
    raise UsageError(f"An example is a `Message`, or a pair of a question and its answer, not {example!r:.60}.")
