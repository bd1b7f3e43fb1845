"""Joins an item of a listing with its own page."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from leadrope.collect.extraction.records import Record
from leadrope.collect.rows import Evidence
from leadrope.collect.sources import Source
from leadrope.passwords import split_login


def has_gaps(item: Record) -> bool:
    return any(evidence.quote is None for evidence in item.evidence.values())


def own_page(item: Record, listing: Source) -> Source | None:
    """A saved listing may lead to the files in its folder that are not hidden, and to no others."""
    if item.link.startswith(("http://", "https://")):
        return Source("item", split_login(item.link)[0])
    if listing.kind != "file" or not item.link:
        return None
    with suppress(ValueError):
        folder = Path(listing.name).parent
        inner = (folder / unquote(urlsplit(item.link).path)).resolve().relative_to(folder.resolve())
        if not any(part.startswith(".") for part in inner.parts):
            return Source("file", str(folder / inner))
    return None


def joined(item: Record, page: Record, name: str) -> Record:
    """The listing's values stay, and the page's fill its gaps."""
    evidence = dict[str, Evidence]()
    for path, own in item.evidence.items():
        found = {key: one for key, one in page.evidence.items() if key == path or key.startswith(f"{path}.")}
        marked = {key: replace(one, before=f"[{name}] {one.before}") for key, one in found.items()}
        evidence |= marked if own.quote is None else {path: own}
    return Record(_filled(item.data, page.data), evidence, item.link)


def _filled(value: Any, other: Any) -> Any:
    if isinstance(value, dict):
        return {key: _filled(member, other[key]) for key, member in value.items()}
    return other if value is None else value
