"""The decode thread. It alone touches the context, and puts the work of all callers into shared passes."""

import threading
from collections import deque
from collections.abc import Callable

from leadrope.engine.llama.cache import PrefixCache, Slot
from leadrope.engine.llama.job import Job
from leadrope.engine.llama.native import Chunk, Context
from leadrope.errors import ModelError

# Cells kept free for each running job when another is admitted, so that few have to be set back.
_HEADROOM = 64


class Scheduler:
    def __init__(
        self, context: Context, *, window: int, parallel: int, sequences: int, free: Callable[[], None]
    ) -> None:
        self._free = free
        self._context = context
        self._cache = PrefixCache(context, sequences)
        self._window = window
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
                self._pass()
            except Exception as error:  # The callers get it; the thread serves the next ones.
                for job, slot in self._running.items():
                    job.fail(error)
                    self._cache.clear(slot)
        for job in (*self._running, *self._waiting):
            job.fail(closed_error())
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
                while self._waiting and self._has_room(self._waiting[0]):
                    job = self._waiting.popleft()
                    self._running[job] = self._cache.acquire(job.tokens)
                if self._running:
                    return True
                self._wake.wait()
            return False

    def _has_room(self, job: Job) -> bool:
        cells = sum(len(other.tokens) + _HEADROOM for other in (*self._running, job))
        return not self._running or (len(self._running) < self._parallel and cells <= self._window)

    def _pass(self) -> None:
        chunks = self._plan()
        if (rows := self._context.decode(list(chunks.values()))) is None:
            self._make_room()
            return
        for (job, chunk), logits in zip(chunks.items(), rows, strict=True):
            self._running[job].tokens += chunk.tokens
            job.note_pass(chunk.position, len(chunk.tokens))
            if logits is not None:
                try:
                    job.advance(logits)
                except Exception as error:
                    job.fail(error)

    def _plan(self) -> dict[Job, Chunk]:
        """Fill a batch, least unread first: jobs that are writing never wait behind a long prompt."""
        chunks, room = {}, self._context.batch_size
        for job, slot in sorted(self._running.items(), key=lambda item: len(item[0].tokens) - len(item[1].tokens)):
            start = len(slot.tokens)
            if tokens := job.tokens[start : start + room]:
                chunks[job] = Chunk(slot.sequence, start, tokens, start + len(tokens) == len(job.tokens))
                room -= len(tokens)
        return chunks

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


def closed_error() -> ModelError:
    return ModelError("The model has been closed. Use it inside its `with` block, or load it again.")
