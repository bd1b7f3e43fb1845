"""Finds the tools in a list of things."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, runtime_checkable

from leadrope.adapters.langchain import from_langchain
from leadrope.adapters.smolagents import from_smolagents
from leadrope.errors import DefinitionError
from leadrope.messages import WRITE_MESSAGE
from leadrope.tool import Tool


@runtime_checkable
class Toolkit(Protocol):
    """Several tools that share state, such as `Web`."""

    def tools(self) -> Iterable[Tool]: ...


ToolLike = object
"""A `Tool`, toolkit, callable, OpenAI-style definition, object with methods, or another library's tool."""

# Objects of these are values that were passed by mistake, whatever methods they have.
_NO_TOOLKITS = ("builtins", "pathlib", "leadrope")


def gather(things: Any) -> tuple[Tool, ...]:
    tools: dict[str, Tool] = {}
    is_one = isinstance(things, Mapping) or not isinstance(things, Iterable) or _inherits(things, "BaseModel")
    for thing in [things] if is_one else things:
        for tool in _tools_of(thing):
            if tool.name in tools or tool.name == WRITE_MESSAGE:
                raise DefinitionError(
                    f"The tool name `{tool.name}` is taken. Give it another: `Tool(function, name=...)`."
                )
            tools[tool.name] = tool
    return tuple(tools.values())


def is_wrapped(thing: object) -> bool:
    """Whether it was made to be a tool or toolkit, unlike a function or an object that merely could be one."""
    is_ours = isinstance(thing, Tool) or inspect.isfunction(getattr(type(thing), "tools", None))
    return is_ours or _foreign_tools(thing) is not None


def _foreign_tools(thing: Any) -> Iterable[Tool] | None:
    """None if it is no tool or toolkit of LangChain or smolagents."""
    if _inherits(thing, "BaseTool", "langchain_core"):
        return map(from_langchain, [thing])
    if _inherits(thing, "BaseToolkit", "langchain_core"):
        return map(from_langchain, thing.get_tools())
    if _inherits(thing, "Tool", "smolagents"):
        return map(from_smolagents, [thing])
    if _inherits(thing, "ToolCollection", "smolagents"):
        return map(from_smolagents, thing.tools)
    return None


def _tools_of(thing: Any) -> Iterable[Tool]:
    if isinstance(thing, Tool):
        return [thing]
    if (foreign := _foreign_tools(thing)) is not None:
        return foreign
    if _inherits(thing, "Agent", "leadrope"):
        raise DefinitionError("An agent needs a name to be a tool. Pass `agent.as_tool(name, description)`.")
    if isinstance(thing, type) and issubclass(thing, Toolkit):
        raise DefinitionError(f"`{thing.__name__}` is a class of tools. Pass an instance: `{thing.__name__}(...)`.")
    if isinstance(thing, Toolkit) and callable(thing.tools):
        return thing.tools()
    if isinstance(thing, Mapping):
        return [Tool.from_schema(thing)]
    if tools := [Tool(thing)] if callable(thing) else _methods(thing):
        return tools
    raise DefinitionError(f"{thing!r:.60} is not a tool. Pass a function, a `Tool` or an OpenAI-style definition.")


def _methods(thing: object) -> list[Tool]:
    """The public methods that its own class defines. Inherited ones, such as pydantic's, are no tools."""
    kind = type(thing)
    members = {} if kind.__module__.partition(".")[0] in _NO_TOOLKITS else vars(kind)
    return [Tool(getattr(thing, n)) for n, member in members.items() if n[0] != "_" and inspect.isfunction(member)]


def _inherits(thing: object, name: str, package: str = "") -> bool:
    return any(base.__name__ == name and base.__module__.startswith(package) for base in type(thing).__mro__)
