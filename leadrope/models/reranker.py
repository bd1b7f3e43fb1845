"""A small cross-encoder that scores how well a text answers a question, in a hundred languages."""

from collections.abc import Sequence
from functools import cache

from leadrope.models.encoder import END, START, Encoder

REPOSITORY = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_MAX_QUESTION, MAX_TEXT = 64, 256


@cache
def load() -> "Reranker":
    return Reranker()


class Reranker:
    def __init__(self) -> None:
        self._encoder = Encoder(REPOSITORY)

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """A logit for each text: from about -10, for one on another subject, to about 11."""
        if not texts:
            return []
        asked = [START, *self._encoder.tokens(question, _MAX_QUESTION), END, END]
        pairs = [[*asked, *self._encoder.tokens(text, MAX_TEXT), END] for text in texts]
        return list(map(float, self._encoder.run(pairs)[:, 0]))
