"""Finds a PDF's running headers and footers, which stand in the middle of whatever goes on over a page."""

import re
from collections.abc import Sequence

_NEAR = (-4, -2, -1, 1, 2, 4)  # Left and right pages may have different ones.


def running_lines(pages: Sequence[str]) -> list[set[str]]:
    """For each page, its first and last lines that two pages nearby also have, but for their numbers."""
    edges = [_edges(page) for page in pages]
    shapes = [set(map(_shape, lines)) for lines in edges]

    def is_running(line: str, page: int) -> bool:
        near = [page + step for step in _NEAR if 0 <= page + step < len(pages)]
        if line.startswith("#"):  # "Question 2" is a true heading, and so is a title where it first stands.
            return sum(line in edges[other] for other in near) > 1 and any(line in edges[o] for o in near if o < page)
        return sum(_shape(line) in shapes[other] for other in near) > 1

    return [{line for line in lines if is_running(line, page)} for page, lines in enumerate(edges)]


def _edges(page: str) -> set[str]:
    first, last = page.partition("\n\n")[0].strip(), page.rpartition("\n\n")[2].strip()
    return {block for block in (first, last) if block and "\n" not in block}


def _shape(line: str) -> str:
    return re.sub(r"\d+", "0", line)
