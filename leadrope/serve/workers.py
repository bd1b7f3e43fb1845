"""Runs the blocking engine for requests that come and go."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from leadrope.errors import LeadropeError
from leadrope.serve.problems import Problem, json_response, problem_of
from leadrope.system.deadline import Deadline

log = logging.getLogger("leadrope")

Work = Callable[[Deadline], Generator[Any, None, None]]

_END = object()


class Workers:
    """A thread for each sequence of the model, so that their requests share passes; and a bounded queue."""

    def __init__(self, parallel: int, queue: int) -> None:
        self._pool = ThreadPoolExecutor(parallel, "leadrope-serve")
        self._room = threading.Semaphore(parallel + queue)

    async def items(self, work: Work, deadline: Deadline) -> AsyncGenerator[Any, None]:
        """What the work yields, and then any error that it raised."""
        if not self._room.acquire(blocking=False):
            yield Problem(429, "The queue is full. Try again shortly.", "rate_limit_exceeded")
            return
        loop, outbox = asyncio.get_running_loop(), asyncio.Queue[Any]()

        def post(item: Any) -> None:
            with suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(outbox.put_nowait, item)

        def run() -> None:
            try:
                with closing(work(deadline)) as items:
                    while not deadline.passed and (item := next(items, _END)) is not _END:
                        post(item)
            except Exception as error:
                if not isinstance(error, LeadropeError | Problem):
                    log.exception("A request failed: %r", error)
                post(problem_of(error))
            post(_END)

        future = self._pool.submit(run)
        future.add_done_callback(lambda _: self._room.release())
        try:
            while (item := await outbox.get()) is not _END:
                yield item
        finally:
            future.cancel()


class WorkResponse(Response):
    """The work's first item as JSON, or all of them as server-sent events.

    It holds the status back until the first item, and ends the work as soon as the client hangs up.
    """

    def __init__(self, workers: Workers, work: Work, *, stream: bool) -> None:
        super().__init__()
        self._workers, self._work, self._stream = workers, work, stream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def hung_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        deadline = Deadline()
        tasks = [asyncio.create_task(self._answer(deadline, scope, send)), asyncio.create_task(hung_up())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            deadline.cancel()
            for task in tasks:
                task.cancel()

    async def _answer(self, deadline: Deadline, scope: Scope, send: Send) -> None:
        items = self._workers.items(self._work, deadline)
        first = await anext(items)

        async def events() -> AsyncIterator[str]:
            yield _event(first)
            async for item in items:
                yield _event(item.body if isinstance(item, Problem) else item)

        if isinstance(first, Problem) or not self._stream:
            response = first.response() if isinstance(first, Problem) else json_response(first)
            await response(scope, asyncio.Future, send)
        else:
            stream = StreamingResponse(events(), 200, {"Cache-Control": "no-store"}, "text/event-stream")
            await stream.stream_response(send)


def _event(item: Any) -> str:
    return f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n"
