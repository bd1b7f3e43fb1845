"""The decode thread. It alone touches the context, and puts the work of all callers into shared passes."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from leadrope.backends.llama.cache import PrefixCache, Slot
from leadrope.backends.llama.drafts import DraftBudget, Guess
from leadrope.backends.llama.job import Job
from leadrope.backends.llama.machine import Crowding
from leadrope.backends.llama.native import Chunk, LlamaContext
from leadrope.backends.llama.preambles import MIN_TOKENS, Preambles
from leadrope.errors import ModelError
from leadrope.system import cores
from leadrope.text.prefixes import common_length

# Cells kept free for each running job when another is admitted, so that few have to be set back.
_HEADROOM = 64
_WORTH_WAITING_FOR = 16
# A template may begin the reply with a few tokens that it leaves out once that reply is history.
_TEMPLATE_TOKENS = 4


class _Part(NamedTuple):
    """A job's part of a pass. The chunk ends with the draft, which is the beginning of the guess."""

    chunk: Chunk
    guess: Guess
    draft: list[int]


class Scheduler:
    def __init__(
        self,
        context: LlamaContext,
        *,
        cells: int,
        parallel: int,
        sequences: int,
        can_take_back: bool,
        drafts: bool,
        preambles: Preambles | None,
        crowding: Crowding | None,
        free: Callable[[], None],
    ) -> None:
        self._economy = DraftBudget() if drafts else None
        self._preambles = preambles
        self._crowding = crowding
        self._free = free
        self._context = context
        self._cache = PrefixCache(context, sequences, can_take_back=can_take_back)
        self._can_take_back = can_take_back
        self._cells = cells
        self._parallel = parallel
        self._waiting: deque[Job] = deque()
        self._running: dict[Job, Slot] = {}  # Oldest first.
        self._wake = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="leadrope-decode", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        with self._wake:
            if self._closed:
                raise closed_error()
            if not self._thread.is_alive():
                raise ModelError("The model was loaded in another process. Load it after forking, not before.")
            self._waiting.append(job)
            self._wake.notify()

    def close(self) -> None:
        """Fail what is left, and free the model. The garbage collector may call this from any thread."""
        with self._wake:
            self._closed = True
            self._wake.notify()
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _serve(self) -> None:
        while self._admit():
            try:
                with cores.claimed():
                    self._pass()
            except Exception as error:  # The callers get it; the thread serves the next ones.
                for job, slot in self._running.items():
                    job.fail(error)
                    self._cache.clear(slot)
        for job in (*self._running, *self._waiting):
            job.fail(closed_error())
        if self._preambles:
            self._preambles.close()
        self._free()

    def _admit(self) -> bool:
        """Retire finished jobs, wait for work, and start what there is room for. False once closed."""
        with self._wake:
            while not self._closed:
                for job in (*self._running, *self._waiting):
                    job.check_deadline()
                for job in [job for job in self._running if job.finished]:
                    self._cache.release(self._running.pop(job))
                self._waiting = deque(job for job in self._waiting if not job.finished)
                while self._waiting and self._may_start(self._waiting[0]):
                    job = self._waiting.popleft()
                    self._running[job] = self._cache.acquire(job.tokens)
                    self._restore(job.preamble, self._running[job])
                if self._running:
                    return True
                self._wake.wait()
            return False

    def _may_start(self, job: Job) -> bool:
        """It waits for room, and for a prefix that another job is reading, which it will then share."""
        if self._running and (len(self._running) == self._parallel or _cells_for([*self._running, job]) > self._cells):
            return False
        reading = ((other, slot) for other, slot in self._running.items() if _unread(other, slot) > _WORTH_WAITING_FOR)
        return all(
            common_length(job.tokens, other.tokens) <= len(slot.tokens) + _WORTH_WAITING_FOR for other, slot in reading
        )

    def _restore(self, preamble: list[int], slot: Slot) -> None:
        if not self._preambles or len(preamble) - len(slot.tokens) < MIN_TOKENS:
            return
        kept = self._preambles.nearest(preamble, may_cut=self._can_take_back)
        if (shared := common_length(kept, preamble)) - len(slot.tokens) >= MIN_TOKENS:
            self._cache.clear(slot)
            slot.tokens = list(kept) if self._preambles.load(slot.sequence, kept) else []
            self._cache.cut(slot, shared)
            if slot.tokens and not self._can_take_back:
                self._cache.checkpoint(slot)

    def _pass(self) -> None:
        if self._crowding:
            self._context.use_threads(self._crowding.threads())
        parts = self._plan()
        for job in self._running:  # Only now, so that callers wake during the pass and not while tokens are chosen.
            job.publish()
        started = time.perf_counter()
        chunks = [part.chunk for part in parts.values()]
        if (logits := self._context.decode(chunks, partial(_prepare, parts))) is None:
            self._make_room()
            return
        if self._economy:
            self._economy.note_pass(sum(len(chunk.tokens) for chunk in chunks), time.perf_counter() - started)
        for (job, part), rows in zip(parts.items(), logits, strict=True):
            slot, start = self._running[job], len(job.tokens)
            slot.tokens += part.chunk.tokens
            job.note_pass(part.chunk.position, len(part.chunk.tokens))
            if self._preambles and len(slot.tokens) == self._stop_for_saving(job, part.chunk.position):
                self._preambles.save(slot.sequence, job.preamble)
            if len(slot.tokens) in self._checkpoints(job):
                self._cache.checkpoint(slot)
            try:
                if rows:
                    job.advance(rows, part.draft)
            except Exception as error:
                job.fail(error)
            if rows and self._economy:
                self._economy.note_guess(part.guess, job.tokens[start:])
                self._cache.cut(slot, start + common_length(part.draft, job.tokens[start:]))

    def _plan(self) -> dict[Job, _Part]:
        """Fill a batch, least unread first: jobs that are writing never wait behind a long prompt."""
        chunks, room = {}, self._context.batch_size
        for job, slot in sorted(self._running.items(), key=lambda item: _unread(*item)):
            start = len(slot.tokens)
            stops = (self._stop_for_saving(job, start), *self._checkpoints(job))
            end = min((stop for stop in stops if stop and stop > start), default=None)
            if tokens := job.tokens[start:end][:room]:
                chunks[job] = Chunk(slot.sequence, start, tokens, int(start + len(tokens) == len(job.tokens)))
                room -= len(tokens)

        parts = {job: _Part(chunk, Guess([], 0), []) for job, chunk in chunks.items()}
        if self._economy:
            guesses = {job: job.guess() for job, chunk in chunks.items() if chunk.outputs}
            lengths = self._economy.lengths(list(guesses.values()), self._context.batch_size - room, room)
            for (job, guess), length in zip(guesses.items(), lengths, strict=True):
                chunk, draft = chunks[job], guess.tokens[:length]
                parts[job] = _Part(chunk._replace(tokens=[*chunk.tokens, *draft], outputs=1 + length), guess, draft)
        return parts

    def _stop_for_saving(self, job: Job, position: int) -> int | None:
        """The end of the job's preamble, if that is ahead and should be saved before any of the task is read."""
        end = len(job.preamble)
        return end if position < end >= MIN_TOKENS and self._preambles and self._preambles.wants(job.preamble) else None

    def _checkpoints(self, job: Job) -> tuple[int, ...]:
        """Where later prompts will part from this one: after the instructions and tools, and just before its end."""
        return () if self._can_take_back else (len(job.preamble), len(job.prompt) - _TEMPLATE_TOKENS)

    def _make_room(self) -> None:
        """The cache is full: forget an idle sequence, or else set the newest job back to waiting."""
        if self._cache.evict():
            return
        if len(self._running) == 1:
            raise ModelError("llama.cpp's cache is full although the request fits the window. Raise `n_ctx`.")
        job, slot = self._running.popitem()
        self._cache.clear(slot)
        self._cache.release(slot)
        with self._wake:
            self._waiting.appendleft(job)


def _prepare(parts: dict[Job, _Part]) -> None:
    for job, part in parts.items():
        try:
            if part.chunk.outputs:
                job.prepare()
        except Exception as error:
            job.fail(error)


def _cells_for(jobs: list[Job]) -> int:
    """A prefix that they share is held once."""
    ordered = sorted(job.tokens for job in jobs)
    return sum(len(tokens) + _HEADROOM for tokens in ordered) - sum(map(common_length, ordered, ordered[1:]))


def _unread(job: Job, slot: Slot) -> int:
    return len(job.tokens) - len(slot.tokens)


def closed_error() -> ModelError:
    return ModelError("The model has been closed. Use it inside its `with` block, or load it again.")
