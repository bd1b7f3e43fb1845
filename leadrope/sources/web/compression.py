"""Unpacks a gzip or deflate stream within a limit, and notices one that was cut short."""

import zlib

from leadrope.sources.web.rate_limit import Unavailable

GZIP = b"\x1f\x8b"
_WITH_HEADER, _RAW = 47, -15
_MAX_MEMBERS = 1000


def unpacked(data: bytes, limit: int) -> bytes:
    """More than `limit` bytes mean that there is more. httpx would give half a stream as if it were whole."""
    whole = b""
    for _ in range(_MAX_MEMBERS):
        stream = zlib.decompressobj(_WITH_HEADER if data.startswith((GZIP, b"\x78")) else _RAW)
        try:
            whole += stream.decompress(data, limit + 1 - len(whole))
        except zlib.error:
            break
        if len(whole) > limit or (stream.eof and not stream.unused_data.startswith(GZIP)):
            return whole
        if not (data := stream.unused_data):
            break
    raise Unavailable("its compressed data is cut short or damaged")
