"""The passwords that the user wrote into addresses. Each goes to its own scheme, host and port, and nowhere else."""

from collections.abc import Iterable
from contextlib import suppress

import httpx

from leadrope.errors import UsageError
from leadrope.passwords import split_login
from leadrope.sources.web.addresses import with_port


class Logins:
    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._headers: dict[str, str] = {}
        for url in urls:
            self.take(url)

    def __bool__(self) -> bool:
        return bool(self._headers)

    def take(self, url: str) -> str:
        """Keep the address's login, and give the address without it."""
        address, header = split_login(url)
        with suppress(httpx.InvalidURL, UnicodeError):  # Fetching it will say why.
            if header and self._headers.setdefault(origin := _origin(httpx.URL(address)), header) != header:
                raise UsageError(f"There are two different logins for {origin}. Use one at a time.")
        return address

    def headers_for(self, url: httpx.URL) -> dict[str, str]:
        # A site that is named by `http://` usually redirects to its own `https://`.
        plain = url.copy_with(scheme="http") if url.port is None else url
        header = self._headers.get(_origin(url)) or self._headers.get(_origin(plain))
        return {"Authorization": header} if header else {}


def _origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{with_port(url)}"
