"""Tells which run of like elements is a listing, which of them are its items, and where each leads."""

from collections.abc import Iterator, Mapping, Sequence

from leadrope.collect.extraction.values import Finding, Findings, anchor_of
from leadrope.collect.pages.items import Item
from leadrope.collect.pages.page import Page
from leadrope.collect.rows import SURE
from leadrope.text import words


def group_holding(page: Page, records: Sequence[Findings], groups: Mapping[str, list[Item]]) -> str | None:
    """The one with most of each record in an item of its own; then the one with most items, and the widest."""
    quotes = [[words.bare(quote) for one in record.values() for quote in one.quotes(page)[:1]] for record in records]

    def merit(name: str) -> tuple[int, bool, int, int]:
        texts, taken, held = [words.bare(item.text) for item in groups[name]], set[int](), 0
        for wanted in quotes:
            free = ((sum(quote in text for quote in wanted), -n) for n, text in enumerate(texts) if n not in taken)
            count, number = max(free, default=(0, 0))
            taken.add(-number)
            held += count
        return held, groups[name][0].is_marked, len(texts), sum(map(len, texts))

    best = max((name for name in groups if len(groups[name]) > 1), key=merit, default=None)
    return best if best and len(records) > 1 and 3 * merit(best)[0] > 2 * sum(map(len, quotes)) else None


def true_items(read: Sequence[tuple[Page, Findings]]) -> Iterator[tuple[Page, Findings]]:
    """An advert or a `Load more` among them has at most one value, and not where the others have their first."""
    usual = {_first_place(item, found) for item, found in read if _filled(found) > 1}
    for item, found in read:
        if _filled(found) > 1 or (_filled(found) and (not usual or _first_place(item, found) in usual)):
            yield item, found


def without_borrowed(item: Page, found: Findings) -> Findings:
    """An item has few words, so for a field that it lacks, a model takes those of another field."""

    def is_borrowed(own: Finding) -> bool:
        surer = (other for other in found.values() if other.confidence > own.confidence)
        return own.confidence < SURE and any(_is_same_text(item, own, other) for other in surer)

    return {field: Finding((), own.confidence) if is_borrowed(own) else own for field, own in found.items()}


def has_link(item: Page) -> bool:
    return any(line.origin == "link" for line in item.stated)


def link_of(item: Page, found: Findings) -> str:
    """The link on its first value that has one, or else its only link. Any other might be `Add to basket`."""
    links = [line for line in item.stated if line.origin == "link" and line.box]
    for reading in (reading for finding in found.values() for reading in finding.readings):
        for line in links:
            if line.box and line.box.start <= reading.start < line.box.end:
                return item.of(line)
    return item.of(links[0]) if len(set(map(item.of, links))) == 1 else ""


def _is_same_text(item: Page, one: Finding, other: Finding) -> bool:
    if not len(one.readings) == len(other.readings) == 1:
        return False
    [first], [second] = one.readings, other.readings
    is_same_place = first.start < second.end and second.start < first.end
    return is_same_place and words.bare(*one.quotes(item)) == words.bare(*other.quotes(item))


def _filled(found: Findings) -> int:
    return sum(bool(finding.readings) for finding in found.values())


def _first_place(item: Page, found: Findings) -> str:
    first = anchor_of(found)
    return [node.place for node in item.nodes if first and node.start <= first.start < node.end][-1]
