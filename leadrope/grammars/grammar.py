"""A finished grammar: what the engine hands to a backend, and what users inspect."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from leadrope.grammars.endings import Endings
from leadrope.grammars.gbnf import print_gbnf
from leadrope.grammars.lark import print_lark
from leadrope.grammars.nodes import Node
from leadrope.grammars.walker import Walker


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
        """Ways to make a cut-off text whole: each of its prefixes, longest first, with the shortest ending."""
        walker = Walker(self.root)
        states = [walker.start]
        for character in text:
            if not (state := walker.step(states[-1], character)):
                break
            states.append(state)
        for length in reversed(range(len(states))):
            yield text[:length], self._endings.finish(states[length])

    @cached_property
    def _endings(self) -> Endings:
        return Endings(self.root)
