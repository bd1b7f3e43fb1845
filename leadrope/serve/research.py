"""The research page, and the runs that it shows."""

import base64
import json
import secrets
from collections import OrderedDict
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from leadrope.engine import events
from leadrope.engine.agent import Agent
from leadrope.engine.run import Run
from leadrope.formatters.tool_free import show_call
from leadrope.serve.guard import read
from leadrope.serve.problems import Problem
from leadrope.serve.workers import Workers
from leadrope.shapes import Quote
from leadrope.system.deadline import Deadline

_KEPT_RUNS, _SHOWN_RESULT, _MAX_IMAGE = 200, 2000, 5_000_000
_FOLDER = Path(__file__).with_name("page")
_FILES = {
    "/": ("index.html", "text/html"),
    "/page/style.css": ("style.css", "text/css"),
    "/page/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class _Question(BaseModel):
    question: str = Field(max_length=20_000)
    after: str | None = None


class Research:
    def __init__(self, agent: Agent, workers: Workers) -> None:
        self._agent, self._workers = agent, workers
        self._runs = OrderedDict[str, Run]()
        owners = (getattr(tool.function, "__self__", None) for tool in agent.tools)
        self._toolkits: set[Any] = {owner for owner in owners if hasattr(owner, "surroundings")}

    def routes(self) -> list[Route]:
        return [*(Route(path, _file) for path in _FILES), Route("/ask", self._ask, methods=["POST"])]

    async def _ask(self, request: Request) -> Response:
        asked = await read(request, _Question)
        after = self._runs.get(asked.after or "")
        if asked.after and not after:
            raise Problem(404, "The server no longer has this conversation. Start a new one.")
        work = partial(self._news, asked.question, after)
        return self._workers.respond(work, lambda item: json.dumps(item) + "\n", "application/x-ndjson")

    def _news(self, question: str, after: Run | None, wanted: Deadline) -> Generator[Any, None, None]:
        with closing(self._agent.stream(question, after=after, within=wanted)) as stream:
            for event in stream:
                yield from self._told(event)

    def _told(self, event: events.Event) -> Iterator[dict[str, Any]]:
        match event:
            case events.Prompted():
                yield {"writing": ""}
            case events.Text(text):
                yield {"writing": text}
            case events.Called(calls):
                yield from ({"call": show_call(call)} for call in calls)
            case events.Returned(step):
                yield {"result": step.result[:_SHOWN_RESULT], "failed": step.failed}
            case events.Finished(run):
                yield {"answer": self._answer(run)}

    def _answer(self, run: Run) -> dict[str, Any]:
        self._runs[name := secrets.token_urlsafe()] = run
        if len(self._runs) > _KEPT_RUNS:
            self._runs.popitem(last=False)
        images = (path for path in run.files if path.suffix == ".png" and path.stat().st_size <= _MAX_IMAGE)
        return {
            "id": name,
            "stop_reason": run.stop_reason,
            "paragraphs": run.marked(),
            "notes": run.notes,
            "passages": list(map(self._passage, run.citations or run.closest)),
            "images": [base64.b64encode(path.read_bytes()).decode() for path in images],
        }

    def _passage(self, quote: Quote) -> dict[str, str]:
        before, after = next(filter(None, (toolkit.surroundings(quote) for toolkit in self._toolkits)), ("", ""))
        return {"source": quote.place, "before": before, "quote": quote, "after": after}


async def _file(request: Request) -> Response:
    name, kind = _FILES[request.url.path]
    return FileResponse(_FOLDER / name, headers=_HEADERS, media_type=kind)
