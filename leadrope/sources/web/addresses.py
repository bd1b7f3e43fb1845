"""Keeps requests away from the user's own machine and network, with a proxy or without."""

import functools
from collections.abc import Collection

import httpx

from leadrope.errors import SourceError
from leadrope.sources.web.rate_limit import Unavailable
from leadrope.system.networks import addresses_of, is_on_the_internet, proxy_for


class Private(SourceError):
    """The host is on the user's own machine or network, and was not allowed."""


class GuardedTransport(httpx.BaseTransport):
    """Resolves each host once, checks the addresses and connects to one of those, on redirects too.

    A proxy is given the name, since it may filter by that, and may be the only one that can resolve it.
    """

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        self._allowed = {host.lower() for host in allowed_hosts}
        self._through = functools.cache(_transport)

    def allow(self, url: httpx.URL) -> None:
        """Its host, on that port alone."""
        self._allowed.add(with_port(url))

    def allows(self, url: httpx.URL) -> bool:
        return not self._allowed.isdisjoint((url.host, url.netloc.decode(), with_port(url)))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url, host = request.url, request.url.raw_host.decode()
        proxy = proxy_for(url, has_secret="authorization" in request.headers)
        if not self.allows(url):
            if not (addresses := addresses_of(host)) and not proxy:
                raise Unavailable(f"the host `{url.host}` was not found")
            if not is_on_the_internet(host, addresses):
                raise Private(f"`{url.host}` is a private address. To allow it, pass `--allow-host {url.host}`")
            if not proxy:
                pinned, extensions = url.copy_with(host=addresses[0]), {**request.extensions, "sni_hostname": host}
                request = httpx.Request(request.method, pinned, headers=request.headers, extensions=extensions)
        return self._through(proxy).handle_request(request)


def with_port(url: httpx.URL) -> str:
    return f"{url.host}:{url.port or ('443' if url.scheme == 'https' else '80')}"


def _transport(proxy: str | None) -> httpx.HTTPTransport:
    # Connections are keyed by address here, so one that is kept could serve another host's name.
    return httpx.HTTPTransport(proxy=proxy, limits=httpx.Limits(max_keepalive_connections=0))
