"""Finds out which kind of server an address is."""

from typing import Any

from leadrope.backends.backend import Backend
from leadrope.backends.remote.http import RETRY_STATUSES, Server, ServerRefused
from leadrope.backends.remote.llama_server import LlamaServerBackend
from leadrope.backends.remote.openai import OpenAIBackend

_PROPERTIES = ("chat_template", "model_path", "total_slots", "default_generation_settings")


def connect(address: str, window: int | None, parallel: int | None) -> Backend:
    """Only llama-server has `/props`. With a model's name after `#`, any server is spoken to in OpenAI's API."""
    server = Server(address)
    try:
        if not server.model and (properties := _properties(server)):
            return LlamaServerBackend(server, properties, window, parallel)
        return OpenAIBackend(server, window, parallel)
    except BaseException:
        server.close()
        raise


def _properties(server: Server) -> dict[str, Any] | None:
    try:
        found = server.json(f"{server.root}/props")
    except ServerRefused as refusal:
        # It may be llama-server, still loading or wanting its key. To go on would give up grammars without a word.
        if refusal.status in (401, *RETRY_STATUSES):
            raise
        return None
    return found if isinstance(found, dict) and all(map(found.get, _PROPERTIES)) else None
