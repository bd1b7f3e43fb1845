"""Turns whatever users call a tool into a `Tool`, and back. Other libraries are imported only when one is met."""

from leadrope.adapters.smolagents import to_smolagents
from leadrope.adapters.toolkits import ToolLike, gather

__all__ = ["ToolLike", "gather", "to_smolagents"]
