"""The addresses in a sitemap, as sitemaps.org defines it."""

import io
import re

from lxml import etree

from leadrope.errors import SourceError
from leadrope.sources.web.compression import GZIP, unpacked

MAX_SITEMAP_BYTES = 52_428_800


def is_sitemap(address: str) -> bool:
    return bool(re.search(r"\.xml(?:\.gz)?(?:$|\?)", address, re.IGNORECASE))


def read_sitemap(data: bytes) -> tuple[list[str], list[str]]:
    """Its pages, and the sitemaps that it lists in turn."""
    found: dict[str, list[str]] = {"url": [], "sitemap": []}
    try:
        if data.startswith(GZIP):
            data = unpacked(data, MAX_SITEMAP_BYTES)
        if len(data) > MAX_SITEMAP_BYTES:
            raise SourceError("it is over the 50 MB that a sitemap may have")
        entries = etree.iterparse(io.BytesIO(data.lstrip()), tag=("{*}url", "{*}sitemap"), resolve_entities=False)
        for _, entry in entries:
            if address := (entry.findtext("{*}loc") or "").strip():
                found[etree.QName(entry).localname].append(address)
            entry.clear()
    except etree.LxmlError as error:
        raise SourceError(f"it is not a whole sitemap ({error})") from None
    if etree.QName(entries.root).localname not in ("urlset", "sitemapindex"):
        raise SourceError("it is not a sitemap")
    return found["url"], found["sitemap"]
