"""Bytes to text. chardet names the encoding: it prefers valid UTF-8, then a declaration that fits, then statistics."""

import chardet
from chardet import EncodingEra
from w3lib.encoding import http_content_type_encoding

from leadrope.sources.document import Unreadable


def encoding_of(data: bytes, era: EncodingEra = EncodingEra.MODERN_WEB) -> str:
    """By default among Unicode and Windows' code pages, which are what people's programs save."""
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=True, compat_names=False)
    if not found["encoding"]:
        raise Unreadable("it is not text")
    return found["encoding"]


def page_text(data: bytes, content_type: str = "") -> str:
    """A server's header outranks the page's own declaration, so chardet is shown it first."""
    declared = http_content_type_encoding(content_type)
    shown = f"<meta charset={declared}>".encode() + data if declared and data[:1] not in b"\xef\xfe\xff" else data
    return data.decode(encoding_of(shown, EncodingEra.ALL), "replace")
