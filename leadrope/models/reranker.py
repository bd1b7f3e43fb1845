"""A small cross-encoder that scores how well a text answers a question: BERT's forward pass, in NumPy."""

import logging
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leadrope.errors import DownloadError
from leadrope.models import hub, safetensors, tokenizer
from leadrope.models.wordpiece import WordPiece

log = logging.getLogger("leadrope")

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_FILES = ("config.json", "vocab.txt", "model.safetensors")
_MAX_QUESTION, _MAX_TEXT = 64, 128

Array = NDArray[np.float32]


def fetch() -> Path:
    return hub.folder_with(REPOSITORY, _FILES)


@cache
def available() -> "Reranker | None":
    try:
        return Reranker(fetch())
    except DownloadError as error:
        log.warning("Searching by keyword alone, since the reranker is not on disk. %s", error)
        return None


class Reranker:
    def __init__(self, folder: Path) -> None:
        config = tokenizer.read_json(folder / "config.json")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._weights = safetensors.mapped(folder / "model.safetensors")
        self._tokenizer = WordPiece(folder / "vocab.txt")

    @staticmethod
    def can_read(question: str) -> bool:
        """It was trained on English. It is of some use in other Latin scripts, and misleads in the rest."""
        letters = list(filter(str.isalpha, question))
        return 2 * sum(letter < "\u0250" for letter in letters) > len(letters)

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text: from about -11, for one on another subject, to about 11."""
        if not texts:
            return []
        asked = [self._tokenizer.start, *self._encode(question, _MAX_QUESTION)]
        pairs = [asked + self._encode(text, _MAX_TEXT) for text in texts]
        # The pairs lie end to end, so no time goes on padding.
        spans = [slice(*ends) for ends in pairwise(accumulate(map(len, pairs), initial=0))]
        positions = np.concatenate([np.arange(len(pair)) for pair in pairs])
        rows = {"word": np.concatenate(pairs), "position": positions, "token_type": positions >= len(asked)}
        embedded = (self._weights[f"bert.embeddings.{kind}_embeddings.weight"].take(i, 0) for kind, i in rows.items())
        states = self._normal(np.add.reduce(list(embedded)), "bert.embeddings.LayerNorm")
        for layer in range(self._layers):
            states = self._layer(states, spans, f"bert.encoder.layer.{layer}", firsts_only=layer == self._layers - 1)
        return list(map(float, self._linear(np.tanh(self._linear(states, "bert.pooler.dense")), "classifier")[:, 0]))

    def _encode(self, text: str, limit: int) -> list[int]:
        return [*self._tokenizer.encode(text[: limit * 8])[:limit], self._tokenizer.separator]

    def _layer(self, states: Array, spans: list[slice], name: str, *, firsts_only: bool) -> Array:
        """Only each pair's first token is classified, so the last layer computes no other."""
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
