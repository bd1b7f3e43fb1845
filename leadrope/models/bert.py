"""BERT's forward pass, in NumPy."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leadrope.models import safetensors, tokenizer

Array = NDArray[np.float32]


class Bert:
    def __init__(self, folder: Path) -> None:
        config = tokenizer.read_json(folder / "config.json")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        tensors = safetensors.mapped(folder / "model.safetensors")
        self._weights = {name.removeprefix("bert."): tensor for name, tensor in tensors.items()}

    def means(self, texts: Sequence[list[int]]) -> Array:
        """The mean of each text's states."""
        states, spans = self._embed(texts, max(map(len, texts)))
        for layer in range(self._layers):
            states = self._layer(states, spans, layer)
        return np.stack([states[span].mean(0) for span in spans])

    def classify(self, pairs: Sequence[list[int]], second_from: int) -> Array:
        """The classifier's logits for pairs of texts, whose first text has `second_from` tokens."""
        states, spans = self._embed(pairs, second_from)
        for layer in range(self._layers):
            states = self._layer(states, spans, layer, firsts_only=layer == self._layers - 1)
        return self._linear(np.tanh(self._linear(states, "pooler.dense")), "classifier")

    def _embed(self, texts: Sequence[list[int]], second_from: int) -> tuple[Array, list[slice]]:
        """The texts lie end to end, so no time goes on padding."""
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, texts), initial=0))]
        positions = np.concatenate([np.arange(len(text)) for text in texts])
        rows = {"word": np.concatenate(texts), "position": positions, "token_type": positions >= second_from}
        embedded = (self._weights[f"embeddings.{kind}_embeddings.weight"].take(i, 0) for kind, i in rows.items())
        return self._normal(np.add.reduce(list(embedded)), "embeddings.LayerNorm"), spans

    def _layer(self, states: Array, spans: list[slice], layer: int, *, firsts_only: bool = False) -> Array:
        """Only a pair's first token is classified, so for that the last layer computes no other."""
        name = f"encoder.layer.{layer}"
        wanted = states[[span.start for span in spans]] if firsts_only else states
        queries, keys, values = (
            self._linear(x, f"{name}.attention.self.{part}").reshape(len(x), self._heads, -1).swapaxes(0, 1)
            for x, part in ((wanted, "query"), (states, "key"), (states, "value"))
        )
        queries *= keys.shape[-1] ** -0.5
        attended = np.empty_like(queries)
        for number, span in enumerate(spans):
            own = slice(number, number + 1) if firsts_only else span
            odds = queries[:, own] @ keys[:, span].swapaxes(1, 2)
            odds = np.exp(odds - odds.max(-1, keepdims=True))
            attended[:, own] = odds @ values[:, span] / odds.sum(-1, keepdims=True)
        mixed = self._linear(attended.swapaxes(0, 1).reshape(wanted.shape), f"{name}.attention.output.dense")
        states = self._normal(wanted + mixed, f"{name}.attention.output.LayerNorm")
        wide = _gelu(self._linear(states, f"{name}.intermediate.dense"))
        return self._normal(states + self._linear(wide, f"{name}.output.dense"), f"{name}.output.LayerNorm")

    def _linear(self, states: Array, name: str) -> Array:
        result: Array = states @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normal(self, states: Array, name: str) -> Array:
        states -= states.mean(-1, keepdims=True)
        states /= np.sqrt(np.einsum("ij,ij->i", states, states) / states.shape[1] + 1e-12)[:, None]
        states *= self._weights[f"{name}.weight"]
        states += self._weights[f"{name}.bias"]
        return states


def _gelu(states: Array) -> Array:
    """The usual approximation, since NumPy has no erf. In place and by blocks, which stay in the processor's cache."""
    for start in range(0, len(states), 32):
        block = states[start : start + 32]
        block /= 1 + np.exp(np.minimum(block * (-1.5957691 - 0.0713548 * block * block), 80))
    return states
