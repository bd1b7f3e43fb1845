"""A run's conversation, kept within the window."""

from collections.abc import Callable, Collection, Generator, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from leadrope.engine.calls.results import as_read
from leadrope.engine.events import Dropped, Event
from leadrope.engine.prompts import window
from leadrope.engine.prompts.long_lists import matching_items
from leadrope.engine.prompts.recall import recalled
from leadrope.engine.writer import Writer
from leadrope.formatters.formatter import Definition
from leadrope.formatters.tool_free import Request, without_tools
from leadrope.messages import Context, Message, Step
from leadrope.text.prefixes import common_length

Retell = Callable[[list[Message]], list[Message]]

# The share of the room beside the preamble that one step's results may take.
_RESULTS_SHARE = 0.6


class Transcript:
    """`messages` end with the task, or with its steps so far. The `reminder` follows the task in every prompt."""

    def __init__(
        self,
        writer: Writer,
        preamble: Sequence[Message],
        messages: Sequence[Message],
        context: Context,
        sources: frozenset[str],
        reminder: str = "",
        instructions: str = "",
    ) -> None:
        self._writer = writer
        self._sources = sources
        self._reminder = reminder
        self.standing_orders = " ".join(filter(None, [instructions, reminder]))
        self.preamble = preamble
        self.messages = list(messages)
        self.context = context
        self.dropped = 0
        self._remembered: Sequence[str] = ()

    def branch(self) -> Self:
        """To try something out on."""
        other = copy(self)
        other.messages = list(self.messages)
        return other

    def bear_in_mind(self, statements: Sequence[str], steps: Sequence[Step]) -> None:
        """What the user said in other conversations. The steps that found it are no part of the task's work."""
        self._remembered = statements
        self.context = replace(self.context, steps=(*self.context.steps, *steps))

    def add(self, prose: str, steps: Sequence[Step], tools: Sequence[Definition], finals: Collection[str]) -> None:
        """The result of a tool in `finals` reaches the user whole, so it is no loss if the model sees only a part."""
        writer, context = self._writer, self.context
        fixed = writer.size([*self.preamble, Message("user", context.task)], tools)
        share = max(int((writer.prompt_budget - fixed) * _RESULTS_SHARE) // len(steps), 32)
        results = [step.result for step in steps]
        hints = [window.trim(matching_items(result, context.task), share // 4, writer.count) for result in results]
        shown = [window.trim(r, share - writer.count(h), writer.count) for r, h in zip(results, hints, strict=True)]
        noted = [
            step if step.tool in finals else _noting_a_cut(step, part) for step, part in zip(steps, shown, strict=True)
        ]
        read = tuple(one for step in map(as_read, noted, shown) for one in (*step.inner, step))
        self.record(read)
        self.messages.append(Message("assistant", prose, tuple(step.call for step in steps)))
        self.messages += [Message("tool", result + hint) for result, hint in zip(shown, hints, strict=True)]

    def record(self, steps: Sequence[Step]) -> None:
        """In the run's steps, without showing them to the model."""
        old = self.context
        self.context = replace(old, steps=(*old.steps, *steps), steps_of_task=(*old.steps_of_task, *steps))

    def remark(self, text: str) -> None:
        """A word to the model, after the latest result."""
        self.messages[-1] = replace(self.messages[-1], content=f"{self.messages[-1].content}\n\n{text}")

    def fitted(
        self,
        tools: Sequence[Definition] = (),
        *,
        request: Request | None = None,
        retell: Retell | None = None,
        extra: str = "",
    ) -> Generator[Event, None, list[Message]]:
        """The messages for a prompt, with room for `extra` text.

        With a `request`, results stand before each task. `retell` puts the conversation in any other form.
        """

        def told(messages: Sequence[Message]) -> list[Message]:
            whole = [*self.preamble, *self._pinned(messages)]
            return without_tools(whole, self._sources, request) if request else retell(whole) if retell else whole

        budget = self._writer.prompt_budget - (self._writer.count(extra) + 2 if extra else 0)
        self.messages, dropped = window.fit(self.messages, lambda kept: self._writer.size(told(kept), tools), budget)
        if dropped:
            self.dropped += dropped
            yield Dropped(dropped)
        return told(self.messages)

    def _pinned(self, messages: Sequence[Message]) -> list[Message]:
        """With what must not be lost beside the task: earlier words that bear on it, and the reminder."""
        *earlier, task = (position for position, message in enumerate(messages) if message.role == "user")
        forgotten = self.context.tasks[: max(len(self.context.tasks) - 1 - len(earlier), 0)]
        said = dict.fromkeys([*self._remembered, *recalled(forgotten, self.context.task)])
        parts = ("\n".join(f"Earlier I said: {text}" for text in said), messages[task].content, self._reminder)
        return [*messages[:task], Message("user", "\n\n".join(filter(None, parts))), *messages[task + 1 :]]


def _noting_a_cut(step: Step, shown: str) -> Step:
    if shown == (result := step.result) or step.failed:
        return step
    note = (
        f"The model read only the first {common_length(result, shown):,} of the {len(result):,} characters that "
        f"`{step.tool}` gave. A larger window (`n_ctx`) holds more."
    )
    return replace(step, notes=(*step.notes, note))
