"""XLM-RoBERTa's tokeniser, which cuts each word into its likeliest pieces."""

import unicodedata
from pathlib import Path

from leadrope.models import tokenizer

_MAX_PIECE = 16
_UNKNOWN_PENALTY = -30.0


class Unigram:
    def __init__(self, file: Path) -> None:
        pieces = tokenizer.read_json(file)["model"]["vocab"]
        self._ids = {piece: number for number, (piece, _) in enumerate(pieces)}
        self._logprobs = [logprob for _, logprob in pieces]
        self.start, self.end, self.unknown = (self._ids.pop(name) for name in ("<s>", "</s>", "<unk>"))

    def encode(self, text: str) -> list[int]:
        return [piece for word in unicodedata.normalize("NFKC", text).split() for piece in self._pieces("▁" + word)]

    def _pieces(self, word: str) -> list[int]:
        best: list[tuple[float, list[int]]] = [(0, [])]  # For each prefix of the word.
        for end in range(1, len(word) + 1):
            ways = [(best[-1][0] + _UNKNOWN_PENALTY, end - 1, self.unknown)]
            for start in range(max(end - _MAX_PIECE, 0), end):
                if (piece := self._ids.get(word[start:end])) is not None:
                    ways.append((best[start][0] + self._logprobs[piece], start, piece))
            logprob, start, piece = max(ways)
            best.append((logprob, [*best[start][1], piece]))
        return best[-1][1]
