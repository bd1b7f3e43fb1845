"""Runs one tool call under a time limit."""

import asyncio
import contextvars
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, NoReturn

from leadrope.system.deadline import Deadline

_POLL_SECONDS = 0.05
_MAX_ALARM_SECONDS = 10**8


class _Alarm(BaseException):
    """Not an `Exception`, so that a tool's own error handling lets it through."""


class Execution:
    """One call in progress.

    A function runs in the caller's thread where it can, because things such as SQLite connections are bound to
    theirs. Only an alarm signal can time it there; without one, it gets a thread that can be left behind.
    """

    def __init__(self, call: Callable[[], Any], timeout: float | None, deadline: Deadline, *, is_timed: bool) -> None:
        self._timeout = timeout
        self._deadline = deadline
        self._limit = Deadline(timeout, within=deadline)
        self._future: Future[Any] = Future()
        if not is_timed:  # Which leaves the alarm to the tools that it calls.
            self._run(call)
        elif _can_use_alarm():
            try:
                with _alarm(self._limit.seconds_left):
                    self._run(call)
            except _Alarm:
                pass
        elif timeout is None:
            self._run(call)
        else:  # A daemon, unlike a pool's thread, does not keep the program alive while it hangs.
            threading.Thread(target=contextvars.copy_context().run, args=(self._run, call), daemon=True).start()

    def start_awaiting(self) -> bool:
        """Wait for the function to return. If it gave an awaitable, start that, and say so."""
        self._wait()
        if not self._future.done() or self._future.exception() or not inspect.isawaitable(self._future.result()):
            return False
        self._future = asyncio.run_coroutine_threadsafe(_await(self._future.result()), _event_loop())
        return True

    def result(self) -> Any:
        """The function's value. Raises what it raised, or `TimeoutError`."""
        try:
            self._wait()
            if self._future.done():
                return self._future.result()
            raise TimeoutError(
                "the run's time is up" if self._deadline.passed else f"no result after {self._timeout} s"
            )
        finally:
            self._future.cancel()

    def _run(self, call: Callable[[], Any]) -> None:
        self._future.set_running_or_notify_cancel()
        try:
            self._future.set_result(call())
        except (Exception, SystemExit) as error:
            self._future.set_exception(error)

    def _wait(self) -> None:
        while not (self._future.done() or self._limit.passed):
            wait([self._future], _POLL_SECONDS)


def _can_use_alarm() -> bool:
    on_main_thread = threading.current_thread() is threading.main_thread()
    return on_main_thread and hasattr(signal, "SIGALRM") and signal.getsignal(signal.SIGALRM) == signal.SIG_DFL


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: Any) -> NoReturn:
        raise _Alarm

    signal.signal(signal.SIGALRM, ring)
    try:
        # It rings again each second, in case the tool's clean-up hangs too.
        signal.setitimer(signal.ITIMER_REAL, min(max(seconds, _POLL_SECONDS), _MAX_ALARM_SECONDS), 1)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)


async def _await(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all async tools, so that a client which a tool keeps stays usable between calls."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="leadrope-tools", daemon=True).start()
    return loop
