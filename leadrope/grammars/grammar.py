"""A finished grammar: what the engine hands to a backend, and what users inspect."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from random import Random

from leadrope.grammars.endings import Endings
from leadrope.grammars.gbnf import print_gbnf
from leadrope.grammars.lark import print_lark
from leadrope.grammars.nodes import Node
from leadrope.grammars.walker import Walker, expected

_MAX_DETOUR = 12


class Grammar:
    """A set of texts.

    Args:
        root: The tree.
        unenforced: The constraints of its source that it cannot say, and that are checked after decoding.
        source: Hand-written GBNF, which is kept as written and run by llama.cpp's own matcher.
    """

    def __init__(self, root: Node, *, unenforced: Iterable[str] = (), source: str | None = None) -> None:
        self.root = root
        self.unenforced = tuple(unenforced)
        self.source = source

    @cached_property
    def gbnf(self) -> str:
        return self.source or print_gbnf(self.root)

    @cached_property
    def lark(self) -> str:
        """The same rules in llguidance's syntax."""
        return print_lark(self.root)

    def accepts(self, text: str) -> bool:
        return Walker(self.root).accepts(text)

    def shortest(self) -> str:
        """A shortest text that the grammar accepts."""
        return self._endings.shortest(self.root)

    def closings(self, text: str) -> Iterator[tuple[str, str]]:
        """Ways to make a cut-off text whole: ever shorter prefixes, down to none, each with its shortest ending."""
        states = Walker(self.root).states(text)
        length = len(states) - 1
        while length > 0:
            yield text[:length], self._endings.finish(states[length])
            length -= max((len(states) - length) // 32, 1)  # In growing strides, so that there are few in all.
        yield "", self.shortest()

    def detours(self, text: str) -> Iterator[str]:
        """Endless other short endings of a text, for when the shortest fails a check, as twins do in a set."""
        walker, random = Walker(self.root), Random(0)
        start = walker.states(text)[-1]
        longest = len(self._endings.finish(start)) + _MAX_DETOUR
        while True:
            state, ending = start, ""
            while (rest := self._endings.finish(state)) and len(ending + rest) < longest:
                low, high = random.choice(random.choice(sorted(set(expected(state)))))
                character = chr(random.randint(low, min(high, low + 25))) if random.random() < 0.5 else rest[0]
                state, ending = walker.step(state, character), ending + character
            yield ending + rest

    @cached_property
    def _endings(self) -> Endings:
        return Endings(self.root)
