"""A conversation of many turns."""

import os
from collections.abc import Generator
from contextlib import closing
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from leadrope.engine.agent import Agent
from leadrope.engine.chat_file import ChatFile, SavedTurn
from leadrope.engine.events import Event, Finished, Prompted, Returned, Text
from leadrope.engine.run import Run, logging_notes
from leadrope.messages import History, Message, Step


class Chat:
    """Sends each message after those before it.

    Args:
        save: A file that keeps every turn. If it exists, its conversation goes on, with its instructions and
            reminder unless the agent has its own.
    """

    def __init__(self, agent: Agent, save: str | os.PathLike[str] | None = None) -> None:
        self.agent = copy(agent)
        self.history = History()
        self._file = ChatFile(Path(save).expanduser()) if save else None
        if turns := self._file.read() if self._file else []:
            self.history = _after(self.history, *turns)
            self.agent.instructions = agent.instructions or turns[-1].instructions
            self.agent.reminder = agent.reminder or turns[-1].reminder

    def send(self, message: str, *, output: Any = str) -> Run:
        *_, finished = self.stream(message, output=output)
        assert isinstance(finished, Finished)
        return logging_notes(finished.run)

    def stream(self, message: str, *, output: Any = str) -> Generator[Event, None, None]:
        """As `Agent.stream`. A reply that is stopped stays in the conversation, as far as it got."""
        if self._file:
            self._file.check()
        steps, said, run = list[Step](), None, None
        try:
            with closing(self.agent.stream(message, output=output, after=self.history)) as events:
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
                turn = self._stopped(message, steps, said or "")
                self._keep(turn, _after(self.history, turn))
        assert run
        start = max(position for position, one in enumerate(run.messages) if one.role == "user")
        turn = self._turn(message, run.messages[start:], run.context.steps_of_task)
        self._keep(turn, History(run.messages, run.context))
        yield Finished(run)

    def _stopped(self, message: str, steps: list[Step], said: str) -> SavedTurn:
        acts = (m for s in steps for m in (Message("assistant", calls=(s.call,)), Message("tool", s.result)))
        messages = (Message("user", message), *acts, Message("assistant", f"{said}…"))
        return self._turn(message, messages, tuple(one for step in steps for one in (*step.inner, step)))

    def _turn(self, task: str, messages: tuple[Message, ...], steps: tuple[Step, ...]) -> SavedTurn:
        holds_data = any(tool.holds_data for tool in self.agent.tools)
        return SavedTurn(task, messages, steps, self.agent.instructions, self.agent.reminder, holds_data)

    def _keep(self, turn: SavedTurn, history: History) -> None:
        self.history = history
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
