"""Prompts to tokens, with special tokens only where the prompt has them."""

import re
from functools import cached_property
from itertools import groupby, pairwise
from types import SimpleNamespace

import numpy as np
from llguidance import LLTokenizer, TokenizerWrapper
from numpy.typing import NDArray

from leadrope.backends.llama.native import Token, Weights
from leadrope.formatters import Markers, Prompt

_LOOKS_LIKE_MARKUP = re.compile(rb"<.+>|\[.+\]")


class Vocabulary:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._tokens = tokens = weights.tokens()
        self.pieces = [token.piece for token in tokens]
        self.lengths = np.array([len(piece) for piece in self.pieces])
        self.end_tokens = frozenset(index for index, token in enumerate(tokens) if token.ends_output)
        special = [index for index, token in enumerate(tokens) if _is_special(token)]

        self.is_text = np.array([bool(piece) for piece in self.pieces])
        self.is_text[special] = False
        spelt = {index: self.pieces[index].decode(errors="replace") for index in special if self.pieces[index]}
        ids = {text: index for index, text in spelt.items()}
        self.markers = Markers(ids, spelt.get(weights.bos, ""), spelt.get(weights.eos, ""))

        # llama.cpp matches added tokens in any text, so text is cut after their first character.
        added = [re.escape(text) for index, text in spelt.items() if tokens[index].is_added]
        self._added = re.compile(f"(?={'|'.join(added)})" if added else "(?!)")
        self.for_llguidance = self._llguidance_tokenizer(special)

    def encode(self, prompt: Prompt) -> list[int]:
        """The tokens that llama.cpp would give the prompt's text, if content held no marker."""
        tokens: list[int] = []
        for is_text, run in groupby(prompt, lambda part: isinstance(part, str)):
            if not is_text:
                tokens += [part.id for part in run if not isinstance(part, str)]
                continue
            text = "".join(part for part in run if isinstance(part, str))
            if tokens and self._tokens[tokens[-1]].strips_following_space:
                text = text.lstrip(" \t\n\r\v\f")
            tokens += self.encode_text(" " + text if text and self._weights.adds_space else text)
        bos = self._weights.bos
        return [bos, *tokens] if self._weights.adds_bos and bos >= 0 and tokens[:1] != [bos] else tokens

    def encode_text(self, text: str) -> list[int]:
        """Exactly this text, in ordinary tokens."""
        cuts = [0, *(found.start() + 1 for found in self._added.finditer(text)), len(text)]
        parts = (text[start:end].encode(errors="replace") for start, end in pairwise(cuts))
        return [token for part in parts for token in self._weights.tokenize(part)]

    def expects_space(self, prompt: list[int]) -> bool:
        """Whether the tokenizer would put a space before a text that followed this prompt."""
        return self._weights.adds_space and not self.pieces[prompt[-1]][-1:].isspace()

    def unspaced(self, token: int) -> list[int]:
        """The tokens of the same text without its space."""
        return self.encode_text(self.pieces[token][1:].decode(errors="ignore")) if self.is_spaced[token] else [token]

    @cached_property
    def is_spaced(self) -> NDArray[np.bool_]:
        return np.array(
            [is_text and piece[:1] == b" " for piece, is_text in zip(self.pieces, self.is_text, strict=True)]
        )

    @cached_property
    def unspaced_starts(self) -> NDArray[np.int64]:
        """The first of each token's `unspaced` ones, or -1 for the space alone."""
        return np.array([next(iter(self.unspaced(token)), -1) for token in range(len(self.pieces))])

    def _llguidance_tokenizer(self, special: list[int]) -> LLTokenizer:
        class Tokenizer(SimpleNamespace):
            def __call__(_, text: bytes) -> list[int]:
                return self.encode_text(text.decode())

        ends = sorted(self.end_tokens)
        source = Tokenizer(tokens=self.pieces, special_token_ids=special, eos_token_id=ends[0], bos_token_id=None)
        return LLTokenizer(TokenizerWrapper(source), eos_token=ends, slices=LLTokenizer.json_slices())


def _is_special(token: Token) -> bool:
    # Other added tokens are ordinary text, such as runs of newlines.
    return token.is_control or token.ends_output or (token.is_added and bool(_LOOKS_LIKE_MARKUP.fullmatch(token.piece)))
