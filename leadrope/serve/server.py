"""Puts the server together, and runs it."""

import os
import socket
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from leadrope.engine import chat_folder
from leadrope.engine.agent import Agent
from leadrope.errors import LeadropeError, UsageError
from leadrope.serve.completions import Completions
from leadrope.serve.guard import Guard
from leadrope.serve.page_files import page_routes
from leadrope.serve.problems import Problem, respond
from leadrope.serve.research import Research
from leadrope.serve.workers import Workers


def application(
    agent: Agent,
    *,
    api_key: str = "",
    queue: int = 32,
    conversations: str | os.PathLike[str] | None = None,
    may_approve: bool = False,
) -> Starlette:
    """An ASGI application. The API offers the agent's model alone, and the page offers the agent.

    Args:
        api_key: Without one, it answers only requests that were addressed to loopback.
        conversations: A folder in which the page's conversations are saved. Every visitor sees them all.
        may_approve: Whether a visitor may approve a call that the agent's own `approve` does not.
    """
    workers = Workers(agent.model.backend.parallel, queue)
    folder = chat_folder.opened(conversations) if conversations else None
    routes = [
        *Completions(agent.model, workers).routes(),
        *Research(agent, workers, folder, may_approve=may_approve).routes(),
        *page_routes(Path(__file__).with_name("page")),
    ]
    handlers = dict.fromkeys((Problem, LeadropeError, HTTPException), respond)
    return Starlette(routes=routes, middleware=[Middleware(Guard, api_key)], exception_handlers=handlers)


def listen(host: str, port: int, api_key: str) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not api_key and not ip_address(address[0]).is_loopback:
            raise UsageError(f"Others could reach `{host}`, so it needs a key. Set `LEADROPE_SERVE_KEY`.")
        listener = socket.create_server(address[:2], family=family, backlog=1024)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or a reply waits 40 ms to be acknowledged.
        return listener
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: Starlette, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3, proxy_headers=False, ws="none")
    uvicorn.Server(config).run([listener])
