"""Guesses at the next tokens, from text that came before. One pass checks them all."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

MAX_DRAFT = 12

_MAX_MATCH, _MAX_PLACES = 6, 32
_MEMORY = 0.98


class Guess(NamedTuple):
    tokens: list[int]
    match: int
    """How many of the latest tokens also stood before these."""


class Lookup:
    """Finds where a sequence's latest tokens stood before, and what followed them there."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = pieces
        self._words: list[bytes] = []
        self._places = defaultdict[bytes, list[int]](list)

    def guess(self, tokens: Sequence[int]) -> Guess:
        words = self._words
        for token in tokens[len(words) :]:
            words.append(self._pieces[token].lstrip())  # A word that is copied loses its space after a quote mark.
            self._places[words[-1]].append(len(words) - 1)

        def match(place: int) -> int:
            longest = min(_MAX_MATCH, place + 1)
            return next((n for n in range(1, longest) if words[place - n] != words[-1 - n]), longest)

        length, place = max(((match(at), at) for at in self._places[words[-1]][-_MAX_PLACES:-1]), default=(0, -1))
        return Guess(list(tokens[place + 1 : place + 1 + MAX_DRAFT]) if length else [], length)


class Economy:
    """Sizes drafts by how often guesses have been right, and by what a pass costs on this machine."""

    def __init__(self) -> None:
        self._right = [0.5 * match / (match + 1) for match in range(_MAX_MATCH + 1)]
        self._tried = [1.0] * (_MAX_MATCH + 1)
        self._seconds: dict[bool, tuple[float, float]] = {}  # The mean size and time of small passes, and of large.

    def note_guess(self, guess: Guess, actual: Sequence[int]) -> None:
        """Whether or not it was drafted, so that nothing is spent on learning."""
        for offset, (guessed, token) in enumerate(zip(guess.tokens, actual, strict=False)):
            match = min(guess.match + offset, _MAX_MATCH)
            self._right[match] = self._right[match] * _MEMORY + (guessed == token)
            self._tried[match] = self._tried[match] * _MEMORY + 1
            if guessed != token:
                break

    def note_pass(self, tokens: int, seconds: float) -> None:
        is_large = tokens > 2 * MAX_DRAFT
        size, time = self._seconds.get(is_large, (tokens, seconds))
        self._seconds[is_large] = (0.9 * size + 0.1 * tokens, 0.9 * time + 0.1 * seconds)

    def length(self, guess: Guess, sharing: int) -> int:
        """A right token saves its job's share of a pass's fixed cost. A wrong one costs its own evaluation."""
        if len(self._seconds) < 2:
            return 0
        (small, short), (large, long) = self._seconds[False], self._seconds[True]
        # Twice a prompt's rate, since the kernels for a few tokens are slower than those for many.
        each = 2 * max(long - short, 0) / (large - small)
        saving, odds = max(short - each * small, short / 4) / sharing, 1.0
        for length in range(len(guess.tokens)):
            match = min(guess.match + length, _MAX_MATCH)
            odds *= self._right[match] / self._tried[match]
            if odds * saving <= (1 - odds) * each:
                return length
        return len(guess.tokens)
