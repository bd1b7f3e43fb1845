"""What an output or a tool's arguments must look like: one schema feeds prompt, grammar and validator."""

from leadrope.shapes.quote import Quote
from leadrope.shapes.shape import PROSE, Invalid, JsonShape, Shape, shape_of

__all__ = ["PROSE", "Invalid", "JsonShape", "Quote", "Shape", "shape_of"]
