"""Collects tokens into text that is safe to show: whole characters, and no part of a stop string."""

import codecs
from dataclasses import replace

from leadrope.backends.backend import Piece, Request


class Output:
    def __init__(self, request: Request) -> None:
        self.stopped = False
        self._request = request
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._pieces: list[Piece] = []
        self._text = ""
        self._released = 0

    def add(self, token: bytes, logprob: float | None, rival: Piece | None = None) -> None:
        start = len(self._text)
        self._pieces.append(Piece(self._decoder.decode(token), logprob, rival))
        self._text += self._pieces[-1].text
        hits = (self._text.find(stop, max(start - len(stop), 0)) for stop in self._request.stop)
        if (hit := min((hit for hit in hits if hit >= 0), default=None)) is not None:
            self._text, self.stopped = self._text[:hit], True
        elif self._request.enough:
            self.stopped = self._request.enough(self._text, self._pieces)

    def release(self, *, last: bool = False) -> str:
        """The text that has become certain since the last call."""
        stops = () if last else self._request.stop
        doubtful = max((n for stop in stops for n in range(len(stop)) if self._text.endswith(stop[:n])), default=0)
        fresh = self._text[self._released : len(self._text) - doubtful]
        self._released += len(fresh)
        return fresh

    def pieces(self) -> tuple[Piece, ...]:
        pieces, room = [], len(self._text)
        for piece in self._pieces:
            if room > 0:
                pieces.append(replace(piece, text=piece.text[:room]) if len(piece.text) > room else piece)
            room -= len(piece.text)
        return tuple(pieces)
