"""Servers with OpenAI's chat API: Ollama, vLLM and the like."""

import logging
import re
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from leadrope.backends.backend import Generation, Request
from leadrope.backends.remote.chat_backend import ChatBackend, Reply, Turns, read_reply
from leadrope.backends.remote.http import Server, ServerRefused
from leadrope.backends.remote.schemas import schema_for
from leadrope.backends.sampling import Sampling
from leadrope.errors import ModelError, OutputError, UsageError
from leadrope.messages import Usage

log = logging.getLogger("leadrope")

_Parsed = TypeVar("_Parsed", bound=BaseModel)

# Ollama does not say how long its window is, and this is its default.
_USUAL_WINDOW = 4096
_SAMPLING = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "seed")
_UNSUPPORTED = re.compile(r"Unsupported (?:parameter|value): '(\w+)'")
_ENDED = ("stop", "eos", "eos_token")
# Ollama reads the first, and vLLM and llama-server the second. Other servers may refuse them.
_NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}


class _Listed(BaseModel):
    id: str
    max_model_len: int | None = None


class _Listing(BaseModel):
    data: list[_Listed] | None = None


class _Delta(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None


class _Counts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None

    @property
    def usage(self) -> Usage:
        cached = (self.prompt_tokens_details or _Details()).cached_tokens or 0
        return Usage((self.prompt_tokens or 0) - cached, cached, self.completion_tokens or 0)


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Counts | None = None


class OpenAIBackend(ChatBackend):
    def __init__(self, server: Server, window: int | None, parallel: int | None) -> None:
        self._server = server
        models = {one.id: one for one in self._parsed(_Listing, server.json(f"{server.api}/models")).data or ()}
        self.name = server.model or (next(iter(models)) if len(models) == 1 else "")
        if not (model := models.get(self.name) or models.get(f"{self.name}:latest")):
            lack = f"The server has no model `{self.name}`. " if self.name else ""
            names = ", ".join(list(models)[:20]) or "none"
            raise ModelError(f"{lack}Name a model of the server, as in `{server.api}#NAME`. It has: {names}.")
        self.window = min(filter(None, (window, model.max_model_len)), default=_USUAL_WINDOW)
        self.parallel = parallel or 4
        self._unsupported: set[str] = set()
        self.placement = f"{server.api}, window of {self.window:,} tokens"

    def answer(self, turns: Turns, request: Request) -> Generator[str, None, Generation]:
        """A server counts thinking against `max_tokens`. If that leaves nothing, the model is asked not to think."""
        body = self._body(turns, request)
        first = yield from read_reply(self._reply(body, request), request)
        if first.text or first.ending != "max_tokens":
            return first
        with suppress(ServerRefused):
            second = yield from read_reply(self._reply(body | _NO_THINKING, request), request)
            if second.text or second.ending != "max_tokens":
                return replace(second, usage=first.usage + second.usage)
        raise _no_reply(
            f"`{self.name}` spent its {body['max_tokens']:,} tokens on thinking, and wrote no reply. "
            "Raise `max_tokens` and `n_ctx`, or use a model that does not think."
        )

    def close(self) -> None:
        self._server.close()

    def _body(self, turns: Turns, request: Request) -> dict[str, Any]:
        sampling, usual = request.sampling, Sampling()
        for name in ("top_k", "min_p", "repeat_penalty"):
            if getattr(sampling, name) != getattr(usual, name):
                raise UsageError(f"OpenAI's API has no `{name}`, so {self._server.api} cannot be asked for it.")
        body: dict[str, Any] = {name: value for name in _SAMPLING if (value := getattr(sampling, name)) is not None}
        body |= {"model": self.name, "messages": turns, "stream": True, "stream_options": {"include_usage": True}}
        # Our count is an estimate, and vLLM refuses a request that could pass its window.
        body["max_tokens"] = min(request.max_tokens, max(self.room_after(turns) * 3 // 4, 16))
        if schema := schema_for(request):
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        return body

    def _reply(self, body: dict[str, Any], request: Request) -> Reply:
        """A model that reasons may refuse `max_tokens` and the settings of sampling. Its server says which."""
        asked_for = {name for name in _SAMPLING if body.get(name) != getattr(Sampling(), name)}
        while True:
            sent = {name: value for name, value in body.items() if name in asked_for or name not in self._unsupported}
            sent |= {"max_completion_tokens": body["max_tokens"]} if "max_tokens" not in sent else {}
            try:
                return (yield from self._streamed(sent, request))
            except ServerRefused as refusal:
                named = _UNSUPPORTED.search(str(refusal)) if refusal.status == httpx.codes.BAD_REQUEST else None
                if not named or named[1] not in (sent.keys() & {"max_tokens", *_SAMPLING}) - asked_for:
                    raise
                self._unsupported.add(named[1])

    def _streamed(self, body: dict[str, Any], request: Request) -> Reply:
        reason, refusal, usage = None, "", Usage()
        with closing(self._server.events(f"{self._server.api}/chat/completions", body, request.deadline)) as events:
            for chunk in (self._parsed(_Chunk, event) for event in events):
                for choice in chunk.choices or ():
                    reason, delta = choice.finish_reason or reason, choice.delta or _Delta()
                    refusal += delta.refusal or ""
                    yield delta.content or ""
                usage = chunk.usage.usage if chunk.usage else usage
        if refusal or reason == "content_filter":
            raise _no_reply(f"{self._server.root} declined to answer: {refusal or reason:.300}")
        if reason in (*_ENDED, "length"):
            return "max_tokens" if reason == "length" else "complete", usage
        if not request.deadline.passed:
            raise ModelError(f"{self._server.root} did not finish its reply: {reason or 'it hung up'}.")
        return "max_seconds", usage

    def _parsed(self, kind: type[_Parsed], data: Any) -> _Parsed:
        try:
            return kind.model_validate(data)
        except ValidationError:
            raise ModelError(f"{self._server.api} does not answer as OpenAI's API does.") from None


def _no_reply(reason: str) -> OutputError:
    """The fault of one prompt, so a batch goes on. A run keeps no more of it than `retries`, so it is logged too."""
    log.warning("%s", reason)
    return OutputError(reason)
