"""Questions about tables."""

from leadrope.tools.tables.toolkit import Tables

__all__ = ["Tables"]
