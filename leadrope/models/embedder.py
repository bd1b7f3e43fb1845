"""A small model that tells how alike texts are in meaning, across some fifty languages."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from leadrope.models.encoder import END, START, Array, Encoder

REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
"""The index stores its vectors, so another model needs a migration."""
WIDTH = 384
_NONSENSE = ("", "zq", "xkr", "tlo", "mgu", "the", "wvy qj")
_LEAST_LENGTH = 0.75
_MAX_TOKENS, _REMEMBERED = 128, 10_000


@cache
def load() -> "Embedder":
    return Embedder()


class Embedder:
    """Threads may share one."""

    def __init__(self) -> None:
        self._encoder = Encoder(REPOSITORY)
        # Every word that it does not know points one way, which would make `sku` a synonym of `ceo`.
        self._nonsense: Array = np.linalg.svd(self.vectors(_NONSENSE), full_matrices=False)[2][0]
        self._of_label = lru_cache(_REMEMBERED)(self._without_nonsense)

    def vectors(self, texts: Sequence[str]) -> Array:
        """Each of length 1."""
        means = self._encoder.run([[START, *self._encoder.tokens(text, _MAX_TOKENS), END] for text in texts])
        means /= np.linalg.norm(means, axis=1, keepdims=True)
        return means

    def likeness(self, rows: Sequence[str], columns: Sequence[str]) -> Array:
        """The cosine of each pair of labels: under 0.4 for unrelated words, and over 0.7 for most translations."""
        left, right = (np.reshape(list(map(self._of_label, texts)), (-1, WIDTH)) for texts in (rows, columns))
        cosines: Array = left @ right.T
        return cosines

    def _without_nonsense(self, label: str) -> Array:
        vector: Array = self.vectors([label])[0]
        vector -= vector @ self._nonsense * self._nonsense
        vector /= max(float(np.linalg.norm(vector)), _LEAST_LENGTH)
        return vector
