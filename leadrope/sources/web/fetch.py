"""HTTP within limits of time and size, behind the address guard, and by each host's own rules."""

import os
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

import httpx
from protego import Protego

from leadrope.errors import SourceError
from leadrope.passwords import split_login
from leadrope.sources.decoding import page_text
from leadrope.sources.web.addresses import GuardedTransport
from leadrope.sources.web.compression import unpacked
from leadrope.sources.web.logins import Logins
from leadrope.sources.web.rate_limit import RateLimit, Unavailable, retry_after

MAX_BYTES = 5_000_000
MAX_PDF_BYTES = 30_000_000
MAX_REDIRECTS = 5

_AGENT = "leadrope"
_NO_COOKIES = CookieJar(DefaultCookiePolicy(allowed_domains=()))
_TRIES = 3
_BUSY, _GATEWAY_FAILED = (429, 503), (502, 504)
_ROBOTS_SECONDS, _ROBOTS_BYTES, _ROBOTS_KEPT = 3600, 512_000, 256


@dataclass(frozen=True)
class Response:
    url: str
    """After redirects."""
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def is_html(self) -> bool:
        return "html" in self.headers.get("content-type", "text/html").partition(";")[0].lower()

    @property
    def text(self) -> str:
        declared = self.headers.get("content-type", "text/html")
        if not (kind := declared.partition(";")[0].strip().lower()).startswith("text/") and not self.is_html:
            raise SourceError(f"it is `{kind}`, not a page of text")
        return page_text(self.body, declared)


def check_status(response: Response) -> None:
    if (status := response.status) >= 500 or status in (206, 408, 429):  # 206 is a part, and we ask for none.
        raise Unavailable(f"it answered HTTP {status}")
    if not httpx.codes.is_success(status):
        raise SourceError(f"it answered HTTP {status}")


class _Dropped(Unavailable):
    """The server took the request, and hung up before the end of its answer."""


@dataclass
class _Fetch:
    """The state of one call of `get`, through all its redirects."""

    headers: Mapping[str, str]
    deadline: float
    logins: Logins
    crawling: bool = False
    paced: bool = False
    max_bytes: int | None = None
    cookies: httpx.Cookies = field(default_factory=httpx.Cookies)
    """Some sites set one and redirect to themselves. They are forgotten with the fetch."""


