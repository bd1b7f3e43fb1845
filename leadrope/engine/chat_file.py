"""A saved conversation: JSON Lines, with a header and then a line for each turn."""

import json
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from leadrope.errors import UsageError
from leadrope.messages import Message, Outcome, Step
from leadrope.passwords import without_passwords
from leadrope.system.disk import append_whole

VERSION = 1
_KEY = "leadrope_chat"


@dataclass(frozen=True)
class SavedTurn:
    task: str
    messages: tuple[Message, ...]
    steps: tuple[Step, ...]
    instructions: str
    reminder: str
    holds_data: bool


_TURN = TypeAdapter(SavedTurn)


class ChatFile:
    """It is only ever added to, so a kill loses at most the turn in progress."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = 0

    def read(self) -> list[SavedTurn]:
        """The turns so far. A new file is begun."""
        try:
            with open(self._path, "a+b", opener=partial(os.open, mode=0o600)) as file:
                file.seek(0)
                if not (header := file.readline(1000)):
                    file.write(header := json.dumps({_KEY: VERSION}).encode() + b"\n")
                    file.flush()
                self._check_header(header)
                turns, self._size = [], len(header)
                for number, line in enumerate(file, 2):
                    try:
                        turns += [_TURN.validate_python(json.loads(line))] if line.strip() else []
                    except (ValueError, ValidationError):
                        if line.endswith(b"\n"):
                            raise UsageError(
                                f"Line {number} of `{self._path}` is damaged. Mend or delete it."
                            ) from None
                        file.truncate(self._size)  # A kill cut it short.
                        break
                    self._size += len(line)
                return turns
        except OSError as error:
            raise UsageError(f"Cannot open `{self._path}`: {error.strerror}.") from None

    def check(self) -> None:
        if not self._path.exists() or self._path.stat().st_size != self._size:
            raise UsageError(f"`{self._path}` has been changed, perhaps by another chat. Open it again to go on.")

    def add(self, turn: SavedTurn) -> None:
        """What functions returned and the interpreter's state are objects, not text, and are left out.

        So are the passwords in addresses, and the notes, which were for the turn's own answer.
        """
        steps = (replace(step, value=None, inner=(), outcome=step.outcome and Outcome("")) for step in turn.steps)
        data = to_jsonable_python(replace(turn, steps=tuple(steps)), exclude={"steps": {"__all__": {"notes"}}})
        line = json.dumps(_without_passwords(data)).encode() + b"\n"
        try:
            with self._path.open("r+b", buffering=0) as file:
                file.seek(-1, os.SEEK_END)
                line = line if file.read() == b"\n" else b"\n" + line  # An editor may have dropped the last newline.
                append_whole(file, line)
                os.fsync(file.fileno())
        except OSError as error:
            raise UsageError(f"Cannot add this turn to `{self._path}`: {error.strerror}.") from None
        self._size += len(line)

    def _check_header(self, header: bytes) -> None:
        try:
            version = json.loads(header)[_KEY]
        except (ValueError, LookupError, TypeError):
            raise UsageError(f"`{self._path}` is not a saved chat, and is left as it is. Name another file.") from None
        if version != VERSION:
            raise UsageError(f"`{self._path}` is from a later leadrope (format {version}). Upgrade to open it.")


def _without_passwords(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_passwords(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_without_passwords, data))
    return without_passwords(data) if isinstance(data, str) else data
