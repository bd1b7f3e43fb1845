"""Backends that take messages, not prompts. Validation and retries do the work of the grammar."""

import time
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from leadrope.engine.backend import Backend, Ending, Generation, Piece, Request, drain
from leadrope.engine.output import Output
from leadrope.engine.remote.conforming import conformed, schema_for, unfinished
from leadrope.engine.remote.http import Server
from leadrope.engine.settings import Sampling
from leadrope.errors import ModelError, OutputError, UsageError
from leadrope.formatters import Markers, Prompt
from leadrope.formatters.families import MESSAGES
from leadrope.messages import Usage
from leadrope.shapes import Invalid

Turns = list[dict[str, str]]
Engine = Callable[[Turns], str | Iterable[str]]
Reply = Generator[str, None, tuple[Ending, Usage]]

# There is no tokenizer to ask. English has about four bytes to a token, and JSON and other scripts fewer.
_BYTES_PER_TOKEN = 3


class ChatBackend(Backend):
    constrains, template = False, MESSAGES.template
    markers = Markers({"<|im_start|>": 0, "<|im_end|>": 1})

    @abstractmethod
    def reply(self, turns: Turns, request: Request) -> Reply:
        """Yield the text as it comes."""

    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        sizes = (len(part.encode(errors="replace")) if isinstance(part, str) else 1 for part in prompt)
        return sum(-(-size // _BYTES_PER_TOKEN) for size in sizes)

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        turns, spent = _turns(request.prompt), Usage()
        if request.grammar is None:
            return (yield from self._once(turns, request))
        for _ in range(request.form.retries + 1):
            raw = drain(self._once(turns, replace(request, enough=None)))
            spent += raw.usage
            try:
                text = conformed(raw.text, request) if raw.ending == "complete" else unfinished(raw.text, request)
            except Invalid as error:
                problem, note = str(error), f"That is not valid: {str(error)[:700]}\nWrite it again, corrected."
                turns = [*turns, {"role": "assistant", "content": raw.text}, {"role": "user", "content": note}]
            else:
                yield text
                return Generation((Piece(text, None),), raw.ending, spent)
        raise OutputError(f"The model's output was still invalid after {request.form.retries} retries: {problem}")

    def _once(self, turns: Turns, request: Request) -> Generator[str, None, Generation]:
        output, started = Output(request), time.monotonic()
        ending: Ending = "complete"
        with closing(self.reply(turns, request)) as reply:
            try:
                while not output.stopped:
                    output.add(next(reply).encode(errors="replace"), None)
                    yield output.release()
                usage = Usage()
            except StopIteration as stop:
                ending, usage = stop.value
        yield output.release(last=True)
        return Generation(output.pieces(), ending, replace(usage, seconds=time.monotonic() - started))


class FunctionBackend(ChatBackend):
    def __init__(self, engine: Engine, window: int | None, parallel: int | None) -> None:
        self._engine, self.name = engine, getattr(engine, "__name__", type(engine).__name__)
        self.window, self.parallel = window or 8192, parallel or 1

    def reply(self, turns: Turns, request: Request) -> Reply:
        if request.deadline.passed:
            return "max_seconds", Usage()
        given = self._engine(turns)
        for text in [given] if isinstance(given, str | dict) or not isinstance(given, Iterable) else given:
            if not isinstance(text, str):
                raise ModelError(f"The engine `{self.name}` must give text, not {text!r:.60}.")
            yield text
        return "complete", Usage()


class OpenAIBackend(ChatBackend):
    """A server with OpenAI's chat API. Ollama does not say how long its window is, and its default is 4,096."""

    def __init__(self, server: Server, window: int | None, parallel: int | None) -> None:
        self._server = server
        listed = server.json(f"{server.api}/models")
        models = {one["id"]: one for one in listed.get("data") or ()} if isinstance(listed, dict) else {}
        self.name = server.model or (next(iter(models)) if len(models) == 1 else "")
        if not (model := models.get(self.name) or models.get(f"{self.name}:latest")):
            names = ", ".join(list(models)[:20]) or "none"
            raise ModelError(f"Name a model of the server, as in `{server.api}#NAME`. It has: {names}.")
        self.window, self.parallel = window or model.get("max_model_len") or 4096, parallel or 4
        self.placement = f"{server.api}, window of {self.window:,} tokens"

    def reply(self, turns: Turns, request: Request) -> Reply:
        sampling, usual = request.sampling, Sampling()
        for name in ("top_k", "min_p", "repeat_penalty"):
            if getattr(sampling, name) != getattr(usual, name):
                raise UsageError(f"OpenAI's API has no `{name}`, so {self._server.api} cannot be asked for it.")
        names = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "seed")
        body: dict[str, Any] = {name: value for name in names if (value := getattr(sampling, name)) is not None}
        body |= {"model": self.name, "messages": turns, "stream": True, "stream_options": {"include_usage": True}}
        # Our count is an estimate, and vLLM refuses a request that could pass its window.
        used = sum(self.count((turn["content"],)) + 8 for turn in turns)
        body["max_tokens"] = min(request.max_tokens, max((self.window - used) * 3 // 4, 16))
        if schema := schema_for(request):
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}

        reason, usage = None, Usage()
        with closing(self._server.events(f"{self._server.api}/chat/completions", body, request.deadline)) as events:
            for event in events:
                for choice in event.get("choices") or ():
                    reason = choice.get("finish_reason") or reason
                    yield choice.get("delta", {}).get("content") or ""
                if counts := event.get("usage"):
                    cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
                    usage = Usage(counts["prompt_tokens"] - cached, cached, counts["completion_tokens"])
        if reason in ("stop", "length"):
            return "complete" if reason == "stop" else "max_tokens", usage
        if not request.deadline.passed:
            raise ModelError(f"{self._server.root} did not finish its reply: {reason or 'it hung up'}.")
        return "max_seconds", usage

    def close(self) -> None:
        self._server.close()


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
