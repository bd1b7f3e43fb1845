"""A saved conversation: JSON Lines, with a header and then a line for each turn."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from leadrope.engine.saved_turn import SavedTurn
from leadrope.errors import UsageError
from leadrope.messages import Outcome
from leadrope.passwords import without_passwords
from leadrope.system.disk import append_whole

VERSION = 1
_KEY = "leadrope_chat"
_TURN = TypeAdapter(SavedTurn)


class ChatFile:
    """It is only ever added to, so a kill loses at most the turn in progress."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = 0

    def open(self) -> list[SavedTurn]:
        """The turns so far, in order to add more. A new file is begun, and a line that a kill cut short is removed."""
        try:
            with open(self._path, "a+b", opener=partial(os.open, mode=0o600)) as file:
                if not file.tell():
                    file.write(json.dumps({_KEY: VERSION}).encode() + b"\n")
                file.seek(0)
                turns = list(self._turns(file))
                if file.tell() > self._size:
                    file.truncate(self._size)
                return turns
        except OSError as error:
            raise UsageError(f"Cannot open `{self._path}`: {error.strerror}.") from None

    def read(self) -> list[SavedTurn]:
        """The turns so far, with no change to the file, to which another chat may be adding."""
        with self._path.open("rb") as file:
            return list(self._turns(file)) if file.peek() else []

    @property
    def has_changed(self) -> bool:
        return not self._path.exists() or self._path.stat().st_size != self._size

    def check(self) -> None:
        if self.has_changed:
            raise UsageError(f"`{self._path}` has been changed, perhaps by another chat. Open it again to go on.")

    def add(self, turn: SavedTurn) -> None:
        """What functions returned and the interpreter's state are objects, not text, and are left out.

        So are the passwords in addresses, and the steps' notes, which the turn's result has.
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

    def _turns(self, file: BinaryIO) -> Iterator[SavedTurn]:
        self._check_header(header := file.readline(1000))
        self._size = len(header)
        for number, line in enumerate(file, 2):
            try:
                if line.strip():
                    yield _TURN.validate_python(json.loads(line))
            except (ValueError, ValidationError):
                if line.endswith(b"\n"):
                    raise UsageError(f"Line {number} of `{self._path}` is damaged. Mend or delete it.") from None
                return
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