class Fetcher:
    """Threads may share one. Its errors give only the reason, for the caller to place.

    Args:
        allowed_hosts: Those that may be private.
        seconds: For a page in all: its robots.txt, waits, redirects and retries included.
        gap: The least seconds between two requests to a host.
        patience: The longest wait for a host's turn that does not count towards `seconds`.
    """

    def __init__(
        self, allowed_hosts: Collection[str] = (), *, seconds: float = 20, gap: float = 0.5, patience: float = 0
    ) -> None:
        self.guard = GuardedTransport(allowed_hosts)
        self.logins = Logins()
        headers = {"User-Agent": _user_agent(), "Accept-Encoding": "gzip"}
        self._client = httpx.Client(transport=self.guard, headers=headers, cookies=_NO_COOKIES)
        self._seconds, self._gap, self._patience = seconds, gap, patience
        self._rate_limit = RateLimit()
        self._robots = OrderedDict[str, tuple[float, Protego]]()
        self._robots_locks = [threading.Lock() for _ in range(_ROBOTS_KEPT)]

    def get(
        self,
        url: str,
        headers: Mapping[str, str] | None = None,
        *,
        crawling: bool = True,
        paced: bool = True,
        max_bytes: int | None = None,
        logins: Logins | None = None,
    ) -> Response:
        """The last response, of any status.

        A request to a service that the user chose is not `crawling`, and one for a page's script is not `paced`.
        `logins` stand in for the fetcher's own.
        """
        deadline = time.monotonic() + self._seconds
        fetch = _Fetch(headers or {}, deadline, logins or self.logins, crawling, crawling and paced, max_bytes)
        return self._follow(url, fetch)

    def _follow(self, address: str, fetch: _Fetch) -> Response:
        try:
            url = httpx.URL(split_login(address)[0])
            for _ in range(MAX_REDIRECTS + 1):  # By hand: each new address has its own robots.txt and pace.
                if url.scheme not in ("http", "https") or not url.host:
                    raise SourceError(f"`{url}` is not a web address")
                delay = self._crawl_delay(url, fetch) if fetch.crawling else 0
                response = self._with_retries(url, fetch, max(self._gap, delay) if fetch.paced else 0)
                if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                    return response
                url = url.join(split_login(response.headers["location"])[0])
        except (httpx.InvalidURL, UnicodeError) as error:
            raise SourceError(f"it is not a valid address: {error}") from None
        raise SourceError(f"it redirects more than {MAX_REDIRECTS} times")

    def _crawl_delay(self, url: httpx.URL, fetch: _Fetch) -> float:
        """The delay that robots.txt asks for. Raises if that forbids the page."""
        origin = str(url.copy_with(raw_path=b"/robots.txt", fragment=None))
        with self._robots_locks[hash(origin) % _ROBOTS_KEPT]:
            expires, rules = self._robots.get(origin, (0, None))
            if rules is None or expires < time.monotonic():
                found = self._follow(origin, _Fetch({}, fetch.deadline, fetch.logins))
                # RFC 9309: a missing file allows everything, and a server error nothing.
                if found.status >= 500 or found.status in _BUSY:
                    raise Unavailable(f"its robots.txt answered HTTP {found.status}")
                rules = Protego.parse(found.body[:_ROBOTS_BYTES].decode("utf-8-sig", "replace"))
                self._robots[origin] = time.monotonic() + _ROBOTS_SECONDS, rules
                if len(self._robots) > _ROBOTS_KEPT:
                    self._robots.popitem(last=False)
        if not rules.can_fetch(str(url), _AGENT):
            raise SourceError("the site's robots.txt forbids it")
        return rules.crawl_delay(_AGENT) or 0

    def _with_retries(self, url: httpx.URL, fetch: _Fetch, gap: float) -> Response:
        for attempt in range(1, _TRIES + 1):
            asked_at = time.monotonic()
            self._rate_limit.wait(url.host, gap, fetch.deadline, self._patience)
            fetch.deadline += time.monotonic() - asked_at if self._patience else 0
            try:
                response = self._once(url, fetch)
            except _Dropped:
                if attempt == _TRIES:
                    raise
                continue
            if response.status in _BUSY:
                asked = retry_after(response.headers.get("retry-after"))
                self._rate_limit.hold(url.host, self._gap * 2**attempt if asked is None else asked)
            elif response.status not in _GATEWAY_FAILED:
                break
        return response

    def _once(self, url: httpx.URL, fetch: _Fetch) -> Response:
        headers, deadline = {**fetch.headers, **fetch.logins.headers_for(url)}, fetch.deadline
        left = max(deadline - time.monotonic(), 0.001)
        try:
            with _closing_socket_after(left) as trace:
                request = self._client.build_request(
                    "GET", url, headers=headers, timeout=left, extensions={"trace": trace}
                )
                fetch.cookies.set_cookie_header(request)
                with closing(self._client.send(request, stream=True)) as reply:
                    fetch.cookies.extract_cookies(reply)
                    body = _body(reply, fetch.max_bytes) if reply.is_success else b""
                # A body that runs until the connection closes would look whole after we hung up.
                if time.monotonic() < deadline:
                    return Response(str(url), reply.status_code, reply.headers, body)
        except httpx.HTTPError as error:
            if time.monotonic() < deadline:
                kind = _Dropped if isinstance(error, httpx.RemoteProtocolError | httpx.ReadError) else Unavailable
                raise kind(str(error).rstrip(".") or type(error).__name__) from None
        raise Unavailable(f"it took over {self._seconds:g} s to arrive")


def _user_agent() -> str:
    """Some sites, such as Wikipedia, want to be told how to reach whoever runs a robot."""
    contact = quote(os.environ.get("LEADROPE_CONTACT", "").strip(), safe=" @:/+?=&;,#%")
    return f"{_AGENT}/{version('leadrope')} ({contact or 'a research agent'})"


def _body(response: httpx.Response, max_bytes: int | None) -> bytes:
    if (encoding := response.headers.get("content-encoding", "").lower()) not in ("", "identity", "gzip", "deflate"):
        raise SourceError(f"it is compressed as `{encoding}`, which was not asked for")
    is_packed, most = encoding in ("gzip", "deflate"), max_bytes or MAX_PDF_BYTES

    def check_size(data: bytes | bytearray, may_be_pdf: bool = False) -> None:
        if len(data) > (limit := most if max_bytes or may_be_pdf or data.startswith(b"%PDF") else MAX_BYTES):
            raise SourceError(f"it is over {limit // 10**6} MB")

    received = bytearray()
    for chunk in response.iter_raw():
        received += chunk
        check_size(received, may_be_pdf=is_packed)
    check_size(body := unpacked(bytes(received), most) if is_packed and received else bytes(received))
    return body


@contextmanager
def _closing_socket_after(seconds: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """A trace hook for httpx, whose time-outs are for each read: a server that drips its headers never meets them."""

    def trace(event: str, details: dict[str, Any]) -> None:
        if event.endswith(".connect_tcp.complete"):
            copy = stack.enter_context(details["return_value"].get_extra_info("socket").dup())  # TLS takes the first.
            timer = threading.Timer(ends - time.monotonic(), shut_down, [copy])
            stack.callback(timer.cancel)
            timer.daemon = True
            timer.start()

    def shut_down(connection: socket.socket) -> None:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    ends = time.monotonic() + seconds
    with ExitStack() as stack:
        yield trace
