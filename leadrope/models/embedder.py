"""A small model that tells how alike short texts are in meaning, across some fifty languages."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from leadrope.models import hub
from leadrope.models.bert import Array, Bert
from leadrope.models.unigram import Unigram

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_NONSENSE = ("", "zq", "xkr", "tlo", "mgu", "the", "wvy qj")
_LEAST_LENGTH = 0.75
_MAX_TOKENS = 48
_BATCH, _REMEMBERED = 128, 10_000


def fetch() -> Path:
    return hub.folder_with(REPOSITORY, _FILES)


@cache
def load() -> "Embedder":
    return Embedder(fetch())


class Embedder:
    """Threads may share one."""

    def __init__(self, folder: Path) -> None:
        self._bert = Bert(folder)
        self._tokenizer = Unigram(folder / "tokenizer.json")
        self._known = OrderedDict[str, Array]()  # Least recently used first.
        self._lock = threading.Lock()
        # Every word that it does not know points one way, which would make `sku` a synonym of `ceo`.
        self._nonsense: Array = np.linalg.svd(self._unit_means(_NONSENSE), full_matrices=False)[2][0]

    def likeness(self, rows: Sequence[str], columns: Sequence[str]) -> Array:
        """The cosine of each pair: under 0.4 for unrelated words, and over 0.7 for most translations."""
        if not rows or not columns:
            return np.zeros((len(rows), len(columns)), np.float32)
        return self._vectors(rows) @ self._vectors(columns).T

    def _vectors(self, texts: Sequence[str]) -> Array:
        with self._lock:
            new = [text for text in dict.fromkeys(texts) if text not in self._known]
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                means = self._unit_means(batch)
                means -= np.outer(means @ self._nonsense, self._nonsense)
                means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), _LEAST_LENGTH)
                self._known |= {text: mean.copy() for text, mean in zip(batch, means, strict=True)}
            vectors = np.stack([self._known[text] for text in texts])
            for text in texts:
                self._known.move_to_end(text)
            while len(self._known) > _REMEMBERED:
                self._known.popitem(last=False)
            return vectors

    def _unit_means(self, texts: Sequence[str]) -> Array:
        means = self._bert.means(list(map(self._encode, texts)))
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        return means

    def _encode(self, text: str) -> list[int]:
        pieces = self._tokenizer.encode(text[: _MAX_TOKENS * 8])[:_MAX_TOKENS]
        return [self._tokenizer.start, *pieces, self._tokenizer.end]
