"""The engine behind OpenAI's chat API, and a page for research."""

from leadrope.serve.server import application, listen, run

__all__ = ["application", "listen", "run"]
