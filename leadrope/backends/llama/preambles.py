"""The state after instructions, examples and tools, kept on disk so that the next process need not read them."""

import hashlib
import logging
import os
import re
import zlib
from array import array
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from leadrope.backends.llama.native import LlamaContext
from leadrope.text.prefixes import common_length

log = logging.getLogger("leadrope")

MAX_BYTES = 1_000_000_000
MIN_TOKENS = 64

_OWN_NAME = re.compile(r"[0-9a-f]{32}\.state|\d+-\d{6,}\.draft")


def own_files(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*") if _OWN_NAME.fullmatch(file.name) and file.is_file()]


class Preambles:
    """It is only a cache: a file that is missing, damaged or cannot be written costs a reading.

    A file has the number of its tokens, those tokens, a checksum, and llama.cpp's state after them.

    Args:
        identity: All that the state depends on besides the tokens: the weights, the build and the settings.
    """

    def __init__(self, context: LlamaContext, folder: Path, identity: str) -> None:
        self._context, self._folder, self._prefix = context, folder, _digest(identity)
        # A process that sees new tools with each request would otherwise write without end.
        self._room = MAX_BYTES / 2
        self._writers: list[Thread] = []
        self._known: list[list[int]] = []
        with suppress(OSError):
            for file in folder.glob(f"{self._prefix}*.state"):
                with file.open("rb") as stream:
                    self._known.append(_read_tokens(stream))

    def nearest(self, tokens: Sequence[int], *, may_cut: bool) -> list[int]:
        """The kept tokens that have the longest start in common with these. Unless one `may_cut` them, all are."""
        usable = [kept for kept in self._known if may_cut or common_length(kept, tokens) == len(kept)]
        return max(usable, key=lambda kept: (common_length(kept, tokens), -len(kept)), default=[])

    def load(self, sequence: int, tokens: list[int]) -> bool:
        """Into an empty sequence."""
        file = self._file(tokens)
        with suppress(OSError):
            os.utime(file)
            with file.open("rb") as stream:
                kept, checksum, state = _read_tokens(stream), stream.read(4), stream.read()
            if state and kept == tokens and checksum == _checksum(state):
                return self._context.restore(sequence, state)
            file.unlink()
        self._known = [kept for kept in self._known if kept != tokens]
        return False

    def wants(self, tokens: list[int]) -> bool:
        return self._room > 0 and tokens not in self._known

    def save(self, sequence: int, tokens: list[int]) -> None:
        """The sequence must hold these tokens and no more."""
        size = self._context.state_size(sequence)
        self._room -= size
        if size < MAX_BYTES / 2:
            self._known.append(tokens)
            self._writers.append(Thread(target=self._write, args=(tokens, self._context.state(sequence))))
            self._writers[-1].start()

    def close(self) -> None:
        for writer in self._writers:
            writer.join()

    def _write(self, tokens: list[int], state: bytearray) -> None:
        """Off the decode thread, since a disk can take a second over it."""
        draft = self._folder / f"{os.getpid()}-{id(state)}.draft"
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with draft.open("wb") as stream:
                stream.writelines((len(tokens).to_bytes(3), array("i", tokens), _checksum(state), state))
            draft.replace(self._file(tokens))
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
        return self._folder / f"{self._prefix}{_digest(str(list(tokens)))}.state"


def _read_tokens(stream: BinaryIO) -> list[int]:
    data = stream.read(4 * int.from_bytes(stream.read(3)))
    return [] if len(data) % 4 else list(array("i", data))


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:16]


def _checksum(state: bytes | bytearray) -> bytes:
    return zlib.crc32(state).to_bytes(4)
