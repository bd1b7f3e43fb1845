"""Runs native code in a process of its own, where a crash, Ctrl-C or a flood of memory ends only that process."""

import os
import pickle
import signal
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


class WorkerDied(LeadropeError):
    """It crashed, or took too much memory."""


class Worker:
    """Threads may share one, and take turns. Its process is started when needed, and ends with this one.

    It is not a `multiprocessing` one, which would run the user's script again, or fork a process that has threads.
    """

    def __init__(self, max_bytes: float) -> None:
        self._max_bytes, self._lock = max_bytes, threading.Lock()
        self._process: psutil.Popen | None = None
        self._owner = os.getpid()

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """What a module's function returns or raises there."""
        with self._lock:
            process = self._started()
            try:
                reply = in_background(lambda: _exchange(process, (Path.cwd(), function, arguments)))
                while not wait([reply], _WATCH_SECONDS).done:
                    if process.memory_info().rss > self._max_bytes:
                        raise WorkerDied(f"it takes over {self._max_bytes / 1e9:g} GB of memory")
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
        if process and self._owner == os.getpid():
            with suppress(OSError, psutil.Error), process:
                process.kill()

    def _started(self) -> psutil.Popen:
        if self._process is None or self._owner != os.getpid() or self._process.poll() is not None:
            self.close()
            # With -P, a file in the current folder cannot pass for a module before the path is set.
            program = f"import sys; sys.path[:] = {sys.path!a}; from {__name__} import _serve; _serve()"
            command, self._owner = [sys.executable, "-P", "-c", program], os.getpid()
            self._process = psutil.Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        return self._process


def _exchange(process: psutil.Popen, call: object) -> Any:
    pickle.dump(call, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints is not to spoil a reply.
    while True:  # Until the caller's end of the pipe closes.
        folder, function, arguments = pickle.load(sys.stdin.buffer)
        try:
            os.chdir(folder)
            reply = pickle.dumps((function(*arguments), None))
        except Exception as error:
            reply = pickle.dumps((None, error))
        replies.write(reply)
        replies.flush()
