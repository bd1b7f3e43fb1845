"""One request on its way through the decode thread."""

import time
from collections.abc import Sequence
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from leadrope.backends.backend import Ending, Generation, Piece, Request
from leadrope.backends.llama.drafts import MAX_MATCH, Guess, Lookup
from leadrope.backends.llama.matchers import Mask, TokenMatcher
from leadrope.backends.llama.sampler import Sampler
from leadrope.backends.llama.vocabulary import Vocabulary
from leadrope.backends.output import Output
from leadrope.messages import Usage


class Job:
    """`tokens` is the prompt and the output so far; whatever of it is not in the cache goes into the next pass."""

    def __init__(
        self, request: Request, prompt: list[int], vocabulary: Vocabulary, matcher: TokenMatcher, preamble: int
    ) -> None:
        self.tokens = list(prompt)
        self.preamble = prompt[:preamble]
        self.prompt = prompt
        self._lookup = Lookup(vocabulary.pieces)
        self.outbox: SimpleQueue[str | Generation | Exception] = SimpleQueue()
        self.finished = False
        self.abandoned = False
        self._request = request
        self._prompt_length = len(prompt)
        self._vocabulary = vocabulary
        self._matcher = matcher
        self._sampler = Sampler(request.sampling)
        self._output = Output(request)
        self._started = time.monotonic()
        self._cached: int | None = None
        self._read = self._passes = 0
        self._has_chosen = False
        self._mask: Mask | None = None
        self._extend([])

    def note_pass(self, position: int, count: int) -> None:
        """Account for `count` tokens evaluated from `position` on."""
        if self._cached is None:
            self._cached = min(position, self._prompt_length)
        self._read += max(min(position + count, self._prompt_length) - position, 0)
        self._passes += self._has_chosen

    def guess(self) -> Guess:
        """What may well come next, as far as the grammar and the limit allow."""
        if self._matcher.held:
            tokens, match = list(self._matcher.held), MAX_MATCH
        elif self._has_chosen:
            tokens, match = self._lookup.guess(self.tokens)
        else:  # The prompt's last tokens are the template's, and say nothing of the reply.
            return Guess([], 0)
        room = self._prompt_length + self._request.max_tokens - len(self.tokens) - 1
        return Guess(self._matcher.allowed(tokens[:room]), match)

    def publish(self) -> None:
        if fresh := self._output.release():
            self.outbox.put(fresh)

    def prepare(self) -> None:
        """Work out what may come next, which needs no logits."""
        self._mask = self._matcher.mask()

    def advance(self, rows: Sequence[NDArray[np.float32]], draft: list[int]) -> None:
        """Choose from the first row. While its choices are the draft's, the rows after that hold too."""
        start = len(self.tokens)
        while not self.finished and (written := self.tokens[start:]) == draft[: len(written)]:
            self._choose(rows[len(written)])

    def _choose(self, logits: NDArray[np.float32]) -> None:
        self._has_chosen = True
        while True:
            mask, self._mask = self._matcher.mask() if self._mask is None else self._mask, None
            (token, logprob), second = self._sampler.choose(logits, mask)
            if token in self._vocabulary.end_tokens:
                self._finish("complete")
                return
            if (text := self._matcher.take(token)) is not None:
                rival = Piece(self._vocabulary.pieces[second.token].decode(errors="replace"), second.logprob)
                self._extend([(token, text, logprob, rival)])
                return

    def check_deadline(self) -> None:
        if not self.finished and (self.abandoned or self._request.deadline.passed):
            self._finish("max_seconds")

    def fail(self, error: Exception) -> None:
        self.finished = True
        self.outbox.put(error)

    def _extend(self, chosen: list[tuple[int, bytes, float | None, Piece | None]]) -> None:
        tokens = chosen + [(token, self._vocabulary.pieces[token], None, None) for token in self._matcher.forced()]
        room = self._prompt_length + self._request.max_tokens - len(self.tokens)
        for token, text, logprob, rival in tokens[:room]:
            self.tokens.append(token)
            self._output.add(text, logprob, rival)
            if self._output.stopped:
                break
        if self._output.stopped or (self._matcher.complete and len(tokens) <= room):
            self._finish("complete")
        elif len(tokens) >= room:
            self._finish("max_tokens")

    def _finish(self, ending: Ending) -> None:
        self.finished = True
        if text := self._output.release(last=True):
            self.outbox.put(text)
        written = len(self.tokens) - self._prompt_length
        usage = Usage(self._read, self._cached or 0, written, self._passes, time.monotonic() - self._started)
        self.outbox.put(Generation(self._output.pieces(), ending, usage))
