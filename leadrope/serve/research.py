"""What the research page asks the server."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from leadrope.engine.agent import Agent
from leadrope.serve import views
from leadrope.serve.conversations import Conversation, Conversations
from leadrope.serve.guard import read
from leadrope.serve.pending import PendingTurn
from leadrope.serve.problems import Problem, json_response
from leadrope.serve.questions import Question, answer, toolkit_among, toolkit_of
from leadrope.serve.workers import Workers
from leadrope.system.deadline import Deadline
from leadrope.tools import Documents, Memory


class _Decision(BaseModel):
    name: str
    is_allowed: bool


class Research:
    """Its conversations are changed only in the server's event loop, so they need no lock."""

    def __init__(self, agent: Agent, workers: Workers, folder: Path | None, *, may_approve: bool) -> None:
        self._agent, self._workers, self._may_approve = agent, workers, may_approve
        self._conversations = Conversations(agent, folder)
        self._documents, self._memory = toolkit_among(agent, Documents), toolkit_among(agent, Memory)

    def routes(self) -> list[Route]:
        one = "/api/conversations/{name}"
        return [
            Route("/api/about", self._about),
            Route("/api/library", self._library),
            Route("/api/conversations", self._list),
            Route("/api/conversations", self._ask, methods=["POST"]),
            Route(one, self._ask, methods=["POST"]),
            Route(one, self._delete, methods=["DELETE"]),
            Route(one + "/from/{first:int}", self._show),
            Route(one + "/markdown", self._export),
            Route(one + "/stop", self._stop, methods=["POST"]),
            Route(one + "/approval", self._decide, methods=["POST"]),
            Route(one + "/turns/{turn:int}/passages/{passage:int}", self._passage),
        ]

    async def _about(self, _: Request) -> Response:
        folder = self._conversations.folder
        about = {
            "folder": folder and str(folder),
            "remembers": self._memory is not None,
            "has_files": self._documents is not None,
            "has_sources": any(tool.is_source and not tool.remembers for tool in self._agent.tools),
        }
        return json_response(about)

    def _library(self, _: Request) -> Response:
        if self._documents is None:
            raise Problem(404, "The agent has no files.")
        return json_response(asdict(self._documents.inventory()))

    def _list(self, request: Request) -> Response:
        return json_response(self._conversations.listed(request.query_params.get("search", "")))

    async def _ask(self, request: Request) -> Response:
        question, name = await read(request, Question), request.path_params.get("name")
        name, conversation = (name, self._conversations.named(name)) if name else self._conversations.new()
        if conversation.running:
            raise Problem(409, "The last question is still being answered.")

        def work(within: Deadline) -> Any:
            return answer(question, conversation.chat, pending.ask_approval if self._may_approve else None, within)

        conversation.pending = pending = PendingTurn(question.text, len(conversation.turns), work, self._workers)
        return json_response({"name": name})

    async def _show(self, request: Request) -> Response:
        conversation = self._named(request)
        turns, pending = conversation.turns[request.path_params["first"] :], conversation.pending
        latest = pending.view() if pending and (pending.is_running or pending.failure) else None
        return json_response(
            {"turns": await run_in_threadpool(lambda: list(map(views.turn, turns))), "pending": latest}
        )

    async def _export(self, request: Request) -> Response:
        return json_response("\n".join(turn.run.markdown() for turn in self._named(request).turns))

    async def _stop(self, request: Request) -> Response:
        if running := self._named(request).running:
            await running.stop()
        return json_response(None)

    async def _decide(self, request: Request) -> Response:
        decision = await read(request, _Decision)
        if running := self._named(request).running:
            running.decide(decision.name, is_allowed=decision.is_allowed)
        return json_response(None)

    async def _delete(self, request: Request) -> Response:
        await self._conversations.delete(request.path_params["name"])
        if self._memory:
            await run_in_threadpool(self._memory.refresh)
        return json_response(None)

    async def _passage(self, request: Request) -> Response:
        try:
            turn = self._named(request).turns[request.path_params["turn"]]
            quote = views.quotes_of(turn)[request.path_params["passage"]]
        except IndexError:
            raise Problem(404, "There is no such passage.") from None
        toolkits = {toolkit for toolkit in map(toolkit_of, self._agent.tools) if hasattr(toolkit, "surroundings")}
        found = filter(None, (toolkit.surroundings(quote) for toolkit in toolkits))
        return json_response(views.passage(quote, await run_in_threadpool(lambda: next(found, None))))

    def _named(self, request: Request) -> Conversation:
        return self._conversations.named(request.path_params["name"])
