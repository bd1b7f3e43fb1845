"""Runs native code in a process of its own, where a crash, Ctrl-C or a flood of memory ends only that process."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any, TypeVar, cast

import psutil

from leadrope.errors import LeadropeError
from leadrope.system.background import in_background

T = TypeVar("T")
_WATCH_SECONDS = 0.05
_READY = b"leadrope worker\n"


class WorkerDied(LeadropeError):
    """It crashed or was killed, which need not happen again."""


class Worker:
    """Threads may share one, and take turns. Its process is started when needed, and ends with this one.

    It is not a `multiprocessing` one, which would run the user's script again, or fork a process that has threads.
    """

    def __init__(self, max_bytes: float) -> None:
        self._max_bytes = max_bytes
        self._start_afresh()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._process: psutil.Popen | None = None

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """What a module's function returns or raises there. Past the limit, that is `MemoryError`."""
        with self._lock:
            try:
                process = self._started()
                reply = in_background(lambda: _exchange(process, function, arguments))
                while not wait([reply], _WATCH_SECONDS).done:
                    if process.memory_info().rss > self._max_bytes:
                        raise MemoryError
                result, error = reply.result()
            except BaseException as failure:
                self.close()
                if isinstance(failure, EOFError | OSError | pickle.UnpicklingError | psutil.Error):
                    raise WorkerDied("the work on it crashed, perhaps for lack of memory") from None
                raise
        if error:
            raise error
        return cast(T, result)

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError, psutil.Error), process:
                process.kill()

    def _started(self) -> psutil.Popen:
        if self._process is None or self._process.poll() is not None:
            self.close()
            paths = [path for path in sys.path if isinstance(path, str)]
            program = f"import sys; sys.path[:] = {paths!a}; from {__name__} import _serve; _serve({os.getpid()})"
            # With -P, no file in the current folder passes for a module. In its own session, Ctrl-C is left to us.
            self._process = psutil.Popen(
                [sys.executable, "-P", "-c", program], stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True
            )
            while self._process.stdout.readline() not in (_READY, b""):  # Python's start-up may have printed.
                pass
        return self._process


def _exchange(process: psutil.Popen, function: object, arguments: object) -> Any:
    folder = None
    with suppress(OSError):  # It may have been deleted.
        folder = Path.cwd()
    pickle.dump((folder, function, arguments), process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def _serve(owner: int) -> None:
    in_background(lambda: _exit_after(owner))
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints is not to spoil a reply.
    reply = b"\n" + _READY
    while True:
        replies.write(reply)
        replies.flush()
        folder, function, arguments = pickle.load(sys.stdin.buffer)
        try:
            os.chdir(folder or os.sep)
            reply = pickle.dumps((function(*arguments), None))
        except Exception as error:
            reply = pickle.dumps((None, error))


def _exit_after(owner: int) -> None:
    psutil.Process(owner).wait()
    os._exit(1)
