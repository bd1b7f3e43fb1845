"""A model for `collect`'s tests. It knows the other names that it is given, and otherwise says as little as it may."""

import threading

from leadrope import Model
from leadrope.formatters.markup import show
from leadrope.testing import ScriptedBackend


class _Backend(ScriptedBackend):
    def __init__(self, answers):
        super().__init__()
        self.answers, self.lock = answers, threading.Lock()

    def stream(self, request):
        prompt = show(request.prompt)
        known = (answer for ending, answer in self.answers.items() if ending in prompt.rpartition("Wanted")[2][-120:])
        with self.lock:
            self.replies.append(next(filter(request.grammar.accepts, known), request.grammar.shortest()))
            return (yield from super().stream(request))


def oracle(**answers):
    """Each answer is given to a prompt that has its key near the end, if the grammar allows it."""
    return Model(_Backend(answers), "chatml")
