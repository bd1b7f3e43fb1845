"""Backends that take messages, not prompts. Validation and retries do the work of the grammar."""

import math
import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace

from leadrope.backends.backend import Backend, Ending, Generation, Piece, Request, drain
from leadrope.backends.output import Output
from leadrope.backends.remote.validation import extract_partial, extract_valid
from leadrope.errors import ModelError, OutputError
from leadrope.formatters import Markers, Prompt
from leadrope.formatters.families import MESSAGES
from leadrope.messages import Usage
from leadrope.shapes.shape import Invalid, request_to_correct

Turns = list[dict[str, str]]
Engine = Callable[[Turns], str | Iterable[str]]
Reply = Generator[str, None, tuple[Ending, Usage]]

# There is no tokenizer to ask. English has about four bytes to a token, and JSON and other scripts fewer.
_BYTES_PER_TOKEN = 3
_TOKENS_PER_TURN = 8
_THINK, _END_THINK = "<think>", "</think>"


class ChatBackend(Backend):
    constrains, template = False, MESSAGES.template
    markers = Markers({"<|im_start|>": 0, "<|im_end|>": 1})

    @abstractmethod
    def answer(self, turns: Turns, request: Request) -> Generator[str, None, Generation]:
        """One try, whose text is yielded as it comes."""

    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        return sum(_estimate(part) if isinstance(part, str) else 1 for part in prompt)

    def room_after(self, turns: Turns) -> int:
        return self.window - sum(_estimate(turn["content"]) + _TOKENS_PER_TURN for turn in turns)

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        turns = asked = _turns(request.prompt)
        if request.grammar is None:
            return (yield from self.answer(turns, request))
        spent = Usage()
        for _ in range(request.expects.retries + 1):
            raw = drain(self.answer(turns, replace(request, enough=None)))
            spent += raw.usage
            try:
                text = (extract_valid if raw.ending == "complete" else extract_partial)(raw.text, request)
            except Invalid as error:
                problem = str(error)
                turns = self._corrected(asked, raw.text, problem)
            else:
                yield text
                return Generation((Piece(text, None),), raw.ending, spent)
        raise OutputError(f"The model's output was still invalid after {request.expects.retries} retries: {problem}")

    def _corrected(self, asked: Turns, reply: str, problem: str) -> Turns:
        """With as much of the mistake as leaves room for another reply, since Ollama would drop the task to fit it."""
        note = {"role": "user", "content": request_to_correct(problem[:700])}
        options = ([*asked, {"role": "assistant", "content": shown}, note] for shown in (reply, f"{reply[:200]}..."))
        return next((turns for turns in options if self.room_after(turns) >= self.room_after(asked) // 2), asked)


class FunctionBackend(ChatBackend):
    def __init__(self, engine: Engine, window: int | None, parallel: int | None) -> None:
        self._engine, self.name = engine, getattr(engine, "__name__", type(engine).__name__)
        self.window, self.parallel = window or 8192, parallel or 1

    def answer(self, turns: Turns, request: Request) -> Generator[str, None, Generation]:
        return read_reply(self._reply(turns, request), request)

    def _reply(self, turns: Turns, request: Request) -> Reply:
        if request.deadline.passed:
            return "max_seconds", Usage()
        given = self._engine(turns)
        is_whole = isinstance(given, str | dict) or not isinstance(given, Iterable)
        for text in [given] if is_whole else given:
            if not isinstance(text, str):
                raise ModelError(f"The engine `{self.name}` must give text, not {text!r:.60}.")
            yield text
            if request.deadline.passed and not is_whole:
                return "max_seconds", Usage()
        return "complete", Usage()


def read_reply(reply: Reply, request: Request) -> Generator[str, None, Generation]:
    """The reply without its thinking, up to where the request would have it stop."""
    output, thoughts, started = Output(request), _ThoughtFilter(), time.monotonic()
    ending: Ending = "complete"
    with closing(reply):
        try:
            while not output.stopped:
                output.add(thoughts.feed(next(reply)).encode(errors="replace"), None)
                yield output.release()
            usage = Usage()
        except StopIteration as stop:
            output.add(thoughts.rest().encode(), None)
            ending, usage = stop.value
    yield output.release(last=True)
    return Generation(output.pieces(), ending, replace(usage, seconds=time.monotonic() - started))


class _ThoughtFilter:
    """Keeps a model's thinking out of its reply, where the server leaves it in."""

    def __init__(self) -> None:
        self._held: str | None = ""
        """The text so far, until the reply itself has begun."""

    def feed(self, text: str) -> str:
        """What there is of the reply in this next text."""
        if self._held is None:
            return text
        self._held += text
        start = self._held.lstrip()
        if _THINK.startswith(start):
            return ""
        reply = start.partition(_END_THINK)[2].lstrip() if start.startswith(_THINK) else self._held
        if reply:
            self._held = None
        return reply

    def rest(self) -> str:
        """At the end: what was held only because it might have begun a thought."""
        return self._held if self._held and _THINK not in self._held else ""


def _estimate(text: str) -> int:
    digits = sum(map(text.count, "0123456789"))  # Most tokenizers give each a token.
    return digits + math.ceil((len(text.encode(errors="replace")) - digits) / _BYTES_PER_TOKEN)


def _turns(prompt: Prompt) -> Turns:
    """Undoes the template. Words that were to begin the reply cannot be put into the model's mouth, so it is told."""
    texts = [""]
    for part in prompt:
        if isinstance(part, str):
            texts[-1] += part
        else:
            texts.append("")
    *turns, begun = ({"role": r, "content": c} for r, _, c in (text.partition("\n") for text in texts[1::2]))
    if begun["content"].strip():
        turns += [begun, {"role": "user", "content": "Go on."}]
    return turns
