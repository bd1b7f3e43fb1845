"""BERT's uncased tokeniser. The `tokenizers` package would tie users to one release line of transformers."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

_HAN = "\u3400-\u4dbf\u4e00-\u9fff"
_WORD = re.compile(rf"[^\W_{_HAN}]+|\S")
_MAX_WORD = 100


class WordPiece:
    def __init__(self, vocabulary: Path) -> None:
        self._ids = {piece: n for n, piece in enumerate(vocabulary.read_text(encoding="utf-8").split("\n"))}
        self.start, self.separator, self.unknown = (self._ids[name] for name in ("[CLS]", "[SEP]", "[UNK]"))

    def encode(self, text: str) -> list[int]:
        letters = (c for c in unicodedata.normalize("NFD", text.lower()) if unicodedata.category(c) not in ("Mn", "Cf"))
        tokens = []
        for word in _WORD.findall("".join(letters)):
            pieces = list(self._pieces(word))
            tokens += [self.unknown] if self.unknown in pieces else pieces
        return tokens

    def _pieces(self, word: str) -> Iterator[int]:
        """The longest piece that fits, again and again."""
        mark = ""
        while word:
            length = next((n for n in range(min(len(word), _MAX_WORD), 0, -1) if mark + word[:n] in self._ids), 0)
            if not length or len(word) > _MAX_WORD:
                yield self.unknown
                return
            yield self._ids[mark + word[:length]]
            word, mark = word[length:], "##"
