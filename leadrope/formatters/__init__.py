"""Messages to prompts, and each model family's way of writing tools, calls and results. Pure."""

from leadrope.formatters.calls import CallSyntax
from leadrope.formatters.families import FAMILIES, Family, Thinking
from leadrope.formatters.formatter import Formatter
from leadrope.formatters.markup import Markers, Prompt

__all__ = ["FAMILIES", "CallSyntax", "Family", "Formatter", "Markers", "Prompt", "Thinking"]
