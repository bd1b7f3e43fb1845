"""From what a user calls a model to a GGUF file on disk."""

from leadrope.models.resolve import on_disk, resolve

__all__ = ["on_disk", "resolve"]
