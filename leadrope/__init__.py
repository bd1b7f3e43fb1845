"""leadrope makes small local GGUF models dependable agents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from leadrope.errors import LeadropeError

if TYPE_CHECKING:
    from leadrope import events, grammars
    from leadrope.engine.agent import Agent
    from leadrope.engine.chat import Chat
    from leadrope.engine.model import Model
    from leadrope.engine.run import Claim, Run
    from leadrope.engine.writer import Completion
    from leadrope.loading import load
    from leadrope.messages import Context, File, Message, Passage, Step, ToolCall, Usage
    from leadrope.shapes import Quote
    from leadrope.tool import Tool

__all__ = [
    "Agent",
    "Chat",
    "Claim",
    "Completion",
    "Context",
    "File",
    "LeadropeError",
    "Message",
    "Model",
    "Passage",
    "Quote",
    "Run",
    "Step",
    "Tool",
    "ToolCall",
    "Usage",
    "events",
    "grammars",
    "load",
]

# Each is imported when it is first used, so that `leadrope --help` does not wait for llama.cpp.
_HOMES = {
    "Agent": "engine.agent",
    "Chat": "engine.chat",
    "Model": "engine.model",
    "Completion": "engine.writer",
    "load": "loading",
    "Quote": "shapes",
    "Tool": "tool",
    **dict.fromkeys(("Claim", "Run"), "engine.run"),
    **dict.fromkeys(("Context", "File", "Message", "Passage", "Step", "ToolCall", "Usage"), "messages"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("events", "grammars"):
            return import_module(f"leadrope.{name}")
        if name in _HOMES:
            return getattr(import_module(f"leadrope.{_HOMES[name]}"), name)
        raise AttributeError(f"module 'leadrope' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
