"""Finds out which kind of server an address is."""

from contextlib import suppress

from leadrope.engine.backend import Backend
from leadrope.engine.remote.chatting import OpenAIBackend
from leadrope.engine.remote.http import Refused, Server
from leadrope.engine.remote.llama_server import LlamaServerBackend


def connect(address: str, window: int | None, parallel: int | None) -> Backend:
    """Only llama-server has `/props`. With a model's name after `#`, any server is spoken to in OpenAI's API."""
    server = Server(address)
    try:
        with suppress(Refused):
            properties = None if server.model else server.json(f"{server.root}/props")
            if isinstance(properties, dict) and properties.get("chat_template"):
                return LlamaServerBackend(server, properties, window, parallel)
        return OpenAIBackend(server, window, parallel)
    except BaseException:
        server.close()
        raise
