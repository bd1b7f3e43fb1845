"""The built-in tools, and those of other ecosystems."""

from leadrope.adapters import to_smolagents
from leadrope.sandbox import Python
from leadrope.tools.documents import Documents
from leadrope.tools.gradio import gradio_tool
from leadrope.tools.mcp import MCP
from leadrope.tools.memory import Memory
from leadrope.tools.tables import Tables
from leadrope.tools.web import Web

__all__ = ["MCP", "Documents", "Memory", "Python", "Tables", "Web", "gradio_tool", "to_smolagents"]
