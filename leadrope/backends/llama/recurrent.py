"""Sizes the cache of a recurrent or hybrid model. Its layers differ, and llama.cpp's API tells only of the first."""

from pathlib import Path
from typing import Any

import gguf

_KEY_AND_VALUE_BYTES, _STATE_BYTES = 2 * 2, 4


def recurrent_cache_bytes(path: Path) -> tuple[int, int]:
    """For each token, in the layers that attend; and for each sequence, in the others. An estimate."""
    fields = gguf.GGUFReader(path).fields
    architecture = fields["general.architecture"].contents()

    def value(key: str) -> Any:
        return field.contents() if (field := fields.get(f"{architecture}.{key}")) else 0

    def by_layer(key: str) -> list[int]:
        return given if isinstance(given := value(key), list) else [given] * layers

    layers, width = value("block_count"), value("embedding_length")
    heads = by_layer("attention.head_count_kv" if value("attention.head_count_kv") else "attention.head_count")
    every = value("full_attention_interval") or 1
    heads = [count if number % every == 0 else 0 for number, count in enumerate(heads, 1)]
    head_width = value("attention.key_length") or width // max(*by_layer("attention.head_count"), 1)
    state = value("ssm.inner_size") * (value("ssm.state_size") + value("ssm.conv_kernel"))
    state += width * (value("shortconv.l_cache") + value("wkv.head_size"))
    return sum(heads) * head_width * _KEY_AND_VALUE_BYTES, (heads.count(0) or layers) * state * _STATE_BYTES
