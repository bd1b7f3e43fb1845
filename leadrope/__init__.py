"""leadrope makes small local GGUF models dependable agents."""

from leadrope import grammars
from leadrope.engine import events
from leadrope.engine.agent import Agent
from leadrope.engine.model import Model
from leadrope.engine.run import Claim, Run
from leadrope.engine.writer import Completion
from leadrope.errors import LeadropeError
from leadrope.loading import load
from leadrope.messages import Context, Message, Passage, Step, ToolCall, Usage
from leadrope.shapes import Quote
from leadrope.tool import Tool

__all__ = [
    "Agent",
    "Claim",
    "Completion",
    "Context",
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
