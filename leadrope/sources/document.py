"""The text of a file or page."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from leadrope.errors import SourceError


class Unreadable(SourceError):
    """A document gives no text. The message is only the reason, for the caller to place."""


@dataclass(frozen=True)
class Document:
    parts: Mapping[str, str] = field(default_factory=dict)
    """Texts, by what a citation adds to the source: `#page=3`, or nothing. Offsets count within one."""
    title: str = ""
    """Words to find it by that may not be in the text, such as its file's name."""
