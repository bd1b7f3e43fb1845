"""Turns whatever users call a tool into a `Tool`, and back. Other libraries are imported only when one is met."""

from leadrope.adapters.smolagents import to_smolagents
from leadrope.adapters.toolkits import Toolkit, ToolLike, gather, is_wrapped

__all__ = ["ToolLike", "Toolkit", "gather", "is_wrapped", "to_smolagents"]
