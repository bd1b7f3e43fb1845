"""Which tokens may come next: by llguidance, by llama.cpp's own matcher, or with no grammar at all."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

import numpy as np
from llguidance import LLMatcher, LLParserLimits
from numpy.typing import NDArray

from leadrope.backends.llama.native import GrammarSampler, Weights
from leadrope.backends.llama.vocabulary import Vocabulary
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


# Left to itself, llguidance also dictates how forced text is cut into tokens. See `GuidanceMatcher.forced`.
_ANY_TOKENISATION = '%llguidance {"no_forcing": true}\n'
_SPECIAL = re.compile(rb"\xff\[(\d+)\]")
_WHOLE_CHARACTERS = re.compile("[^\udc80-\udcff]*")
# What tokenisers take as a unit, and merge within: letters, digits, punctuation or blanks, after at most a space.
_UNIT = re.compile(r" ?[^\W\d_]+| ?\d+| ?(?:[^\w\s]|_)+\n*|\s+")


class TokenMatcher:
    """Allows any text, and the end."""

    held: Sequence[int] = ()
    """The usual spelling of the dictated text that `forced` last left to the model."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._usable = vocabulary.is_text.copy()
        self._usable[list(vocabulary.end_tokens)] = True

    def mask(self) -> Mask:
        return self._usable

    def accept(self, token: int) -> None:
        pass

    def take(self, token: int) -> bytes | None:
        """Accept a token of the mask, and give its part of the output. None if it is refused, and is now masked."""
        self.accept(token)
        return self._vocabulary.pieces[token]

    def forced(self) -> list[int]:
        """Accept and give the tokens that the grammar now dictates."""
        return []

    def allowed(self, tokens: list[int]) -> list[int]:
        """As many of these as could come next, one after another."""
        return tokens

    @property
    def complete(self) -> bool:
        """Whether only the end can follow."""
        return False


class GuidanceMatcher(TokenMatcher):
    def __init__(self, vocabulary: Vocabulary, grammar: Grammar) -> None:
        self._vocabulary = vocabulary
        self._matcher = LLMatcher(
            vocabulary.for_llguidance, _ANY_TOKENISATION + grammar.lark, log_level=0, limits=LIMITS
        )
        self._check()

    def mask(self) -> Mask:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return np.unpackbits(bits, count=len(self._vocabulary.pieces), bitorder="little").view(np.bool_)

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def forced(self) -> list[int]:
        """The last unit of forced text is left to the model, since its tokens depend on what follows.

        One tokenizer has `"}}` as `"` `}}` before `]`, but as `"}` `},` before another call. Forcing the `"` would
        decide for it that there is no other call.
        """
        self.held = ()
        if self.complete or not (forced := self._matcher.compute_ff_bytes()):
            return []
        tokens, text = self._spell(forced)
        self._matcher.consume_tokens(tokens)
        self._check()
        if self.complete or not text:
            return tokens

        unit = len(_UNIT.findall(text)[-1].encode())
        lengths = self._vocabulary.lengths
        held = next(count for count in range(1, len(tokens) + 1) if lengths[tokens[-count:]].sum() >= unit)
        self._matcher.rollback(held)
        if unit == 1 and lengths[self.mask()].max() == 1:  # Such as the dash in a date, which has no other form.
            self.accept(tokens[-1])
            return tokens
        self.held = tokens[-held:]
        return tokens[:-held]

    def allowed(self, tokens: list[int]) -> list[int]:
        return tokens[: self._matcher.validate_tokens(tokens)] if tokens else []

    @property
    def complete(self) -> bool:
        return self._matcher.is_stopped()

    def _spell(self, forced: bytes) -> tuple[list[int], str]:
        """The tokens of forced bytes, as far as those are whole characters, and the text after the last special one."""
        tokens: list[int] = []
        parts = _SPECIAL.split(forced)
        for part, special in zip_longest(parts[::2], parts[1::2]):
            text = _WHOLE_CHARACTERS.findall(part.decode(errors="surrogateescape"))[0]
            tokens += self._vocabulary.encode_text(text)
            if special is None or text.encode() != part:
                break
            tokens.append(int(special))
        return tokens, text

    def _check(self) -> None:
        if self._matcher.is_error():  # llguidance never raises.
            reason = self._matcher.get_error().partition("\n")[0]
            raise DefinitionError(f"llguidance cannot run the grammar: {reason}. Simplify the schema or pattern.")


class NativeMatcher(TokenMatcher):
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


class AfterSpace(TokenMatcher):
    """For a vocabulary that puts a space before a text. A model then begins `▁Yes`, though the grammar says `Yes`.

    The first token is matched without that space. Which tokens fit so is known for sure only by trying each, so
    `mask` admits those that begin well, and `take` may yet refuse the one that is chosen.
    """

    def __init__(self, vocabulary: Vocabulary, new: Callable[[], TokenMatcher]) -> None:
        super().__init__(vocabulary)
        self._new, self._inner = new, new()
        self.has_begun = False
        first, starts = self._inner.mask(), vocabulary.unspaced_starts
        self._first = np.where(vocabulary.is_spaced, first[starts] | (starts < 0), first)
        self.is_needed = bool((first & ~vocabulary.is_spaced).any())
        """False if the grammar itself begins with a space."""

    def take(self, token: int) -> bytes | None:
        if self.has_begun:
            return self._inner.take(token)
        matcher = self._new()
        for part in self._vocabulary.unspaced(token):
            if not matcher.mask()[part]:
                self._first[token] = False
                return None
            matcher.accept(part)
        self._inner, self.has_begun = matcher, True
        return self._vocabulary.pieces[token].removeprefix(b" ")

    def mask(self) -> Mask:
        return self._inner.mask() if self.has_begun else self._first

    def forced(self) -> list[int]:
        tokens = self._inner.forced() if self.has_begun else []
        self.held = self._inner.held
        return tokens

    def allowed(self, tokens: list[int]) -> list[int]:
        return self._inner.allowed(tokens) if self.has_begun else []

    @property
    def complete(self) -> bool:
        return self._inner.complete
