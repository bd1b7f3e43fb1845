"""A model, its tools and its instructions."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from typing import Any, Unpack

from leadrope.engine.backend import Deadline, drain
from leadrope.engine.events import Event, Finished
from leadrope.engine.loop import Loop
from leadrope.engine.model import Model
from leadrope.engine.run import Run
from leadrope.engine.settings import Options, Settings, StrategyName, check_range
from leadrope.engine.strategies import strategy_named
from leadrope.engine.toolbox import Toolbox
from leadrope.engine.transcript import Transcript
from leadrope.errors import UsageError
from leadrope.messages import Message, ToolCall
from leadrope.shapes import shape_of
from leadrope.tool import Tool, ToolLike, gather


class Agent:
    """Calls tools until it can write to the user. It keeps no state, so threads may share it.

    Args:
        tools: Functions, `Tool`s, OpenAI-style definitions, and toolkits such as `Documents`.
        instructions: The system prompt.
        examples: Shown before the task: pairs of a question and its answer, or `Message`s, which may hold calls.
        strategy: `direct` calls; `react`, with a short thought before each; or `self-ask`, with follow-up questions.
        max_steps: The most replies in a run. The last can only be the message to the user.
        tool_timeout: Seconds to wait for a tool. With None, there is no limit.
    """

    def __init__(
        self,
        model: Model,
        tools: Iterable[ToolLike] = (),
        *,
        instructions: str = "",
        examples: Iterable[Message | tuple[str, str]] = (),
        strategy: StrategyName = "direct",
        max_steps: int = 20,
        tool_timeout: float | None = 120,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(model, Model):
            raise UsageError(f"`model` must be a loaded model, not {model!r:.60}. Get one from `leadrope.load`.")
        check_range("max_steps", max_steps or 0, 1, whole=True)
        check_range("tool_timeout", tool_timeout, 0)
        self._model = model
        self._toolbox = Toolbox(gather(tools), tool_timeout)
        self._strategy = strategy_named(strategy)
        self._instructions = "\n\n".join(filter(None, (instructions, self._strategy.instructions)))
        self._examples = tuple(message for example in examples for message in _messages(example))
        self._max_steps = max_steps
        self._settings = Settings.of(options)

    @property
    def tools(self) -> tuple[Tool, ...]:
        return tuple(self._toolbox.tools.values())

    def run(self, task: str, *, output: Any = str, after: Run | None = None) -> Run:
        """Do a task. `output` is as for `Model.complete`; `after` continues an earlier run's conversation."""
        return drain(self._loop(task, output, after).run(self._max_steps))

    def stream(self, task: str, *, output: Any = str, after: Run | None = None) -> Generator[Event, None, None]:
        """The events of `run` as they happen, ending with `Finished`. Leaving the loop stops the run."""
        yield Finished((yield from self._loop(task, output, after).run(self._max_steps)))

    def propose(self, task: str, *, output: Any = str, after: Run | None = None) -> list[ToolCall]:
        """The calls of the first step, without running them; none if the agent would answer."""
        return drain(self._loop(task, output, after).propose())

    def map(self, tasks: Iterable[str], *, output: Any = str) -> Iterator[Run]:
        """Run many tasks, decoded together, and yield their runs in the order of the tasks."""
        if isinstance(tasks, str):
            raise UsageError("`map` takes several tasks, not one string. Use `run`, or pass a list.")
        shape, workers = shape_of(output), self._model.backend.parallel
        cancelled = Deadline()
        pending: deque[Future[Run]] = deque()

        def run(task: str) -> Run:
            return drain(self._loop(task, shape, None, cancelled).run(self._max_steps))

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

    def _loop(self, task: str, output: Any, after: Run | None, within: Deadline | None = None) -> Loop:
        if not isinstance(task, str) or not task.strip():
            raise UsageError(f"A task is a string that is not empty, not {task!r:.60}.")
        today = date.today()
        system = f"{self._instructions}\n\nToday is {today:%A}, {today.isoformat()}.".strip()
        writer = self._model.writer(self._settings, Deadline(self._settings.max_seconds, within))
        preamble = (Message("system", system), *self._examples)
        transcript = Transcript(writer, preamble, task, after, self._toolbox.sources)
        return Loop(writer, self._toolbox, self._strategy, transcript, shape_of(output))


def _messages(example: Message | tuple[str, str]) -> Sequence[Message]:
    if isinstance(example, Message):
        return [example]
    if isinstance(example, tuple | list) and len(example) == 2 and all(isinstance(text, str) for text in example):
        return [Message("user", example[0]), Message("assistant", example[1])]
    raise UsageError(f"An example is a `Message`, or a pair of a question and its answer, not {example!r:.60}.")
