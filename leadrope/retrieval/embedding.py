"""Gives a library's paragraphs their vectors without holding up a question."""

import atexit
import logging
import threading
import time

from tqdm.auto import tqdm

from leadrope.errors import SourceError
from leadrope.models.embedder import Embedder
from leadrope.retrieval.corpus import Corpus
from leadrope.system import cores

log = logging.getLogger("leadrope")

AT_ONCE = 200
"""This many take a second or two, which is worth waiting for."""
_BATCH = 32
_MAX_PAUSE = 10  # So that it gets on even if the model never rests.


class Embedding:
    """Each batch is stored as it is done, so a later process goes on from there."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._corpus: Corpus | None = None
        self._thread: threading.Thread | None = None
        self._stopped = threading.Event()
        self._lock = threading.Lock()

    def catch_up(self, corpus: Corpus) -> None:
        """Embed it now if that is quick, and else in the background."""
        with self._lock:
            if corpus is self._corpus:
                return
            self._stop()
            self._corpus = corpus
            if (waiting := corpus.waiting()) <= AT_ONCE:
                self._embed(corpus, AT_ONCE)
                return
            log.warning(
                "Search by meaning is catching up with %s paragraphs; search by words covers them already. "
                "`leadrope index` finishes that.",
                f"{waiting:,}",
            )
            self._stopped.clear()
            self._thread = threading.Thread(target=self._work, args=(corpus,), name="leadrope-embed", daemon=True)
            self._thread.start()
            atexit.register(self._stop)  # A thread that is killed inside the runtime aborts the process.

    def finish(self, corpus: Corpus) -> None:
        with self._lock, tqdm(None, "Embedding", corpus.waiting(), False, unit=" paragraphs", disable=None) as bar:
            self._stop()
            while done := corpus.embed(self._embedder, AT_ONCE):
                bar.update(done)

    def _work(self, corpus: Corpus) -> None:
        worked = time.monotonic()
        while not self._stopped.is_set():
            if cores.are_free() or time.monotonic() - worked > _MAX_PAUSE:
                if not self._embed(corpus, _BATCH):
                    return
                worked = time.monotonic()
            else:
                self._stopped.wait(0.2)

    def _embed(self, corpus: Corpus, most: int) -> int:
        """A full disk need not stop a search, since words still cover every paragraph."""
        try:
            return corpus.embed(self._embedder, most)
        except SourceError as error:
            log.warning("Search by meaning does not cover every paragraph. %s", error)
            return 0

    def _stop(self) -> None:
        self._stopped.set()
        if self._thread:
            self._thread.join()
            atexit.unregister(self._stop)
        self._thread = None
