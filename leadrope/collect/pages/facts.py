"""What a page says, and what it calls each thing."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

MAX_TEXT = 10_000

_CAPITALISED = r"(?:[A-Z]\.|[A-ZÀ-ÞĀ-ſΑ-ΩА-Я][\w'’&-]*)"
PROPER_NAME = rf"{_CAPITALISED}(?: (?:(?:de|la|van|von|der|of) ){{0,2}}{_CAPITALISED})*"
ASIDE = re.compile("review|comment|question|related|similar|recommend")

Origin = Literal["text", "JSON-LD", "microdata", "meta", "link", "attribute", "script"]

_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_VOCABULARY = re.compile(r"^https?://schema\.org/")
_MAX_LABEL = 80


class Label(NamedTuple):
    words: str
    weight: float = 1.0
    """How sure it is that these words are about the fact."""
    is_declared: bool = False
    """Whether it was written to say what the fact is, as a caption or a property is and a CSS class need not be."""


@dataclass(frozen=True, eq=False, slots=True)
class Fact:
    text: str
    labels: tuple[Label, ...]
    origin: Origin
    slot: str
    """Its place in the page's template, which is the same for each item of a listing."""
    weight: float = 1.0
    """Lower for what is hidden, struck out, in the margins, or a mixture."""
    start: int = -1
    """Where it stands in the visible text, if it is in the body."""
    is_url: bool = False
    is_cut: bool = False
    is_aside: bool = False
    """Whether it is about something else: a review, a comment or a related item."""

    @property
    def is_for_machines(self) -> bool:
        """Whether it is a value and nothing else, in a form that depends on no locale."""
        return self.origin != "text"


def stated(
    value: str, labels: Iterable[Label], origin: Origin, slot: str, weight: float = 1.0, start: int = -1
) -> list[Fact]:
    """The fact for a value that markup states, unless it is empty."""
    text = " ".join(value[: 2 * MAX_TEXT].replace("\0", " ").split()).encode(errors="replace").decode()
    text = _VOCABULARY.sub("", text)
    is_url = origin == "link" or bool(re.match(r"(?:https?:)?//|/\S+$|data:", text))
    kept = tuple(label for label in labels if label.words)
    fact = Fact(text[:MAX_TEXT], kept, origin, slot, weight, start, is_url, len(text) > MAX_TEXT)
    return [fact] if text and kept else []


@lru_cache(maxsize=2**12)
def words_of(name: str) -> str:
    """`datePublished` and `date_published` are both `date published`."""
    return " ".join(_WORD.findall(name[:_MAX_LABEL])).lower()
