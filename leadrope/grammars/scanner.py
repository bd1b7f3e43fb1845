"""A cursor over text, for the regex and GBNF parsers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from leadrope.errors import DefinitionError

MAX_NESTING = 32


class Scanner:
    def __init__(self, text: str, title: str) -> None:
        self.text = text
        self.at = 0
        self._title = title
        self._depth = 0

    @property
    def finished(self) -> bool:
        return self.at == len(self.text)

    def peek(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.DOTALL).match(self.text, self.at)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.at = found.end()
        return found

    def expect(self, pattern: str, problem: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise self.error(problem)

    def error(self, problem: str) -> DefinitionError:
        line = self.text.count("\n", 0, self.at) + 1
        column = self.at - self.text.rfind("\n", 0, self.at)
        place = f"line {line}, column {column}" if "\n" in self.text else f"character {column}"
        return DefinitionError(f"{self._title}: {problem} at {place}.")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self.error(f"groups are nested over {MAX_NESTING} deep")
        yield
        self._depth -= 1

    def bounds(self) -> tuple[int, int | None] | None:
        """Read a quantifier, if one comes next."""
        if found := self.take(r"[*+?]"):
            return {"*": (0, None), "+": (1, None), "?": (0, 1)}[found[0]]
        if not (found := self.take(r"\{([0-9]+)\}|\{([0-9]+|(?=,[0-9])),([0-9]*)\}")):
            return None
        least, most = (found[1], found[1]) if found[1] else (found[2] or "0", found[3])
        if max(len(least), len(most)) > 6:
            raise self.error("a count is over 999,999")
        if most and int(most) < int(least):
            raise self.error(f"the counts in `{found[0]}` are in the wrong order")
        return int(least), int(most) if most else None
