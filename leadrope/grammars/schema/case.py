"""One case of a schema: plain keywords that all hold at once, with no references or alternatives left."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from leadrope.grammars.schema.document import Schema
from leadrope.grammars.schema.keywords import TYPES

# Two keywords of our own, which `not` is rewritten to.
EXCEPT = "except"
EXCEPT_PATTERN = "exceptPattern"

# A larger maximum is checked afterwards: no model writes that much.
_MAX_COUNT = 1_000_000


@dataclass(frozen=True)
class Case:
    name: str
    parts: tuple[Schema, ...]
    leave: Callable[[str], None]
    """Reports a keyword that the grammar does not enforce."""

    def each(self, keyword: str) -> list[Any]:
        return [part[keyword] for part in self.parts if keyword in part]

    def joined(self, keyword: str) -> list[Any]:
        """The members of a keyword's lists, or the names in its objects."""
        return [member for members in self.each(keyword) for member in members]

    def counts(self, noun: str) -> tuple[int, int | None]:
        """The tightest of `minLength` and `maxLength`, or the like."""
        least = int(max(self.each(f"min{noun}"), default=0))
        most = min(self.each(f"max{noun}"), default=None)
        if most is not None and most >= _MAX_COUNT:
            self.leave(f"max{noun}")
            return least, None
        return least, None if most is None else int(most)

    def types(self) -> set[str]:
        allowed = set(TYPES)
        for declared in self.each("type"):
            allowed &= type_set(declared)
        return allowed

    def constants(self) -> list[Any] | None:
        """A list that holds every allowed value, if there is one."""
        return next(iter([[value] for value in self.each("const")] + self.each("enum")), None)


def type_set(declared: str | list[str]) -> set[str]:
    names = {declared} if isinstance(declared, str) else set(declared)
    return names | {"integer"} if "number" in names else names
