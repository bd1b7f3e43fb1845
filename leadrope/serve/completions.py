"""`/v1/models` and `/v1/chat/completions`."""

import json
import secrets
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from leadrope.backends.backend import drain
from leadrope.engine.events import Event, Prompted, Text
from leadrope.engine.model import Model
from leadrope.engine.turns import Turn, next_turn
from leadrope.engine.writer import Writer
from leadrope.messages import ToolCall, Usage
from leadrope.serve.guard import read
from leadrope.serve.problems import json_response
from leadrope.serve.requests import ChatRequest
from leadrope.serve.workers import Workers, WorkResponse
from leadrope.system.deadline import Deadline


class Completions:
    """There is one model, which answers under any name."""

    def __init__(self, model: Model, workers: Workers) -> None:
        self._model, self._workers = model, workers
        self._card = {
            "id": model.backend.name,
            "object": "model",
            "created": int(time.time()),
            "owned_by": "leadrope",
            "max_model_len": model.backend.window,
        }

    def routes(self) -> list[Route]:
        return [
            Route("/v1/models", lambda _: json_response({"object": "list", "data": [self._card]})),
            Route("/v1/models/{name:path}", lambda _: json_response(self._card)),
            Route("/v1/chat/completions", self._complete, methods=["POST"]),
        ]

    async def _complete(self, request: Request) -> Response:
        asked = await read(request, ChatRequest)
        work = partial(self._chunks if asked.stream else self._whole, asked)
        return WorkResponse(self._workers, work, stream=bool(asked.stream))

    def _whole(self, asked: ChatRequest, deadline: Deadline) -> Generator[Any, None, None]:
        writer, events = self._begin(asked, deadline)
        message, reason = _message(drain(events), asked)
        choice = {"index": 0, "message": message, "finish_reason": reason, "logprobs": None}
        yield self._head("chat.completion") | {"choices": [choice], "usage": _usage(writer.usage)}

    def _chunks(self, asked: ChatRequest, deadline: Deadline) -> Generator[Any, None, None]:
        head = self._head("chat.completion.chunk")

        def chunk(delta: dict[str, Any], reason: str | None = None) -> dict[str, Any]:
            return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

        writer, events = self._begin(asked, deadline)
        # What is sent cannot be taken back, so JSON, which may yet be closed or written again, is sent whole.
        is_live, sent, has_begun = asked.shape().outline is None, "", False
        with closing(events):
            try:
                while True:
                    event = next(events)
                    if isinstance(event, Prompted) and not has_begun:  # Only now is the request known to be good.
                        has_begun = True
                        yield chunk({"role": "assistant", "content": ""})
                    elif isinstance(event, Text) and is_live and (text := event.text if sent else event.text.lstrip()):
                        sent += text
                        yield chunk({"content": text})
            except StopIteration as stop:
                message, reason = _message(stop.value, asked)
        if message["content"] and not sent:
            yield chunk({"content": message["content"]})
        for index, call in enumerate(message.get("tool_calls", ())):
            yield chunk({"tool_calls": [{"index": index, **call}]})
        yield chunk({}, reason)
        if (asked.stream_options or {}).get("include_usage"):
            yield head | {"choices": [], "usage": _usage(writer.usage)}
        yield "[DONE]"

    def _begin(self, asked: ChatRequest, deadline: Deadline) -> tuple[Writer, Generator[Event, None, Turn]]:
        writer = self._model.writer(asked.settings(), deadline)
        return writer, next_turn(
            writer, self._model.policy, asked.conversation(), asked.offered(), asked.shape(), must_call=asked.must_call
        )

    def _head(self, kind: str) -> dict[str, Any]:
        name = f"chatcmpl-{secrets.token_hex(12)}"
        return {"id": name, "object": kind, "created": int(time.time()), "model": self._card["id"]}


def _message(turn: Turn, asked: ChatRequest) -> tuple[dict[str, Any], str]:
    if turn.calls:
        calls = turn.calls[:1] if asked.parallel_tool_calls is False else turn.calls
        return {"role": "assistant", "content": None, "tool_calls": _calls(calls)}, "tool_calls"
    is_whole = turn.message and not turn.message.cut_short
    return {"role": "assistant", "content": turn.message.text if turn.message else ""}, "stop" if is_whole else "length"


def _calls(calls: Sequence[ToolCall]) -> list[dict[str, Any]]:
    functions = ({"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)} for call in calls)
    return [{"id": f"call_{secrets.token_hex(8)}", "type": "function", "function": one} for one in functions]


def _usage(usage: Usage) -> dict[str, Any]:
    read = usage.prompt_tokens + usage.cached_tokens
    return {
        "prompt_tokens": read,
        "completion_tokens": usage.output_tokens,
        "total_tokens": read + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
