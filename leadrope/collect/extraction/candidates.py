"""What the model may write for a field, and where in the page that stands."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import Any

from leadrope.collect.extraction.excerpt import Excerpt
from leadrope.collect.extraction.values import converted, is_converted, occurrences, text_agreement
from leadrope.collect.schema import Field
from leadrope.grammars import from_regex
from leadrope.grammars.nodes import Node, choice, seq
from leadrope.grammars.quotes import spans
from leadrope.text import words
from leadrope.text.locales import Reading

_SUMMARY = from_regex(r'"[^"\\\n]{1,600}"').root


class Candidates:
    def __init__(self, excerpt: Excerpt) -> None:
        self._excerpt, self._page = excerpt, excerpt.page
        self._spelt = cache(self._by_spelling)
        blocks = [self._page.text[start:end].replace('"', "”") for start, end in excerpt.blocks]
        # A model joins an address's lines with commas.
        joined = [text for one in blocks for text in (one.replace("\n", " "), re.sub(r",?\n", ", ", one))]
        self._quote = seq('"', spans(joined), '"')

    def form(self, field: Field) -> Node:
        if is_converted(field) or field.options:
            return choice(*self._spelt(field))
        return _SUMMARY if field.kind == "summary" else self._quote

    def reading(self, field: Field, written: str, *, is_whole: bool, after: int | None) -> Reading | None:
        """Where it stands several times: the first place `after` a position, or else the likeliest."""
        if field.kind == "summary":
            return Reading(written.strip('"'), 0, 0, is_whole)
        if is_converted(field) or field.options:
            spelt = self._spelt(field)
            found = spelt.get(written) or next((spelt[one] for one in spelt if one.startswith(written)), [])
            return _nearest(found, after)
        quote = written.strip('"') if is_whole else written.strip('"').rpartition(" ")[0]  # Its last word may be cut.
        lines = sorted(self._excerpt.lines_for(field), key=lambda line: bool(line.origin))
        places = list(occurrences(quote or written.strip('"'), self._page))
        shown = (Reading("", *one) for line in lines for one in places if line.start <= one[0] < line.end)
        if not (place := _nearest(shown, after)):
            return None
        start, end = self._as_shown(place)
        is_rest_unseen = any(start == line.start for line in lines) and self._excerpt.ends_at(end)
        if is_rest_unseen or not is_whole:
            end = self._page.end_of_passage(end, with_like_lines=not is_whole)
        return Reading(self._page.text[start:end], start, end)

    def _as_shown(self, place: Reading) -> tuple[int, int]:
        """The main heading, in place of a title for machines, which has the site's name added."""
        page, heading = self._page, self._page.heading
        if heading and not page.is_visible(place.start):
            stated, shown = page.text[place.start : place.end], page.layout.of(heading)
            is_the_tab = stated == page.title and not set(words.keywords(stated)).isdisjoint(words.keywords(shown))
            if is_the_tab or (shown in stated and text_agreement([shown], [stated])):
                return heading.start, heading.end
        return place.start, place.end

    def _by_spelling(self, field: Field) -> dict[str, list[Reading]]:
        """Each value that code can read in the excerpt, by the ways in which the model might write it."""
        found = defaultdict(list, {as_json(option): [Reading(option, 0, 0)] for option in field.options})
        for line in self._excerpt.lines_for(field) if is_converted(field) else ():
            # Each element's text too, since the numbers of two that stand side by side may read as one.
            pieces = [(line.start, line.end), *self._page.runs_in(line)]
            for reading in (reading for piece in pieces for reading in converted(field, self._page, *piece)):
                for spelling in _spellings(reading, self._page.text[reading.start : reading.end]):
                    found[spelling].append(reading)
        return dict(found)


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _nearest(readings: Iterable[Reading], after: int | None) -> Reading | None:
    found = list(readings)
    later = [one for one in found if after is not None and one.start >= after]
    return min(later, key=lambda one: one.start) if later else next(iter(found), None)


def _spellings(reading: Reading, written: str) -> list[str]:
    if isinstance(reading.value, str):
        return [as_json(reading.value), as_json(written), as_json(reading.value.removesuffix("T00:00:00"))]
    plain = f"{Decimal(str(reading.value)):f}"
    padded = [f"{plain}0"] if "." in plain else [f"{plain}.0", f"{plain}.00"]
    return [plain, *padded, written]
