"""Keeps out whoever has no key, any other site's page, and a body that is too large."""

import hmac
import re
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from leadrope.serve.problems import Problem

MAX_BODY = 2_000_000

_LOOPBACK = re.compile(r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?", re.IGNORECASE)
_Body = TypeVar("_Body", bound=BaseModel)


class Guard:
    def __init__(self, app: ASGIApp, api_key: str) -> None:
        self._app, self._key = app, api_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))  # It may be mounted under a path.
        problem = self._problem(Headers(scope=scope), path) if scope["type"] == "http" else None
        await (problem.response() if problem else self._app)(scope, receive, send)

    def _problem(self, headers: Headers, path: str) -> Problem | None:
        host = headers.get("host", "")
        if not self._key and not _LOOPBACK.fullmatch(host):  # Or a site could point its own name at this machine.
            return Problem(403, "Without a key, the server answers only as `localhost` or `127.0.0.1`.")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return Problem(403, "Another site's page may not use this server.")
        is_public = path == "/" or path.startswith("/page/")  # The page's own files, which then ask for the key.
        given = headers.get("authorization", "").encode("latin-1")
        if self._key and not is_public and not hmac.compare_digest(given, f"Bearer {self._key}".encode()):
            return Problem(401, "The API key is missing or wrong.", "invalid_api_key")
        return None


async def read(request: Request, kind: type[_Body]) -> _Body:
    too_large = Problem(413, f"The request is over {MAX_BODY // 10**6} MB.", "request_too_large")
    if int(request.headers.get("content-length", 0)) > MAX_BODY:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                raise too_large
        return kind.model_validate_json(body)
    except ClientDisconnect:
        raise Problem(400, "The request ended early.") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        reason = first["msg"].removeprefix("Value error, ")
        raise Problem(400, f"`{place}`: {reason}" if place else reason, param=place or None) from None
