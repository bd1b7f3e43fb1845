"""The engine behind OpenAI's chat API, and a page for research."""

from leadrope.serve.server import application, listen, run, url_of

__all__ = ["application", "listen", "run", "url_of"]
