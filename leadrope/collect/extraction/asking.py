"""Short questions to the model, whose answers are begun for it."""

from collections.abc import Sequence

from leadrope.backends.backend import Generation, Request, drain
from leadrope.engine.model import Model
from leadrope.engine.settings import Settings
from leadrope.grammars import Grammar
from leadrope.messages import Message
from leadrope.system.deadline import Deadline

_MAX_TOKENS = 160


class Cancelled(Exception):
    """The job is stopping."""


class Asker:
    def __init__(self, model: Model, deadline: Deadline) -> None:
        self._model = model
        self._deadline = deadline

    def ask(
        self, system: str, question: str, opening: str, grammar: Grammar, examples: Sequence[tuple[str, str]] = ()
    ) -> Generation:
        messages = [Message("system", system)] if system else []
        for asked, answer in examples:
            messages += [Message("user", asked), Message("assistant", answer)]
        writer = self._model.writer(Settings(thinking_tokens=0), self._deadline)
        prompt = (*drain(writer.begin([*messages, Message("user", question)])), *writer.prose_marker, opening)
        generation = self._model.backend.generate(Request(prompt, _MAX_TOKENS, grammar, deadline=self._deadline))
        if self._deadline.passed:
            raise Cancelled
        return generation
