"""A turn in progress. It belongs to no request, so a page that is reloaded finds it again."""

import asyncio
import secrets
import threading
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from leadrope.engine import events
from leadrope.formatters.tool_free import show_call
from leadrope.messages import ToolCall
from leadrope.serve import views
from leadrope.serve.problems import Problem
from leadrope.serve.workers import Work, Workers
from leadrope.system.deadline import Deadline

_SECONDS_TO_APPROVE = 600  # It holds one of the model's sequences meanwhile.
_SHOWN_STEPS = 50


@dataclass
class _Approval:
    call: ToolCall
    name: str = field(default_factory=secrets.token_urlsafe)
    """So that a click which comes late, or twice, does not allow the next call."""
    is_decided: threading.Event = field(default_factory=threading.Event)
    is_allowed: bool = False


class PendingTurn:
    """`number` is how many turns came before it."""

    def __init__(self, question: str, number: int, work: Work, workers: Workers) -> None:
        self.question, self.number, self.failure = question, number, ""
        self._steps, self._returned, self._draft = list[dict[str, Any]](), 0, ""
        self._approval: _Approval | None = None
        self._deadline, self._has_begun = Deadline(), False
        self._task = asyncio.create_task(self._follow(work, workers))

    @property
    def is_running(self) -> bool:
        return not self._task.done()

    def view(self) -> dict[str, Any]:
        asked = self._approval
        return {
            "question": self.question,
            "is_running": self.is_running,
            "failure": self.failure,
            "steps": self._steps[-_SHOWN_STEPS:],
            "draft": self._draft,
            "approval": asked and {"name": asked.name, "call": show_call(asked.call)},
        }

    async def stop(self) -> None:
        """Returns once the turn has been kept, as far as it got."""
        self._deadline.cancel()
        if not self._has_begun:
            self._task.cancel()
        await asyncio.wait([self._task])

    def ask_approval(self, call: ToolCall) -> bool:
        """From the run's thread."""
        self._approval, patience = (asked := _Approval(call)), Deadline(_SECONDS_TO_APPROVE, self._deadline)
        while not (patience.passed or asked.is_decided.wait(0.1)):
            pass
        self._approval = None
        return asked.is_allowed

    def decide(self, name: str, *, is_allowed: bool) -> None:
        if (asked := self._approval) and asked.name == name and not asked.is_decided.is_set():
            asked.is_allowed = is_allowed
            asked.is_decided.set()

    async def _follow(self, work: Work, workers: Workers) -> None:
        def begin(_: Deadline) -> Any:
            self._has_begun = True
            return work(self._deadline)

        try:
            async with aclosing(workers.items(begin, Deadline())) as items:
                async for item in items:
                    self._take(item)
        finally:
            self._deadline.cancel()  # The server may be stopping.

    def _take(self, item: events.Event | Problem) -> None:
        match item:
            case Problem():
                self.failure = str(item)
            case events.Prompted():
                self._draft = ""
            case events.Text(text):
                self._draft += text
            case events.Called(calls):
                self._returned, self._draft = len(self._steps), ""
                self._steps += ({"call": show_call(call)} for call in calls)
            case events.Returned(step):
                self._steps[self._returned : self._returned + 1] = [views.step(step)]
                self._returned += 1
