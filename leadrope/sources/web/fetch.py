"""HTTP within limits of time and size, behind the address guard, and by each host's own rules."""

import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from protego import Protego

from leadrope.errors import SourceError
from leadrope.sources.web.addresses import GuardedTransport
from leadrope.sources.web.manners import Pace, Unavailable, retry_after

MAX_BYTES = 5_000_000
MAX_PDF_BYTES = 30_000_000
MAX_REDIRECTS = 5

_AGENT = "leadrope"
_HEADERS = {"User-Agent": f"{_AGENT} (a research agent)", "Accept-Encoding": "gzip"}
_NO_COOKIES = CookieJar(DefaultCookiePolicy(allowed_domains=()))
_TRIES = 3
_BUSY = (429, 503)
_ROBOTS_SECONDS, _ROBOTS_BYTES = 3600, 512_000


@dataclass(frozen=True)
class Response:
    url: str
    """After redirects."""
    status: int
    headers: httpx.Headers
    body: bytes


class Fetcher:
    """Threads may share one. Its errors give only the reason, for the caller to place.

    Args:
        allowed_hosts: Those that may be private.
        seconds: For a page in all: its robots.txt, waits, redirects and retries included.
        gap: The least seconds between two requests to a host.
    """

    def __init__(self, allowed_hosts: Collection[str] = (), *, seconds: float = 20, gap: float = 0.5) -> None:
        self.guard = GuardedTransport(allowed_hosts)
        self._client = httpx.Client(transport=self.guard, headers=_HEADERS, cookies=_NO_COOKIES)
        self._seconds, self._gap = seconds, gap
        self._pace = Pace()
        self._robots: dict[str, tuple[float, Protego]] = {}
        self._robots_locks = defaultdict[str, threading.Lock](threading.Lock)

    def get(self, url: str, headers: Mapping[str, str] | None = None, *, crawling: bool = True) -> Response:
        """The last response, of any status. A request to a service that the user chose is not `crawling`."""
        return self._follow(url, headers or {}, time.monotonic() + self._seconds, crawling=crawling)

    def _follow(self, address: str, headers: Mapping[str, str], deadline: float, *, crawling: bool) -> Response:
        try:
            url = httpx.URL(address)
            for _ in range(MAX_REDIRECTS + 1):  # By hand: each new address has its own robots.txt and pace.
                if url.scheme not in ("http", "https") or not url.host:
                    raise SourceError(f"`{url}` is not a web address")
                gap = max(self._gap, self._crawl_delay(url, deadline)) if crawling else 0
                response = self._patiently(url, headers, gap, deadline)
                if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                    return response
                url = url.join(response.headers["location"])
        except (httpx.InvalidURL, UnicodeError) as error:
            raise SourceError(f"it is not a valid address: {error}") from None
        raise SourceError(f"it redirects more than {MAX_REDIRECTS} times")

    def _crawl_delay(self, url: httpx.URL, deadline: float) -> float:
        """The delay that robots.txt asks for. Raises if that forbids the page."""
        origin = str(url.copy_with(raw_path=b"/robots.txt", fragment=None))
        with self._robots_locks[origin]:
            expires, rules = self._robots.get(origin, (0, None))
            if rules is None or expires < time.monotonic():
                found = self._follow(origin, {}, deadline, crawling=False)
                # RFC 9309: a missing file allows everything, and a server error nothing.
                if found.status >= 500 or found.status in _BUSY:
                    raise Unavailable(f"its robots.txt answered HTTP {found.status}")
                rules = Protego.parse(found.body[:_ROBOTS_BYTES].decode("utf-8-sig", "replace"))
                self._robots[origin] = time.monotonic() + _ROBOTS_SECONDS, rules
        if not rules.can_fetch(str(url), _AGENT):
            raise SourceError("the site's robots.txt forbids it")
        return rules.crawl_delay(_AGENT) or 0

    def _patiently(self, url: httpx.URL, headers: Mapping[str, str], gap: float, deadline: float) -> Response:
        for attempt in range(_TRIES):
            self._pace.wait(url.host, gap, deadline)
            if (response := self._once(url, headers, deadline)).status not in _BUSY:
                break
            asked = retry_after(response.headers.get("retry-after"))
            self._pace.hold(url.host, self._gap * 2 ** (attempt + 1) if asked is None else asked)
        return response

    def _once(self, url: httpx.URL, headers: Mapping[str, str], deadline: float) -> Response:
        left = max(deadline - time.monotonic(), 0.001)
        try:
            with _hanging_up_after(left) as trace:
                with self._client.stream(
                    "GET", url, headers=headers, timeout=left, extensions={"trace": trace}
                ) as reply:
                    body = _body(reply) if reply.is_success else b""
                # A body that runs until the connection closes would look whole after we hung up.
                if time.monotonic() < deadline:
                    return Response(str(url), reply.status_code, reply.headers, body)
        except httpx.HTTPError as error:
            if time.monotonic() < deadline:
                raise Unavailable(str(error).rstrip(".") or type(error).__name__) from None
        raise Unavailable(f"it took over {self._seconds:g} s to arrive")


def _body(response: httpx.Response) -> bytes:
    # Other encodings, and layers of gzip, could turn a single chunk into gigabytes.
    if (encoding := response.headers.get("content-encoding", "").lower()) not in ("", "identity", "gzip", "deflate"):
        raise SourceError(f"it is compressed as `{encoding}`, which was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > (limit := MAX_PDF_BYTES if body.startswith(b"%PDF") else MAX_BYTES):
            raise SourceError(f"it is over {limit // 10**6} MB")
    return bytes(body)


@contextmanager
def _hanging_up_after(seconds: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """A trace hook for httpx, whose time-outs are for each read: a server that drips its headers never meets them."""

    def trace(event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            copy = stack.enter_context(details["return_value"].get_extra_info("socket").dup())  # TLS takes the first.
            timer = threading.Timer(ends - time.monotonic(), hang_up, [copy])
            stack.callback(timer.cancel)
            timer.daemon = True
            timer.start()

    def hang_up(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    ends = time.monotonic() + seconds
    with ExitStack() as stack:
        yield trace
