"""Copies of the pages that a job fetched, in which a review shows evidence and tries rules.

A copy that is lost costs only that, so none is synced to disk, and one that cannot be written stops no job.
"""

import gzip
import hashlib
import json
import logging
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from leadrope.collect.pages.content import Content
from leadrope.passwords import without_logins

log = logging.getLogger("leadrope")

VERSION = 1
SUFFIX = ".page"


class Copies:
    """Threads may share one."""

    def __init__(self, output: Path) -> None:
        self.folder = output.with_name(f"{output.name}.pages")

    def keep(self, owner: str, content: Content) -> str:
        """Gives its name, which is the same for as long as the page is. No two sources share a copy."""
        page = {"url": content.url, "html": without_logins(content.html), "was_html": content.was_html}
        data = json.dumps({"leadrope_page": VERSION, "source": owner, **page}).encode()
        name = hashlib.sha256(data).hexdigest()[:32]
        if self.get(name):  # To write it again on a full disk would destroy it.
            return name
        try:
            self.folder.mkdir(exist_ok=True)
            self._path(name).write_bytes(gzip.compress(data, 6, mtime=0))
        except OSError as error:
            self.drop([name])
            log.warning("Cannot keep a copy of %s in `%s`: %s.", owner, self.folder, error.strerror)
        return name

    def get(self, name: str) -> Content | None:
        with suppress(OSError, EOFError, zlib.error, ValueError, LookupError, TypeError):
            data = json.loads(gzip.decompress(self._path(name).read_bytes()))
            if data["leadrope_page"] == VERSION:
                return Content(data["html"], data["url"], data["was_html"])
        return None

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(OSError):
                self._path(name).unlink()

    def clear(self) -> None:
        self.drop(file.stem for file in self.folder.glob(f"*{SUFFIX}"))

    def _path(self, name: str) -> Path:
        return self.folder / Path(name + SUFFIX).name
