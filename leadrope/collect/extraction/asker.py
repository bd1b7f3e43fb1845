"""A job's line to the model, and the account of what it has cost."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leadrope.backends.backend import Generation, Request, drain
from leadrope.engine.model import Model
from leadrope.engine.settings import Settings
from leadrope.errors import ModelError
from leadrope.formatters import Prompt
from leadrope.grammars import Grammar
from leadrope.messages import Message, Usage
from leadrope.system.deadline import Deadline


class Cancelled(Exception):
    """The job is stopping."""


class Asker:
    """Threads may share one."""

    def __init__(self, model: Model, parallel: Callable[[], int], cancelled: Deadline) -> None:
        if not model.backend.constrains:
            raise ModelError(
                f"Pages are read under grammars and by tokens' probabilities, and `{model.backend.name}` offers "
                "neither. Use a GGUF, or llama-server."
            )
        self.policy, self.usage = model.policy, Usage()
        # A token may be as little as two bytes, and half of the window is for the reply.
        self.page_bytes = min(model.policy.page_bytes, model.backend.window)
        self._model, self._parallel, self._cancelled = model, parallel, cancelled
        self._readers, self._changed = 0, threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held for a whole page, so that it stays in the model's cache from one field to the next."""
        with self._changed:
            self._changed.wait_for(lambda: self._readers < self._parallel())
            self._readers += 1
        try:
            yield
        finally:
            with self._changed:
                self._readers -= 1
                self._changed.notify_all()

    def begin(self, question: str) -> Prompt:
        writer = self._model.writer(Settings(thinking_tokens=0), self._cancelled)
        return (*drain(writer.begin([Message("user", question)])), *writer.prose_marker)

    def room_after(self, prompt: Prompt) -> int:
        return self._model.backend.window - self._model.backend.count(prompt)

    def go_on(self, prompt: Prompt, grammar: Grammar, max_tokens: int) -> Generation:
        generation = self._model.backend.generate(Request(prompt, max_tokens, grammar, deadline=self._cancelled))
        with self._changed:
            self.usage += generation.usage
        self.check()
        return generation

    def check(self) -> None:
        if self._cancelled.passed:
            raise Cancelled
