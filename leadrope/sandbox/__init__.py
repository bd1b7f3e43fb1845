"""Python for a model: an interpreter that has no files, network or environment."""

from leadrope.sandbox.python import Python

__all__ = ["Python"]
