"""Which tokens may come next: by llguidance, by llama.cpp's own matcher, or with no grammar at all."""

import numpy as np
from llguidance import LLMatcher, LLParserLimits
from numpy.typing import NDArray

from leadrope.engine.llama.native import GrammarSampler, Weights
from leadrope.engine.llama.vocabulary import Vocabulary
from leadrope.errors import DefinitionError
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import Special, reachable

Mask = NDArray[np.bool_]

# Above llguidance's defaults, so that any grammar within our own limits runs.
LIMITS = LLParserLimits(
    max_items_in_row=50_000,
    step_max_items=2_000_000,
    initial_lexer_fuel=50_000_000,
    step_lexer_fuel=20_000_000,
    max_lexer_states=1_000_000,
    verbose_errors=False,
)


class Matcher:
    """Allows any text, and the end."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._usable = vocabulary.is_text.copy()
        self._usable[list(vocabulary.end_tokens)] = True

    def mask(self) -> Mask:
        return self._usable

    def accept(self, token: int) -> None:
        pass

    def forced(self) -> list[int]:
        """Accept and give the tokens that the grammar now dictates."""
        return []

    @property
    def complete(self) -> bool:
        """Whether only the end can follow."""
        return False


class GuidanceMatcher(Matcher):
    def __init__(self, vocabulary: Vocabulary, grammar: Grammar) -> None:
        self._size = len(vocabulary.pieces)
        self._matcher = LLMatcher(vocabulary.for_llguidance, grammar.lark, log_level=0, limits=LIMITS)
        self._check()

    def mask(self) -> Mask:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return np.unpackbits(bits, count=self._size, bitorder="little").view(np.bool_)

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def forced(self) -> list[int]:
        forced: list[int] = []
        while not self.complete and (tokens := self._matcher.compute_ff_tokens()):
            self._matcher.consume_tokens(tokens)
            forced += tokens
        self._check()
        return forced

    @property
    def complete(self) -> bool:
        return self._matcher.is_stopped()

    def _check(self) -> None:
        if self._matcher.is_error():  # llguidance never raises.
            reason = self._matcher.get_error().partition("\n")[0]
            raise DefinitionError(f"llguidance cannot run the grammar: {reason}. Simplify the schema or pattern.")


class NativeMatcher(Matcher):
    def __init__(self, vocabulary: Vocabulary, weights: Weights, grammar: Grammar) -> None:
        super().__init__(vocabulary)
        # llama.cpp would let any special token stand for its spelling.
        self._usable[[node.id for node in reachable(grammar.root) if isinstance(node, Special)]] = True
        self._candidates = np.flatnonzero(self._usable)
        self._sampler = GrammarSampler(weights, grammar.gbnf)

    def mask(self) -> Mask:
        mask = np.zeros_like(self._usable)
        mask[self._candidates] = self._sampler.allowed(self._candidates)
        return mask

    def accept(self, token: int) -> None:
        self._sampler.accept(token)
