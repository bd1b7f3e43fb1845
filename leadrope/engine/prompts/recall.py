"""Brings back what the user said long ago, once a task bears on it."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from leadrope.text import words
from leadrope.text.questions import only_asks

_MESSAGES, _CHARACTERS = 2, 240


def recalled(forgotten: Sequence[str], task: str) -> list[str]:
    """The statements that share the rarest words with the task, in their order. A question states nothing."""
    told = [text for text in dict.fromkeys(map(_shortened, forgotten)) if not only_asks(text)]
    shared = [_keywords(text) & _keywords(task) for text in told]
    holders = Counter(word for held in shared for word in held)
    merits = [(sum(math.log(1 + len(told) / holders[word]) for word in held), n) for n, held in enumerate(shared)]
    best = sorted(n for merit, n in sorted(merits, reverse=True)[:_MESSAGES] if merit)
    return [told[n] for n in best]


@lru_cache(maxsize=1024)
def _shortened(text: str) -> str:
    return textwrap.shorten(text[: 4 * _CHARACTERS], _CHARACTERS, placeholder=" …")


@lru_cache(maxsize=1024)
def _keywords(text: str) -> frozenset[str]:
    return frozenset(words.keywords(text))
