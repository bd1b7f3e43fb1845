"""Keeps requests away from the user's own machine and network."""

import socket
from collections.abc import Collection

import httpx

from leadrope.errors import SourceError
from leadrope.networks import is_public
from leadrope.sources.web.manners import Unavailable


class Private(SourceError):
    """The host is on the user's own machine or network, and was not allowed."""


class GuardedTransport(httpx.HTTPTransport):
    """Resolves each host once, checks the addresses and connects to one of those, on redirects too."""

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        # Connections are keyed by address here, so one that is kept could serve another host's name.
        super().__init__(limits=httpx.Limits(max_keepalive_connections=0))
        self._allowed = {host.lower() for host in allowed_hosts}

    def allow(self, url: httpx.URL) -> None:
        """Its host, on that port alone."""
        self._allowed.add(_with_port(url))

    def allows(self, url: httpx.URL) -> bool:
        return not self._allowed.isdisjoint((url.host, url.netloc.decode(), _with_port(url)))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if self.allows(url):
            return super().handle_request(request)
        host = url.raw_host.decode()
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Unavailable(f"the host `{url.host}` was not found") from None
        addresses = [str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0] != socket.AF_INET)]
        if not all(map(is_public, addresses)):
            raise Private(f"`{url.host}` is a private address. To allow it, pass `--allow-host {url.host}`")
        extensions = {**request.extensions, "sni_hostname": host}
        pinned = httpx.Request(
            request.method, url.copy_with(host=addresses[0]), headers=request.headers, extensions=extensions
        )
        return super().handle_request(pinned)


def _with_port(url: httpx.URL) -> str:
    return f"{url.host}:{url.port or ('443' if url.scheme == 'https' else '80')}"
