"""Runs a page's scripts in headless Chromium. The browser has no network: a `Fetcher` makes each request for it."""

import os
import shutil
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any

import httpx

from leadrope.errors import SourceError, UsageError
from leadrope.sources.web.fetch import MAX_BYTES, Fetcher, Response
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.system.extras import require

SECONDS = 30
MAX_REQUESTS = 200

_NEEDED = ("document", "script", "xhr", "fetch")
_SETTLING_SECONDS = 10
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
# Whatever gets past the interception, such as a prefetch or WebRTC, finds no host.
_FLAGS = ("--host-resolver-rules=MAP * ~NOTFOUND", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp")


class Browser:
    """Threads may share one. It renders a page at a time, on the thread that Playwright is bound to."""

    def __init__(self, fetcher: Fetcher) -> None:
        require("render", "playwright")
        from playwright import sync_api

        self._api, self._fetcher = sync_api, fetcher
        self._queue: SimpleQueue[tuple[Response, Future[str]] | None] = SimpleQueue()
        started: Future[None] = Future()
        self._thread = threading.Thread(target=self._serve, args=(started,), name="leadrope-browser", daemon=True)
        self._thread.start()
        started.result()

    def render(self, response: Response) -> str:
        """The HTML that a page has once its scripts have run."""
        html: Future[str] = Future()
        self._queue.put((response, html))
        return html.result()

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(timeout=2)

    def _serve(self, started: "Future[None]") -> None:
        with ExitStack() as stack:
            try:
                browser = stack.enter_context(self._api.sync_playwright()).chromium.launch(
                    executable_path=next(filter(None, map(shutil.which, _PROGRAMS)), None),
                    args=_FLAGS,
                    chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # It refuses to, as root.
                    handle_sigint=False,
                )
            except Exception as error:
                reason, advice = str(error).partition("\n")[0], "Install it, or run `playwright install chromium`."
                started.set_exception(UsageError(f"Cannot start Chromium ({reason}). {advice}"))
                return
            started.set_result(None)
            while queued := self._queue.get():
                response, html = queued
                try:
                    html.set_result(self._render(browser, response))
                except Exception as error:  # The caller gets it; the thread serves the next one.
                    html.set_exception(error)

    def _render(self, browser: Any, response: Response) -> str:
        requests = _Requests(self._fetcher, response)
        try:
            with browser.new_context(service_workers="block", accept_downloads=False) as context:
                context.route("**/*", requests.answer)
                context.route_web_socket("**/*", lambda _: None)  # Never connected.
                page = context.new_page()
                page.goto(response.url, timeout=SECONDS * 1000, wait_until="domcontentloaded")
                with suppress(self._api.TimeoutError):  # Some pages never stop polling.
                    page.wait_for_load_state("networkidle", timeout=_SETTLING_SECONDS * 1000)
                root = page.locator("html")
                language, inner = root.get_attribute("lang", timeout=5000) or "", root.inner_html(timeout=5000)
        except self._api.Error as error:
            raise Unavailable(f"Chromium could not render it ({error.message.partition(chr(10))[0]})") from None
        if requests.failure:
            raise Unavailable(requests.failure)
        if len(inner) > 2 * MAX_BYTES:
            raise SourceError(f"it renders to over {2 * MAX_BYTES // 10**6} MB")
        return f"<html lang={language[:20]!r}>{inner}</html>"


class _Requests:
    """Answers the requests of one page, within its limits."""

    def __init__(self, fetcher: Fetcher, page: Response) -> None:
        self._fetcher = fetcher
        self._page: Response | None = page
        self._origin = str(httpx.URL(page.url).join("/"))
        self.failure = ""
        """Why a request to the page's own site failed, if that may pass."""
        self._left = MAX_REQUESTS
        self._ends = time.monotonic() + SECONDS

    def answer(self, route: Any) -> None:
        request, response, self._page = route.request, self._page, None
        if response is None and request.method == "GET" and request.resource_type in _NEEDED:
            response = self._fetched(request)
        if response is None:
            route.abort()
            return
        kind, body = response.headers.get("content-type", "text/html"), response.body
        if response.is_html:  # So that the browser reads the same characters as we would.
            kind, body = "text/html; charset=utf-8", response.text.encode()
        # The server's own rule on other origins stands, so no page reads an allowed private host through us.
        origins = {"access-control-allow-origin": response.headers.get("access-control-allow-origin", "none")}
        route.fulfill(status=response.status, content_type=kind, body=body, headers=origins)

    def _fetched(self, request: Any) -> Response | None:
        self._left -= 1
        if self._left < 0 or time.monotonic() > self._ends:
            return None
        try:
            response = self._fetcher.get(request.url, paced=request.is_navigation_request())
            if response.status >= 500:
                raise Unavailable(f"it answered HTTP {response.status}")
        except SourceError as error:
            if isinstance(error, Unavailable) and request.url.startswith(self._origin):
                self.failure = f"{request.url:.100} did not load: {error}"
            return None
        # The browser sees no redirect, and would take what a private host sent for the first one's.
        final = httpx.URL(response.url)
        return None if final.netloc != httpx.URL(request.url).netloc and self._fetcher.guard.allows(final) else response
