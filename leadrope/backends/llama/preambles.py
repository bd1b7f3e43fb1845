"""The state after an agent's instructions and tools, kept on disk so that the next process need not read them."""

import hashlib
import logging
import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from leadrope.backends.llama.native import LlamaContext

log = logging.getLogger("leadrope")

MAX_BYTES = 1_000_000_000
MIN_TOKENS = 64

# A process that sees new tools with each request would otherwise write without end.
_MAX_SAVES = 2
_OWN_NAME = re.compile(r"[0-9a-f]{32}\.state|\d+-\d{6,}\.draft")


def own_files(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*") if _OWN_NAME.fullmatch(file.name) and file.is_file()]


class Preambles:
    """It is only a cache: a file that is missing, damaged or cannot be written costs a reading.

    Args:
        identity: All that the state depends on besides the tokens: the weights, the build and the settings.
    """

    def __init__(self, context: LlamaContext, folder: Path, identity: str) -> None:
        self._context, self._folder, self._identity = context, folder, identity
        self._saves_left = _MAX_SAVES
        self._writers: list[Thread] = []

    def load(self, sequence: int, tokens: Sequence[int]) -> bool:
        """Into an empty sequence."""
        with suppress(OSError):
            os.utime(file := self._file(tokens))
            with file.open("rb") as stream:
                checksum, state = stream.read(4), stream.read()
            if state and checksum == _checksum(state):
                return self._context.restore(sequence, state)
            file.unlink()
        return False

    def has(self, tokens: Sequence[int]) -> bool:
        return os.path.exists(self._file(tokens))  # noqa: PTH110 (`Path.exists` raises for a folder that is closed)

    def wants(self, tokens: Sequence[int]) -> bool:
        return self._saves_left > 0 and not self.has(tokens)

    def save(self, sequence: int, tokens: Sequence[int]) -> None:
        """The sequence must hold these tokens and no more."""
        self._saves_left -= 1
        if self._context.state_size(sequence) < MAX_BYTES / 2:
            self._writers.append(Thread(target=self._write, args=(self._file(tokens), self._context.state(sequence))))
            self._writers[-1].start()

    def close(self) -> None:
        for writer in self._writers:
            writer.join()

    def _write(self, file: Path, state: bytearray) -> None:
        """Off the decode thread, since a disk can take a second over it."""
        draft = self._folder / f"{os.getpid()}-{id(state)}.draft"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft.open("wb") as stream:
                stream.writelines((_checksum(state), state))
            draft.replace(file)
            self._trim()
        except OSError as error:
            log.debug("Cannot keep the preamble: %s", error)
            with suppress(OSError):
                draft.unlink()

    def _trim(self) -> None:
        room = MAX_BYTES
        for file in sorted(own_files(self._folder), key=lambda file: -file.stat().st_mtime):
            if (room := room - file.stat().st_size) < 0:
                file.unlink()

    def _file(self, tokens: Sequence[int]) -> Path:
        return self._folder / f"{hashlib.sha256(ascii((self._identity, list(tokens))).encode()).hexdigest()[:32]}.state"


def _checksum(state: bytes | bytearray) -> bytes:
    return zlib.crc32(state).to_bytes(4)
