"""A model that says what it is told to, for testing agents and tools without loading one."""

import re
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace

from leadrope.backends.backend import Backend, Ending, Generation, Request
from leadrope.backends.output import Output
from leadrope.engine.model import Model
from leadrope.formatters import Family, Markers, Prompt
from leadrope.formatters.markup import show
from leadrope.messages import ToolCall, Usage

_TOKEN = re.compile(r"\s?\w{1,6}|.", re.DOTALL)


class ScriptedBackend(Backend):
    """Gives its replies in order, and refuses one that the request's grammar would not allow."""

    def __init__(self, replies: Iterable[str] = (), window: int = 4096) -> None:
        self.replies = deque(replies)
        self.requests: list[Request] = []
        self.name, self.window, self.parallel, self.template = "scripted", window, 1, None
        self.markers = Markers({"<|im_start|>": 1, "<|im_end|>": 2}, eos="<|im_end|>")

    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        return sum(len(_TOKEN.findall(part)) if isinstance(part, str) else 1 for part in prompt)

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        self.requests.append(request)
        if not self.replies:
            raise AssertionError(f"The script has no reply left for this prompt:\n{show(request.prompt)}")
        reply = self.replies.popleft()
        if request.grammar is not None and not request.grammar.accepts(reply):
            raise AssertionError(f"The grammar does not allow the scripted reply {reply!r}:\n{request.grammar.gbnf}")
        output, written = Output(request), 0
        ending: Ending = "complete"
        for token in _TOKEN.findall(reply):
            if output.stopped:
                break
            if request.deadline.passed or written == request.max_tokens:
                ending = "max_tokens" if written == request.max_tokens else "max_seconds"
                break
            output.add(token.encode(), 0.0)
            written += 1
            yield output.release()
        yield output.release(last=True)
        return Generation(output.pieces(), ending, Usage(self.count(request.prompt), 0, written, written))


class ScriptedModel(Model):
    """A model whose replies are these texts, calls, or lists of calls for one step."""

    backend: ScriptedBackend

    def __init__(
        self,
        *replies: str | ToolCall | Sequence[ToolCall],
        formatter: str | Family = "chatml",
        window: int = 4096,
    ) -> None:
        super().__init__(ScriptedBackend(window=window), formatter)
        # A script has the calls and the answer, and no verdicts on them.
        self.policy = replace(self.policy, is_stepwise=False, is_supervised=False, is_guided=False, least_support=None)
        write = self.formatter.family.calls.write
        for reply in replies:
            text = reply if isinstance(reply, str) else write([reply] if isinstance(reply, ToolCall) else reply)
            self.backend.replies.append(text)

    @property
    def prompts(self) -> list[str]:
        """Every prompt so far."""
        return [show(request.prompt) for request in self.backend.requests]
