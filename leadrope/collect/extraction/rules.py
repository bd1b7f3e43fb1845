"""Where a value stands on the pages of one template. Code makes these from the values that the model has read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product

from leadrope.collect.extraction.values import Finding, agreement, converted, is_converted, occurrences, text_agreement
from leadrope.collect.pages.layout import WITHIN
from leadrope.collect.pages.page import Node, Page
from leadrope.collect.schema import Field
from leadrope.text.locales import Reading

_MAX_OCCURRENCES, _MAX_CONTEXT, _MAX_NTH = 8, 40, 20
_MAX_SEARCHED = 1000
_USUAL_SEPARATORS = ("\n", ", ")


@dataclass(frozen=True)
class Rule:
    place: str
    """A selector, or a label in the page's markup."""
    caption: str = ""
    """The text that stands just before the element."""
    after: str = ""
    """Within the element, the value begins after this..."""
    until: str = ""
    """...and ends before this."""
    nth: int = 0
    """Which of the elements that match, from 0."""
    among: int = 0
    """For any but the first, how many must match. With a row more or less, the nth is another."""
    separator: str = ""
    """Between the members of a list."""

    def find(self, field: Field, page: Page) -> tuple[Reading, ...]:
        """For a choice, its grounds."""
        matches = list(islice(self._matches(page), _MAX_NTH if self.nth else 1))
        if self.nth >= len(matches) or (self.nth and len(matches) != self.among):
            return ()
        node = matches[self.nth]
        start = page.text.index(self.after, node.start) + len(self.after)
        if (end := page.text.find(self.until, start + 1, node.end) if self.until else node.end) < 0:
            return ()
        if is_converted(field):
            # From the start of its line, since a currency's sign says how a number is read.
            first = max(page.text.rfind("\n", node.start, start) + 1, node.start)
            last = node.end if field.is_list else min(node.end, start + _MAX_SEARCHED)
            found = [one for one in converted(field, page, first, last) if start <= one.start < end]
            return tuple(found if field.is_list else found[:1])
        member = f"(?:(?!{re.escape(self.separator)}).)+" if self.separator else ".+"
        pattern = re.compile(rf"(?:{re.escape(self.separator)})?\s*({member})(?<!\s)", re.DOTALL)
        return tuple(Reading(one[1], *one.span(1)) for one in pattern.finditer(page.text, start, end))

    def _matches(self, page: Page) -> Iterator[Node]:
        for node in page.nodes_at(self.place):
            if page.text.find(self.after, node.start, node.end) >= 0 and self.caption in ("", page.caption_of(node)):
                yield node


def rules_for(field: Field, page: Page, finding: Finding) -> list[Rule]:
    """Those that give this page's value, wherever the page has it. Other pages will show which of them hold."""
    first, last = finding.readings[0], finding.readings[-1]
    spans = [(min(first.start, last.start), max(first.end, last.end))]
    quotes = finding.quotes(page)
    if len(quotes) == 1:
        elsewhere = (span for span in occurrences(quotes[0], page) if not _is_in_an_address(page, span[0]))
        spans += islice(elsewhere, _MAX_OCCURRENCES)
    if len(quotes) == 1 and is_converted(field):
        others = (one for line in (*page.lines, *page.stated) for one in converted(field, page, line.start, line.end))
        spans += islice(((one.start, one.end) for one in others if one.value == first.value), _MAX_OCCURRENCES)
    separators = [page.text[first.end : finding.readings[1].start][:5]] if len(quotes) > 1 else _USUAL_SEPARATORS
    candidates = dict.fromkeys(
        replace(rule, separator=separator)
        for span in dict.fromkeys(spans)
        for rule in _around(page, *span, is_cut=not is_converted(field))
        for separator in (separators if field.is_list else [""])
    )
    if field.options:
        return [rule for rule in candidates if text_agreement(Finding(rule.find(field, page)).values, quotes)]
    return [rule for rule in candidates if agreement(field, Finding(rule.find(field, page)).values, finding.values)]


def _around(page: Page, start: int, end: int, *, is_cut: bool) -> Iterator[Rule]:
    # Of the elements with the same text, the innermost.
    holders = {(node.start, node.end): node for node in page.nodes if node.start <= start and end <= node.end}
    for node in sorted(holders.values(), key=lambda node: node.end - node.start)[:2]:
        before = page.text[max(node.start, start - _MAX_CONTEXT) : start]
        following = page.text[end : min(node.end, end + _MAX_CONTEXT)]
        afters = _found_by(before, r"(?:\w+[^\w\n]+){0,2}\w+\W*\Z", r"\w+\W*\Z", r"[^\w\s]\s*\Z") if before else []
        untils = _found_by(following, r"\A\W*\w+", r"\A(?:\n| ?[^\w\s] ?)") if following and is_cut else []
        # Uncut too, since a model trims one page's value otherwise than the next one's.
        for after, until in product([*afters, ""], [*untils, ""]):
            caption, own_step = page.caption_of(node), node.place.rpartition(WITHIN)[2]
            rules = [Rule(node.place, "", after, until)]
            rules += [Rule(own_step, caption, after, until)] if caption and not after else []
            rules += [Rule(own_step, "", after, until)] if any(map(str.isalpha, after)) else []
            for rule in rules:
                if node in (matches := list(islice(rule._matches(page), _MAX_NTH))):
                    yield replace(rule, nth=(nth := matches.index(node)), among=len(matches) if nth else 0)


def _is_in_an_address(page: Page, position: int) -> bool:
    """An address often has a name in it, but spelt otherwise."""
    return "/" in page.text[page.text.rfind(" ", 0, position) + 1 : position] and not page.is_visible(position)


def _found_by(text: str, *patterns: str) -> list[str]:
    return list(dict.fromkeys(found[0] for pattern in patterns if (found := re.search(pattern, text))))
