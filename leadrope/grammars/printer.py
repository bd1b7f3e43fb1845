"""What the two printers share: naming rules, and writing each one once."""

import re
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)


class Names(Generic[_Key]):
    """Gives each rule a distinct name, and iterates over all that were asked for, also meanwhile."""

    def __init__(self, reserved: str) -> None:
        self._names: dict[_Key, str] = {}
        self._queue: list[_Key] = []
        self._taken = {reserved}
        self._uses: dict[str, int] = {}

    def of(self, key: _Key, wish: str) -> str:
        if key not in self._names:
            stem = "-".join(re.findall("[a-z0-9]+", wish.lower()))[-48:].lstrip("-0123456789") or "rule"
            name = stem
            while name in self._taken:
                self._uses[stem] = self._uses.get(stem, 1) + 1
                name = f"{stem}-{self._uses[stem]}"
            self._taken.add(name)
            self._names[key] = name
            self._queue.append(key)
        return self._names[key]

    def __iter__(self) -> Iterator[tuple[_Key, str]]:
        return ((key, self._names[key]) for key in self._queue)


def quantifier(least: int, most: int | None) -> str:
    if (least, most) in (shorthand := {(0, 1): "?", (0, None): "*", (1, None): "+"}):
        return shorthand[least, most]
    return f"{{{least}}}" if least == most else f"{{{least},{most or ''}}}"
