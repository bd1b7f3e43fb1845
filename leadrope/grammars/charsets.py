"""Sets of characters, as sorted and disjoint inclusive ranges of code points."""

from collections.abc import Iterable

Ranges = tuple[tuple[int, int], ...]

# Surrogates are left out: UTF-8 cannot carry them.
EVERYTHING: Ranges = ((0, 0xD7FF), (0xE000, 0x10FFFF))


def of(characters: Iterable[str]) -> Ranges:
    return union((ord(character), ord(character)) for character in characters)


def between(first: str, last: str) -> Ranges:
    return ((ord(first), ord(last)),)


def union(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def without(ranges: Ranges, removed: Ranges) -> Ranges:
    kept = []
    for low, high in ranges:
        for gap_low, gap_high in removed:
            if gap_low > high:
                break
            if gap_high >= low:
                if gap_low > low:
                    kept.append((low, gap_low - 1))
                low = gap_high + 1
        if low <= high:
            kept.append((low, high))
    return tuple(kept)


def complement(ranges: Ranges) -> Ranges:
    return without(EVERYTHING, ranges)


def encodable(ranges: Ranges) -> Ranges:
    return without(ranges, ((0xD800, 0xDFFF),))


def contains(ranges: Ranges, code: int) -> bool:
    return any(low <= code <= high for low, high in ranges)
