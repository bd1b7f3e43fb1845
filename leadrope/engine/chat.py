"""A conversation of many turns."""

import os
from collections.abc import Generator
from contextlib import closing
from copy import copy
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from leadrope.engine.agent import Agent
from leadrope.engine.chat_file import ChatFile
from leadrope.engine.events import Event, Finished, Prompted, Returned, Text
from leadrope.engine.run import Run, logging_notes
from leadrope.engine.saved_turn import STOPPED, Result, SavedTurn
from leadrope.messages import History, Message, Step


class Chat:
    """Sends each message after those before it.

    Args:
        save: A file that keeps every turn. If it exists, its conversation goes on, with its instructions and
            reminder unless the agent has its own.
    """

    def __init__(self, agent: Agent, save: str | os.PathLike[str] | None = None) -> None:
        self.agent = copy(agent)
        self._file = ChatFile(Path(save).expanduser()) if save else None
        self.turns = self._file.open() if self._file else []
        self.history = _after(History(), *self.turns)
        if self.turns:
            self.agent.instructions = agent.instructions or self.turns[-1].instructions
            self.agent.reminder = agent.reminder or self.turns[-1].reminder

    @property
    def is_outdated(self) -> bool:
        """Whether its file has been changed by something else, so that it must be opened again."""
        return self._file is not None and self._file.has_changed

    def send(self, message: str, *, output: Any = str) -> Run:
        *_, finished = self.stream(message, output=output)
        assert isinstance(finished, Finished)
        return logging_notes(finished.run)

    def stream(self, message: str, *, output: Any = str) -> Generator[Event, None, None]:
        """As `Agent.stream`. A reply that is stopped stays in the conversation, as far as it got."""
        return self.record(message, self.agent.stream(message, output=output, after=self.history))

    def record(self, message: str, events: Generator[Event, None, None]) -> Generator[Event, None, None]:
        """Pass on the events of any run, such as a report's, and keep it as the next turn."""
        if self._file:
            self._file.check()
        steps, said, run = list[Step](), None, None
        try:
            with closing(events):
                for event in events:
                    if isinstance(event, Finished):
                        run = event.run
                        break
                    if isinstance(event, Prompted | Text):
                        said = (said or "") + event.text if isinstance(event, Text) else ""
                    steps += [event.step] if isinstance(event, Returned) else []
                    yield event
        finally:
            if run is None and (steps or said is not None):
                self._keep(self._stopped(message, steps, said or ""))
        assert run
        start = max(position for position, one in enumerate(run.messages) if one.role == "user")
        turn = self._turn(message, run.messages[start:], run.context.steps_of_task, Result.of(run))
        turn = replace(turn, holds_data=turn.holds_data or run.context.holds_data)
        went_on = run.context.tasks[:-1] == self.history.context.tasks
        self._keep(turn, History(run.messages, run.context) if went_on else None)
        yield Finished(run)

    def _stopped(self, message: str, steps: list[Step], said: str) -> SavedTurn:
        acts = (m for s in steps for m in (Message("assistant", calls=(s.call,)), Message("tool", s.result)))
        messages = (Message("user", message), *acts, Message("assistant", said + STOPPED))
        return self._turn(message, messages, tuple(one for step in steps for one in (*step.inner, step)), None)

    def _turn(
        self, task: str, messages: tuple[Message, ...], steps: tuple[Step, ...], result: Result | None
    ) -> SavedTurn:
        agent, now = self.agent, datetime.now().astimezone()
        holds_data = any(tool.holds_data or tool.remembers for tool in agent.tools)
        return SavedTurn(task, messages, steps, agent.instructions, agent.reminder, holds_data, now, result)

    def _keep(self, turn: SavedTurn, history: History | None = None) -> None:
        self.history = history or _after(self.history, turn)
        self.turns.append(turn)
        if self._file:
            self._file.add(turn)


def _after(history: History, *turns: SavedTurn) -> History:
    context = history.context
    return History(
        (*history.messages, *(message for turn in turns for message in turn.messages)),
        replace(
            context,
            tasks=(*context.tasks, *(turn.task for turn in turns)),
            steps=(*context.steps, *(step for turn in turns for step in turn.steps)),
            holds_data=context.holds_data or any(turn.holds_data for turn in turns),
        ),
    )
