"""What every reader gives: texts in plain Markdown, with headings, lists, listings and table rows but no emphasis."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from zipfile import ZipInfo

from leadrope.errors import SourceError

MAX_CHARACTERS = 20_000_000
MAX_UNPACKED_BYTES = 100_000_000

Parts = dict[str, str]
"""Texts, by what a citation adds to the source: `#page=3`, or nothing. Offsets count within one."""


class Unreadable(SourceError):
    """A document gives no text. The message is only the reason, for the caller to place."""


@dataclass(frozen=True)
class Document:
    parts: Parts = field(default_factory=dict)
    title: str = ""
    """Words to find it by that may not be in the text, such as its file's name."""
    is_code: bool = False
    """If so, no mark in it is Markdown."""


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Unreadable(f"it has over {MAX_CHARACTERS:,} characters. Split it")


def check_unpacked(members: Iterable[ZipInfo]) -> None:
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it")
