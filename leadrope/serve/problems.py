"""Errors in OpenAI's shape."""

import json
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from leadrope.errors import BudgetError, LeadropeError, OutputBudgetError, UsageError

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 500: "server_error"}


class Problem(Exception):
    def __init__(self, status: int, message: str, code: str | None = None, param: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        kind = _TYPES.get(status, "invalid_request_error")
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": code}}

    def response(self) -> Response:
        headers = {"Retry-After": "1"} if self.status == 429 else {}
        return json_response(self.body, self.status, headers)


def problem_of(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if isinstance(error, HTTPException):
        return Problem(error.status_code, error.detail)
    if isinstance(error, BudgetError) and not isinstance(error, OutputBudgetError):
        return Problem(400, str(error), "context_length_exceeded")
    if isinstance(error, UsageError):
        return Problem(400, str(error))
    return Problem(500, str(error) if isinstance(error, LeadropeError) else "The server failed. See its log.")


async def respond(_: Any, error: Exception) -> Response:
    return problem_of(error).response()


def json_response(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, {"Cache-Control": "no-store", **(headers or {})}, "application/json")
