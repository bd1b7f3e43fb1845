"""The links that lead on from a page."""

import mimetypes
import re
from contextlib import suppress
from urllib.parse import urldefrag, urlsplit

from leadrope.collect.pages.layout import Box
from leadrope.collect.pages.page import Page
from leadrope.models import embedder
from leadrope.text import words

MAX_LINKS = 5000

_ONWARD = ("next", "next page", "older posts")
_BACK = ("previous page", "last page", "first page", "more")
_ARROWS = ("›", ">", "→", "»")
_ALIKE = 0.7


def links_on(page: Page, sites: set[str]) -> list[str]:
    anchors = (box for box in page.layout.boxes if box.tag == "a" and "nofollow" not in box.element.get("rel", ""))
    targets = (_target(page, box.element.get("href"), sites) for box in anchors)
    return list(dict.fromkeys(filter(None, targets)))[:MAX_LINKS]


def next_page(page: Page, sites: set[str]) -> str | None:
    for element in page.root.iter("link", "a"):
        if "next" in element.get("rel", "").lower().split() and (url := _target(page, element.get("href"), sites)):
            return url
    anchors = {
        box: url
        for box in page.layout.boxes
        if box.tag == "a" and (url := _target(page, box.element.get("href"), sites))
    }
    texts = {box: (page.layout.of(box) or box.element.get("aria-label", "")).lower() for box in anchors}
    short = [box for box in anchors if len(texts[box]) < 24][-200:]  # A pager is near the end.
    likeness = embedder.load().likeness([words.of_name(texts[box]) for box in short], [*_ONWARD, *_BACK])
    found = (
        *(box for box, row in zip(short, likeness, strict=True) if row.argmax() < len(_ONWARD) and row.max() > _ALIKE),
        *(box for box in short if _is_named_next(box)),
        *(box for arrow in _ARROWS for box in short if texts[box] == arrow),
        *(box for box in short if _follows_own_number(page, box)),
    )
    return anchors[found[0]] if found else None


def site_of(url: str) -> str:
    return re.split("[/?#]", url.partition("://")[2])[0].lower().removeprefix("www.")


def _target(page: Page, href: str | None, sites: set[str]) -> str | None:
    with suppress(ValueError):
        url = urldefrag(page.absolute(href or "")).url
        kind = mimetypes.guess_type(urlsplit(url).path)[0] or ""
        is_page = not re.match(r"(?:image|audio|video|font)/|.*(?:zip|tar|css|javascript|octet)", kind)
        if url.startswith(("http://", "https://")) and site_of(url) in sites and is_page and url != page.url:
            return url
    return None


def _is_named_next(box: Box) -> bool:
    names = (one.element.get(key, "") for one in (box, box.parent or box) for key in ("class", "aria-label", "title"))
    return "next" in words.of_name(" ".join(names)).split()


def _follows_own_number(page: Page, box: Box) -> bool:
    """In a pager, the page's own number is the one that is no link, or a link to itself."""
    if not (text := page.layout.of(box)).isdecimal():
        return False
    before = next(
        (run for run in reversed(page.layout.runs) if run.end <= box.start and page.layout.of(run).strip("| ")), None
    )
    if before is None or page.layout.of(before).strip("| ") != str(int(text) - 1):
        return False
    return before.box.tag != "a" or urldefrag(page.absolute(before.box.element.get("href", ""))).url == page.url
