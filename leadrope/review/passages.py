"""A value's evidence within the text of its page."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import islice

from leadrope.collect.extraction.records import context_of
from leadrope.collect.extraction.values import occurrences
from leadrope.collect.origins import Origin
from leadrope.collect.rows import Evidence

_SHOWN, _MAX_COMPARED = 20_000, 200


def in_its_page(origin: Origin, evidence: Iterable[Evidence]) -> dict[str, str]:
    """Without a quote, it is the page from its start, or from the row's item."""
    start, end = _span(origin, next((one for one in evidence if one.quote), None))
    text = origin.page.layout.text if origin.page.is_visible(start) else origin.page.text
    before, after = text[max(start - _SHOWN, 0) : start], text[end : end + _SHOWN]
    cut_before, cut_after = "…" * (start > _SHOWN), "…" * (len(text) > end + _SHOWN)
    return {"before": cut_before + before, "quote": text[start:end], "after": after + cut_after}


def _span(origin: Origin, evidence: Evidence | None) -> tuple[int, int]:
    """Of the places that have the quote, the one with the same words around it."""
    nowhere = origin.span.start, origin.span.start
    if not (evidence and evidence.quote):
        return nowhere
    page, around = origin.page, evidence.before + evidence.after
    if (start := page.text.find(evidence.before + evidence.quote + evidence.after, origin.span.start)) >= 0 and (
        not origin.span or start in origin.span
    ):
        return start + len(evidence.before), start + len(evidence.before) + len(evidence.quote)
    spans = list(occurrences(evidence.quote, page))
    return max(
        islice([span for span in spans if span[0] in origin.span] or spans, _MAX_COMPARED),
        key=lambda span: SequenceMatcher(None, around, "".join(context_of(page, *span))).ratio(),
        default=nowhere,
    )
