"""Joins an item of a listing with its own page."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from leadrope.collect.extraction.records import Record
from leadrope.collect.rows import SURE, Evidence
from leadrope.collect.sources import Source
from leadrope.passwords import split_login


def has_gaps(item: Record) -> bool:
    return any(one.quote is None or one.confidence < SURE for one in item.evidence.values())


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
    """The page fills the listing's gaps, and overrules its guesses: a model finds something for most fields."""
    evidence, taken = dict[str, Evidence](), set[str]()
    for path, own in item.evidence.items():
        found = {key: one for key, one in page.evidence.items() if key == path or key.startswith(f"{path}.")}
        is_bettered = (
            path in found and found[path].quote is not None and own.confidence < min(found[path].confidence, SURE)
        )
        if own.quote is None or (is_bettered and not path.rpartition(".")[2].isdigit()):
            taken.add(path)
            evidence |= {key: replace(one, before=f"[{name}] {one.before}") for key, one in found.items()}
        else:
            evidence[path] = own
    return Record(_filled(item.data, page.data, taken), evidence, item.link)


def _filled(value: Any, other: Any, taken: Collection[str], path: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _filled(one, other[key], taken, f"{path}{key}.") for key, one in value.items()}
    return other if value is None or path.removesuffix(".") in taken else value
