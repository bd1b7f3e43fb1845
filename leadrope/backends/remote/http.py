"""Requests to a model's server, with its errors as ours."""

import json
import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx

from leadrope.errors import BudgetError, ModelError
from leadrope.system.deadline import Deadline
from leadrope.system.networks import addresses_of, is_loopback, is_on_the_internet, is_public, proxy_for

# Timed out, too many requests, a gateway's failures, and 503, which llama-server sends while it loads.
RETRY_STATUSES = (408, 429, 502, 503, 504)
_WAITS = (0.5, 1, 2, 4, 8, 16)
_TRIES_WITHOUT_A_CONNECTION, _MAX_WAIT = 3, 60
# A server on a CPU is silent for as long as it reads the prompt.
_CONNECT_SECONDS, _SILENT_SECONDS = 10, 600
_TOO_LONG = ("exceed_context_size", "context_length_exceeded", "maximum context length", "maximum model length")
_JSON = {"Content-Type": "application/json"}


class ServerRefused(ModelError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Server:
    """Threads may share one. It follows no redirect, so prompts and the key go nowhere else."""

    def __init__(self, address: str) -> None:
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL as error:
            raise ModelError(f"The server's address is not valid: {error}.") from None
        if url.userinfo or url.query:
            raise ModelError("A server's address is shown and stored, so it holds no secret. Set `LEADROPE_API_KEY`.")
        self.model = url.fragment
        self.api = str(url.copy_with(fragment=None)).rstrip("/") + "/v1" * (not url.path.strip("/"))
        self.root = self.api.removesuffix("/v1")
        self._key = _key_for(url)
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            trust_env=False,
            proxy=None if is_loopback(url.host) else proxy_for(url, has_secret=bool(self._key)),
            verify=httpx.create_ssl_context() if url.scheme == "https" else True,  # This reads `SSL_CERT_FILE`.
            limits=httpx.Limits(max_connections=None),
        )

    def json(self, url: str, body: Any = None) -> Any:
        with self._response(url, body, Deadline()) as response:
            return json.loads(response.read())

    def events(self, url: str, body: Any, deadline: Deadline) -> Generator[Any, None, None]:
        """The data of a stream of server-sent events, until the deadline. Closing it hangs up."""
        with suppress(TimeoutError), self._response(url, body, deadline) as response:
            has_events = False
            for line in _lines(response):
                kind, _, data = line.partition(":")
                if deadline.passed or data.strip() == "[DONE]":
                    return
                if kind in ("data", "error") and data.strip():
                    event, has_events = json.loads(data), True
                    if kind == "error" or not isinstance(event, dict) or event.get("error"):
                        raise self._error(data, 500)
                    yield event
            if not has_events:
                raise ModelError(f"{url} sent no stream of events. Is it a model's server?")

    def close(self) -> None:
        self._client.close()

    @contextmanager
    def _response(self, url: str, body: Any, deadline: Deadline) -> Iterator[httpx.Response]:
        try:
            response = self._send_with_retries(url, body, deadline)
            try:
                yield response
            finally:
                response.close()
        except httpx.HTTPError as error:
            if deadline.passed:
                raise TimeoutError from None
            raise ModelError(f"No answer from {self.root}: {str(error) or type(error).__name__}.") from None
        except (ValueError, LookupError) as error:
            if isinstance(error, BudgetError):
                raise
            raise ServerRefused(f"{url} does not answer as a model's server does.", 404) from None

    def _send_with_retries(self, url: str, body: Any, deadline: Deadline) -> httpx.Response:
        """Nothing is tried again once a reply has begun."""
        content = None if body is None else json.dumps(body)
        for attempt, wait in enumerate((*_WAITS, None), 1):
            timeout = httpx.Timeout(max(min(_SILENT_SECONDS, deadline.seconds_left), 0.01), connect=_CONNECT_SECONDS)
            request = self._client.build_request(
                "POST" if content else "GET", url, content=content, timeout=timeout, headers=_JSON
            )
            try:
                response = self._client.send(request, stream=True)
            except (httpx.ConnectError, httpx.RemoteProtocolError, httpx.ReadError):
                if wait is None or attempt >= _TRIES_WITHOUT_A_CONNECTION:
                    raise
            else:
                if response.is_success:
                    return response
                if response.has_redirect_location:
                    response.close()
                    moved = f"it redirects to {response.headers['location']}, and no redirect is followed"
                    raise self._error(moved, response.status_code)
                text, asked = response.read().decode(errors="replace"), response.headers.get("retry-after", "")
                if wait is not None and asked.isdecimal():
                    wait = int(asked)
                if response.status_code not in RETRY_STATUSES or wait is None or wait > _MAX_WAIT:
                    raise self._error(text, response.status_code)
            time.sleep(min(wait, deadline.seconds_left))
            if deadline.passed:
                raise TimeoutError
        raise AssertionError("the last try returns or raises")

    def _error(self, text: str, status: int) -> Exception:
        reason: Any = text
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            reason = json.loads(text)
            reason = reason.get("error", reason)  # Ollama's may be a string, and vLLM's at the top.
            reason = reason["message"]
        hint = " Set `LEADROPE_API_KEY`." if status in (401, 403) else ""
        said = str(reason).replace(self._key, "***") if self._key else str(reason)  # Some quote the key they refuse.
        message = f"{self.root} answered HTTP {status}: {said[:300].strip().rstrip('.') or 'no reason given'}.{hint}"
        return BudgetError(message) if any(sign in text for sign in _TOO_LONG) else ServerRefused(message, status)


def _key_for(url: httpx.URL) -> str:
    key = os.environ.get("LEADROPE_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):  # httpx would quote it in its error.
        raise ModelError("`LEADROPE_API_KEY` holds a line break or a character that is not ASCII. Set it again.")
    if key and url.scheme == "http" and _may_cross_the_internet(url.host):
        raise ModelError(
            f"`LEADROPE_API_KEY` would cross the internet to {url.host} unencrypted. "
            "Use `https://` or an SSH tunnel, or unset the key if it is another server's."
        )
    return key


def _may_cross_the_internet(host: str) -> bool:
    if not (addresses := addresses_of(host)):
        raise ModelError(f"The server's host `{host}` was not found, so it is not sent `LEADROPE_API_KEY` unencrypted.")
    return is_on_the_internet(host, addresses) or any(map(is_public, addresses))


def _lines(response: httpx.Response) -> Iterator[str]:
    """`iter_lines` would also break at U+2028, which JSON may hold as it is."""
    rest = ""
    for text in response.iter_text():
        *lines, rest = (rest + text).split("\n")
        yield from lines
    yield rest
