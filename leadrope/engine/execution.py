"""Runs tools away from the loop's thread, so that one which hangs can be left behind."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import cache
from typing import Any

from leadrope.engine.backend import Deadline

_POLL_SECONDS = 0.05


class Execution:
    """One call in progress. Without a timeout, a sync function runs in the caller's own thread."""

    def __init__(self, call: Callable[[], Any], timeout: float | None, deadline: Deadline) -> None:
        self._timeout = timeout
        self._deadline = deadline
        self._limit = Deadline(timeout)
        self._future: Future[Any] = Future()
        if timeout is None:
            self._run(call)
        else:
            # A daemon, unlike a pool's thread, does not keep the program alive while it hangs.
            arguments = (self._run, call)
            threading.Thread(target=contextvars.copy_context().run, args=arguments, daemon=True).start()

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
            if not self._future.done():
                raise TimeoutError(
                    "the run's time is up" if self._deadline.passed else f"no result after {self._timeout:g} s"
                )
            return self._future.result()
        finally:
            self._future.cancel()

    def _run(self, call: Callable[[], Any]) -> None:
        self._future.set_running_or_notify_cancel()
        try:
            self._future.set_result(call())
        except BaseException as error:
            self._future.set_exception(error)

    def _wait(self) -> None:
        while not (self._future.done() or self._limit.passed or self._deadline.passed):
            wait([self._future], _POLL_SECONDS)


async def _await(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One loop for all async tools, so that a client which a tool keeps stays usable between calls."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="leadrope-tools", daemon=True).start()
    return loop
