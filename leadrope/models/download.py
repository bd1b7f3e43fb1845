"""Downloads a large file, and goes on from where an earlier attempt stopped. The Hub's own client starts again."""

from collections.abc import Callable, Mapping
from pathlib import Path

import httpx
from tqdm.auto import tqdm

from leadrope.errors import DownloadError
from leadrope.models import store
from leadrope.passwords import split_login
from leadrope.system.networks import check_proxy


def download(url: str, target: Path, headers: Mapping[str, str], fault: Callable[[Path], str | None]) -> Path:
    """`fault` says what is wrong with the whole file, if anything. Then none of it is kept."""
    address, login = split_login(url)
    headers = {**headers, **({"Authorization": login} if login else {}), "Accept-Encoding": "identity"}
    with store.writing(target):
        if target.exists():
            return target
        part = _Part(target)
        try:
            check_proxy(url)
            part.complete(address, headers)
        except httpx.HTTPStatusError as error:
            raise DownloadError(f"Cannot download `{shown(url)}`: HTTP {error.response.status_code}.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DownloadError(f"Cannot download `{shown(url)}`: {str(error).rstrip('.')}.") from None
        if problem := fault(part.file):
            part.delete()
            raise DownloadError(f"`{shown(url)}` {problem}")
        part.file.replace(target)
        part.delete()
    return target


def shown(url: str) -> str:
    """Without a login or a query, which may be a token or a signature."""
    return split_login(url)[0].partition("?")[0]


class _Part:
    """What has arrived so far, and the server's tag for the version of the file that it is from."""

    def __init__(self, target: Path) -> None:
        self.file, self._tag = (target.with_name(f"{target.name}.{end}") for end in ("part", "tag"))

    @property
    def size(self) -> int:
        return self.file.stat().st_size if self.file.exists() and self._tag.exists() else 0

    def complete(self, url: str, headers: Mapping[str, str]) -> None:
        """A dropped connection is opened again for as long as that gets further."""
        while True:
            before = self.size
            try:
                if self._fetch_rest(url, headers):
                    return
            except httpx.TransportError:
                if self.size <= before:
                    raise

    def delete(self) -> None:
        self.file.unlink(missing_ok=True)
        self._tag.unlink(missing_ok=True)

    def _fetch_rest(self, url: str, headers: Mapping[str, str]) -> bool:
        start = self.size
        rest = {"Range": f"bytes={start}-", "If-Range": self._tag.read_text("utf-8")} if start else {}
        with httpx.stream("GET", url, headers={**headers, **rest}, follow_redirects=True, timeout=60) as response:
            is_rest = response.status_code == httpx.codes.PARTIAL_CONTENT
            is_other_version = is_rest and _tag_of(response) != rest.get("If-Range")  # Some servers ignore If-Range.
            if start and (is_other_version or response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE):
                self.delete()
                return False
            response.raise_for_status()
            if not is_rest:
                self.delete()
                start = 0
                if tag := _tag_of(response):
                    self._tag.write_text(tag, "utf-8")
            length = int(response.headers.get("content-length", 0))
            name, total = httpx.URL(url).path.rpartition("/")[2], start + length if length else None
            bar = tqdm(desc=name, total=total, initial=start, unit="B", unit_scale=True, disable=None)
            with self.file.open("ab") as file, bar:
                for chunk in response.iter_bytes():
                    bar.update(file.write(chunk))
        return True


def _tag_of(response: httpx.Response) -> str | None:
    tag: str | None = response.headers.get("etag")
    return tag if tag and not tag.startswith("W/") else response.headers.get("last-modified")
