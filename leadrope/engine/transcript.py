"""A run's conversation, kept within the window."""

from collections.abc import Generator, Sequence

from leadrope.engine import fitting
from leadrope.engine.events import Dropped, Event
from leadrope.engine.results import as_read, best_of
from leadrope.engine.run import Run
from leadrope.engine.writer import Writer
from leadrope.formatters.formatter import Definition
from leadrope.formatters.tool_free import Request, without_tools
from leadrope.messages import Context, Message, Step
from leadrope.questions import is_broad

# The share of the room beside the preamble that one step's results may take.
_RESULTS_SHARE = 0.6


class Transcript:
    def __init__(
        self, writer: Writer, preamble: Sequence[Message], task: str, after: Run | None, sources: frozenset[str]
    ) -> None:
        self._writer = writer
        self._preamble = preamble
        self._task = task
        self._earlier = after.context if after else Context(())
        self._sources = sources
        self._steps: list[Step] = []
        self.messages = [*(after.messages if after else ()), Message("user", task)]
        self.dropped = 0

    @property
    def context(self) -> Context:
        return Context((*self._earlier.tasks, self._task), (*self._earlier.steps, *self._steps), tuple(self._steps))

    def add(self, prose: str, steps: Sequence[Step], tools: Sequence[Definition]) -> None:
        writer = self._writer
        fixed = writer.size([*self._preamble, Message("user", self._task)], tools)
        share = max(int((writer.prompt_budget - fixed) * _RESULTS_SHARE) // len(steps), 32)
        is_distractible = not writer.formatter.family.reads_results and not is_broad(self._task)
        results = [best_of(step) if is_distractible else step.result for step in steps]
        shown = [fitting.trim(result, share, writer.count) for result in results]
        self._steps += map(as_read, steps, shown)
        self.messages.append(Message("assistant", prose, tuple(step.call for step in steps)))
        self.messages += [Message("tool", result) for result in shown]

    def fitted(
        self, tools: Sequence[Definition] = (), *, request: Request | None = None, extra: str = ""
    ) -> Generator[Event, None, list[Message]]:
        """The messages for a prompt, with room for `extra` text. With a `request`, results stand before each task."""

        def told(messages: Sequence[Message]) -> list[Message]:
            whole = [*self._preamble, *messages]
            return without_tools(whole, self._sources, request) if request else whole

        budget = self._writer.prompt_budget - (self._writer.count(extra) + 2 if extra else 0)
        self.messages, dropped = fitting.fit(self.messages, lambda kept: self._writer.size(told(kept), tools), budget)
        if dropped:
            self.dropped += dropped
            yield Dropped(dropped)
        return told(self.messages)
