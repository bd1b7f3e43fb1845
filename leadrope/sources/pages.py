"""Fetches a web page, and gives its text."""

import time
from collections.abc import Collection

import httpx

from leadrope.errors import SourceError
from leadrope.messages import Passage
from leadrope.sources.addresses import GuardedTransport

MAX_BYTES = 5_000_000
MAX_SECONDS = 20.0
MAX_REDIRECTS = 5

_HEADERS = {"User-Agent": "leadrope (a research agent)", "Accept-Encoding": "gzip"}


def read_page(url: str, allowed_hosts: Collection[str] = (), seconds: float = MAX_SECONDS) -> Passage:
    import trafilatura  # Slow to import, and most runs never need it.

    try:
        kind, encoding, body = _fetch(url, allowed_hosts, seconds)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise SourceError(f"Cannot fetch {url}: {str(error) or type(error).__name__}.") from None
    if kind in ("text/plain", "text/markdown"):
        text: str | None = body.decode(encoding, errors="replace")
    else:
        text = trafilatura.extract(body, output_format="markdown", include_comments=False, favor_recall=True)
    if not text:
        raise SourceError(f"{url} has no text to read. It may need JavaScript.")
    return Passage(url, text)


def _fetch(url: str, allowed_hosts: Collection[str], seconds: float) -> tuple[str, str, bytes]:
    deadline = time.monotonic() + seconds
    with httpx.Client(transport=GuardedTransport(allowed_hosts), headers=_HEADERS, timeout=seconds) as client:
        request = client.build_request("GET", url)
        for _ in range(MAX_REDIRECTS + 1):  # By hand: httpx would read a redirect's body, however large.
            response = client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return _kind(response, url), response.encoding or "utf-8", _body(response, url, deadline)
                request = response.next_request
            finally:
                response.close()
    raise SourceError(f"{url} redirects more than {MAX_REDIRECTS} times.")


def _kind(response: httpx.Response, url: str) -> str:
    if not response.is_success:
        raise SourceError(f"{url} answered HTTP {response.status_code}.")
    kind: str = response.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if not kind.startswith("text/") and kind != "application/xhtml+xml":
        raise SourceError(f"{url} is `{kind}`, not a page of text.")
    if "," in response.headers.get("content-encoding", ""):
        raise SourceError(f"{url} is compressed more than once, which could exhaust the memory.")
    return kind


def _body(response: httpx.Response, url: str, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_BYTES:
            raise SourceError(f"{url} is over {MAX_BYTES // 10**6} MB.")
        if time.monotonic() > deadline:
            raise SourceError(f"{url} took too long to arrive.")
    return bytes(body)
