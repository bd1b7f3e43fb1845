"""OpenAI's request for a chat completion, and what it means here. What cannot be honoured is refused."""

import json
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from leadrope.engine.settings import Options, Settings
from leadrope.errors import UsageError
from leadrope.messages import Message, ToolCall
from leadrope.serve.smolagents_history import restore_calls
from leadrope.shapes import PROSE, Shape, shape_of
from leadrope.tool import Tool

MAX_TOOLS, MAX_MESSAGES = 128, 2000
_ANY_OBJECT = {"type": "object", "additionalProperties": True}
_UNSUPPORTED = ("logprobs", "top_logprobs", "logit_bias", "functions", "function_call", "audio", "web_search_options")


def _text(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
        raise ValueError("only text is supported")
    return "\n".join(part["text"] for part in content)


class _Function(BaseModel):
    name: str
    arguments: Annotated[
        dict[str, Any], BeforeValidator(lambda v: json.loads(v or "{}") if isinstance(v, str) else v)
    ] = {}


class _Call(BaseModel):
    id: str = ""
    function: _Function


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[str, BeforeValidator(_text)] = ""
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: dict[str, Any] | None = None


class ChatRequest(BaseModel, extra="allow"):
    messages: list[_Message] = Field(min_length=1, max_length=MAX_MESSAGES)
    tools: list[dict[str, Any]] | None = Field(None, max_length=MAX_TOOLS)
    tool_choice: Literal["none", "auto", "required"] | _Call | None = None
    parallel_tool_calls: bool | None = None
    response_format: _Format | None = None
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None
    n: Literal[1] | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    stop: str | Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=16)] | None = None

    @model_validator(mode="after")
    def _is_supported(self) -> Self:
        if name := next((name for name in _UNSUPPORTED if (self.model_extra or {}).get(name)), None):
            raise ValueError(f"`{name}` is not supported.")
        return self

    @property
    def must_call(self) -> bool:
        return self.tool_choice not in (None, "none", "auto")

    def settings(self) -> Settings:
        shared = Options.__annotations__.keys() - {"retries", "max_seconds"}
        options: Any = {name: value for name, value in (self.model_extra or {}).items() if name in shared}
        limit = self.max_tokens if self.max_completion_tokens is None else self.max_completion_tokens
        return Settings.of(options | {"stop": self.stop, "max_tokens": limit})

    def offered(self) -> list[Tool]:
        tools = [] if self.tool_choice == "none" else [_tool(json.dumps(tool)) for tool in self.tools or ()]
        if isinstance(self.tool_choice, _Call):
            tools = [tool for tool in tools if tool.name == self.tool_choice.function.name]
        if self.must_call and not tools:
            raise UsageError("`tool_choice` asks for a tool that is not among `tools`.")
        if len({tool.name for tool in tools}) < len(tools):
            raise UsageError("Two of the `tools` have the same name.")
        return tools

    def shape(self) -> Shape:
        if (form := self.response_format) is None or form.type == "text":
            return PROSE
        schema = (form.json_schema or {}).get("schema", _ANY_OBJECT if form.type == "json_object" else None)
        if not isinstance(schema, dict):
            raise UsageError("`response_format.json_schema.schema` must be a JSON Schema.")
        return _shape(json.dumps(schema))

    def conversation(self) -> list[Message]:
        """With each call's result straight after the calls, in their order."""
        messages: list[Message] = []
        for position, given in enumerate(self.messages):
            calls = given.tool_calls or [] if given.role == "assistant" else []
            results = [one for one in self.messages[position + 1 : position + 1 + len(calls)] if one.role == "tool"]
            if given.role != "tool":
                made = tuple(ToolCall(call.function.name, call.function.arguments) for call in calls)
                messages.append(Message("system" if given.role == "developer" else given.role, given.content, made))
            for call in calls:  # Some clients give all their calls one id, so each result is taken once.
                if (result := next((one for one in results if one.tool_call_id == call.id), None)) is None:
                    raise UsageError(f"`messages.{position}`: no `tool` message follows for the call `{call.id}`.")
                results.remove(result)
                messages.append(Message("tool", result.content))
        if len(messages) != len(self.messages):
            raise UsageError("A `tool` message must follow an assistant's message with a call for it.")
        return restore_calls(messages) if self.tools else messages


@lru_cache(maxsize=MAX_TOOLS)
def _tool(definition: str) -> Tool:
    return Tool.from_schema(json.loads(definition))


@lru_cache(maxsize=16)
def _shape(schema: str) -> Shape:
    return shape_of(json.loads(schema))
