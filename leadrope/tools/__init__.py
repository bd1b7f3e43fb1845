"""The built-in tools."""

from leadrope.tools.documents import Documents
from leadrope.tools.web import Web

__all__ = ["Documents", "Web"]
