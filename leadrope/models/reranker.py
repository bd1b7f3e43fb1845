"""A small cross-encoder that scores how well a text answers a question."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from leadrope.errors import DownloadError
from leadrope.models import hub
from leadrope.models.bert import Bert
from leadrope.models.wordpiece import WordPiece

log = logging.getLogger("leadrope")

REPOSITORY = "cross-encoder/ms-marco-MiniLM-L6-v2"
_FILES = ("config.json", "vocab.txt", "model.safetensors")
_MAX_QUESTION, _MAX_TEXT = 64, 128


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
        self._bert = Bert(folder)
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
        return list(map(float, self._bert.classify(pairs, len(asked))[:, 0]))

    def _encode(self, text: str, limit: int) -> list[int]:
        return [*self._tokenizer.encode(text[: limit * 8])[:limit], self._tokenizer.separator]
