"""Asks the two real matchers, on a real vocabulary, whether a grammar accepts a text."""

import time
from pathlib import Path

from leadrope.backends.llama.matchers import GuidanceMatcher
from leadrope.backends.llama.native import GrammarSampler, Weights
from leadrope.backends.llama.vocabulary import Vocabulary
from leadrope.grammars import Grammar


class Judge:
    def __init__(self, model: Path) -> None:
        self.weights = Weights(model, header_only=True)
        self.vocabulary = Vocabulary(self.weights)
        self.mask_seconds: list[float] = []

    def llama_cpp(self, grammar: Grammar, text: str | list[int]) -> bool:
        """From the GBNF text."""
        sampler = GrammarSampler(self.weights, grammar.gbnf)
        for token in self._tokens(text):
            if not sampler.allowed([token])[0]:
                return False
            sampler.accept(token)
        return bool(sampler.allowed([self.weights.eos])[0])

    def llguidance(self, grammar: Grammar, text: str | list[int]) -> bool:
        """As in decoding: each token must be in its mask."""
        matcher = GuidanceMatcher(self.vocabulary, grammar)
        for token in self._tokens(text):
            started = time.perf_counter()
            mask = matcher.mask()
            self.mask_seconds.append(time.perf_counter() - started)
            if not mask[token]:
                return False
            matcher.accept(token)
        return bool(matcher.mask()[self.weights.eos])

    def _tokens(self, text: str | list[int]) -> list[int]:
        return self.vocabulary.encode_text(text) if isinstance(text, str) else text

    def can_spell(self, text: str) -> bool:
        """SmolLM2's vocabulary lacks a few bytes."""
        return b"".join(self.vocabulary.pieces[token] for token in self._tokens(text)) == text.encode()
