"""Guesses at the next tokens, from text that came before. One pass checks them all."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

MAX_DRAFT, MAX_MATCH = 15, 6

_MAX_PLACES = 32
_MEMORY, _TIMINGS = 0.98, 5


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
            longest = min(MAX_MATCH, place + 1)
            return next((n for n in range(1, longest) if words[place - n] != words[-1 - n]), longest)

        length, place = max(((match(at), at) for at in self._places[words[-1]][-_MAX_PLACES:-1]), default=(0, -1))
        return Guess(list(tokens[place + 1 : place + 1 + MAX_DRAFT]) if length else [], length)


class DraftBudget:
    """Sizes drafts by how often guesses have been right, and by what passes of each size cost on this machine.

    The cost is no line: a CPU's kernels take 4 or 16 tokens at a time, and a GPU's hardly notice a few more.
    """

    def __init__(self) -> None:
        self._right = [0.5 * match / (match + 1) for match in range(MAX_MATCH + 1)]
        self._tried = [1.0] * (MAX_MATCH + 1)
        self._seconds: dict[int, deque[float]] = {}

    def note_guess(self, guess: Guess, actual: Sequence[int]) -> None:
        """Whether or not it was drafted, so that nothing is spent on learning."""
        for offset, (guessed, token) in enumerate(zip(guess.tokens, actual, strict=False)):
            match = min(guess.match + offset, MAX_MATCH)
            self._right[match] = self._right[match] * _MEMORY + (guessed == token)
            self._tried[match] = self._tried[match] * _MEMORY + 1
            if guessed != token:
                break

    def note_pass(self, tokens: int, seconds: float) -> None:
        self._seconds.setdefault(tokens, deque(maxlen=_TIMINGS)).append(seconds)

    def lengths(self, guesses: Sequence[Guess], tokens: int, room: int) -> list[int]:
        """How much of each guess to add to a pass that has so many tokens, and room for so many more.

        The likeliest go first. A right one saves its job's share of a later pass.
        """
        lengths = [0] * len(guesses)
        offers = [(odds, index) for index, guess in enumerate(guesses) for odds in self._odds(guess)]
        offers = sorted(offers, reverse=True)[:room]
        if not offers or len(self._seconds) < 2:
            return lengths
        sizes = sorted(self._seconds)
        seconds = [min(self._seconds[size]) for size in sizes]  # Other work only ever adds to a timing.
        beyond = tokens + len(offers) + sizes[-1]
        cost = partial(np.interp, xp=[*sizes, beyond], fp=[*seconds, seconds[-1] * beyond / sizes[-1]])
        saved = np.cumsum([0, *(odds for odds, _ in offers)]) * cost(len(guesses)) / len(guesses)
        for _, index in offers[: np.argmax(saved - cost(tokens + np.arange(len(saved))))]:
            lengths[index] += 1
        return lengths

    def _odds(self, guess: Guess) -> Iterator[float]:
        """That the guess is right up to each of its tokens."""
        matches = (min(guess.match + offset, MAX_MATCH) for offset in range(len(guess.tokens)))
        return accumulate((self._right[match] / self._tried[match] for match in matches), mul)
