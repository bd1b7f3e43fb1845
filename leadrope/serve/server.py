"""Puts the server together, and runs it."""

import os
import socket
from functools import partial
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from leadrope.engine import chat_folder
from leadrope.engine.agent import Agent
from leadrope.errors import LeadropeError, UsageError
from leadrope.serve.completions import Completions
from leadrope.serve.guard import Guard
from leadrope.serve.problems import Problem, respond
from leadrope.serve.research import Research
from leadrope.serve.workers import Workers

# Not left to `mimetypes`, which on Windows takes whatever the registry says.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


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
        *_page_routes(),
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


def _page_routes() -> list[Route]:
    """`index.html` at the root, and the rest under `/page/`."""
    files = (path for path in Path(__file__).with_name("page").iterdir() if path.suffix in _MEDIA_TYPES)
    return [Route("/" if path.name == "index.html" else f"/page/{path.name}", partial(_file, path)) for path in files]


async def _file(path: Path, _: Request) -> Response:
    return FileResponse(path, headers=_PAGE_HEADERS, media_type=_MEDIA_TYPES[path.suffix])
