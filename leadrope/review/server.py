"""The review's page and what it asks for. It answers only on loopback, and only its own page."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from leadrope.collect.table.page import page, to_json
from leadrope.errors import LeadropeError, UsageError
from leadrope.review.session import Cell, Review
from leadrope.review.teaching import Proposal, Trial, Withdrawal
from leadrope.serve.guard import Guard, read
from leadrope.serve.problems import Problem, respond

_FOLDER = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",  # The rest is in the page.
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Asked(BaseModel):
    session: str
    id: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    column: NonNegativeInt = 0
    text: str | None = None
    choice: NonNegativeInt = 0
    trial: str = ""


class _Api:
    """Its handlers block the event loop on purpose: the job then has one writer, and Ctrl-C waits for it."""

    def __init__(self, review: Review) -> None:
        self._review, self._session = review, secrets.token_urlsafe()
        self._trials: dict[str, Trial] = {}

    def routes(self) -> list[Route]:
        actions: dict[str, Callable[[_Asked], Any]] = {
            "details": lambda asked: self._review.details(self._cell(asked)),
            "correct": lambda asked: self._review.correct(self._cell(asked), asked.text),
            "undo": lambda asked: self._review.undo(self._cell(asked)),
            "write": lambda _: self._review.write(),
            "propose": lambda asked: self._begin(Proposal(self._review, self._cell(asked), asked.choice)),
            "withdraw": lambda asked: self._begin(Withdrawal(self._review, self._cell(asked))),
            "try": lambda asked: self._trial(asked).advance(),
            "apply": lambda asked: self._trial(asked).apply(),
        }
        posts = (Route(f"/{name}", self._handler(action), methods=["POST"]) for name, action in actions.items())
        return [Route("/", self._page), Route("/table", self._table), *posts]

    async def _page(self, _: Request) -> Response:
        name, data = self._review.output.path.name, [("session", self._session)]
        html = page(name, _FOLDER / "review.js", editor=_FOLDER / "editor.html", data=data)
        return _response("".join(html), "text/html")

    async def _table(self, _: Request) -> Response:
        return _response(self._review.table())

    def _handler(self, action: Callable[[_Asked], Any]) -> Callable[[Request], Awaitable[Response]]:
        async def handle(request: Request) -> Response:
            asked = await read(request, _Asked)
            if asked.session != self._session:  # Its ids may now be those of other rows.
                raise Problem(409, "The review has been started again. Reload the page.")
            return _response(to_json(action(asked)))

        return handle

    def _cell(self, asked: _Asked) -> Cell:
        return self._review.cell(*asked.id, asked.column)

    def _begin(self, trial: Trial) -> str:
        self._trials = {(name := secrets.token_urlsafe()): trial}
        return name

    def _trial(self, asked: _Asked) -> Trial:
        if asked.trial not in self._trials:
            raise UsageError("Another rule has been tried since. Begin again.")
        return self._trials[asked.trial]


def _response(text: str, kind: str = "application/json") -> Response:
    return Response(text.encode(errors="replace"), headers=_HEADERS, media_type=kind)


def application(review: Review) -> Starlette:
    handlers = dict.fromkeys((Problem, LeadropeError, HTTPException), respond)
    return Starlette(routes=_Api(review).routes(), middleware=[Middleware(Guard, "")], exception_handlers=handlers)
