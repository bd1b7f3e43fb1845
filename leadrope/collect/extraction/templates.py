"""Groups pages by their structure, and decides which pages of each group the model must read."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from leadrope.collect.extraction.field_rules import FieldRules
from leadrope.collect.extraction.values import Finding, Findings, agreement
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field

_FIRST_PAGES, _MAX_LEARNING = 3, 6
_SAMPLES, _SAMPLE_EVERY = (25, 100, 400), 1000
_MAX_COMPARED, _MAX_LINES = 8, 3000
_OVERRULED = 0.5


@dataclass
class TemplateRules:
    """What is stored of a template."""

    site: str
    shape: list[str]
    """The places on its first page."""
    pages_read: int = 0
    fields: dict[str, FieldRules] = field(default_factory=dict)
    listings: dict[str, "TemplateRules"] = field(default_factory=dict)
    """Its items are pages too. By field, and then the place of the items."""


class Template:
    """Threads may share one."""

    def __init__(self, rules: TemplateRules, changed: threading.Condition) -> None:
        self.rules, self.shape = rules, frozenset(rules.shape)
        self.pages_seen = 0
        self._changed = changed
        self._line_counts = Counter[str]()
        self._listings: dict[str, Template] = {}
        self._being_read = self._waiting = self._served = 0
        self._is_suspect = False

    def compare(self, page: Page) -> None:
        """Note its lines, to know which of them its first pages share."""
        if self.pages_seen < _MAX_COMPARED:
            lines = {page.of(line) for line in (*page.lines[:_MAX_LINES], *page.stated[:_MAX_LINES])}
            with self._changed:
                self._line_counts.update(lines)
                self.pages_seen += 1

    @property
    def common_lines(self) -> set[str]:
        with self._changed:
            return {text for text, count in self._line_counts.items() if count > max(self.pages_seen / 2, 1)}

    def listing(self, name: str) -> "Template":
        with self._changed:
            rules = self.rules.listings.setdefault(name, TemplateRules("", []))
            return self._listings.setdefault(name, Template(rules, self._changed))

    def findings(
        self, page: Page, fields: Sequence[Field], read: Callable[[], Findings], *, may_leave_gaps: bool = False
    ) -> Findings:
        """By the rules if they fit the page, and otherwise from the model, which teaches them.

        If another page will fill them, it `may_leave_gaps` for the fields that no rule could be learnt for.
        """
        with self._changed:
            if may_leave_gaps and not self._is_learning:
                by_rule = self._by_rule(page, fields)
                if any(one.readings for one in by_rule.values()):
                    return {one: by_rule.get(one, Finding((), 0.0)) for one in fields}
            self._waiting += 1
            try:
                while len(by_rule := self._by_rule(page, fields)) < len(fields) and not self._may_read():
                    self._changed.wait()
            finally:
                self._waiting -= 1
                self._changed.notify_all()
            if len(by_rule) == len(fields) and not self._is_sampled():
                return by_rule
            self._being_read += 1
        try:
            found = read()
            with self._changed:
                self._learn(page, found, by_rule)
        finally:
            with self._changed:
                self._being_read -= 1
                self._changed.notify_all()
        with self._changed:
            # The first pages are checked against the rules too, once there are some.
            self._changed.wait_for(lambda: not (self._being_read or self._waiting) or not self._is_learning)
            by_rule = self._by_rule(page, fields)
        return {one: _reconciled(one, found[one], by_rule.get(one)) for one in fields}

    @property
    def _is_learning(self) -> bool:
        return self.rules.pages_read < _MAX_LEARNING

    def _may_read(self) -> bool:
        """While it is learnt, few pages are read at once, since the rest may need no model."""
        return not self._is_learning or self._being_read < max(_FIRST_PAGES - self.rules.pages_read, 1)

    def _is_sampled(self) -> bool:
        self._served += 1
        is_suspect, self._is_suspect = self._is_suspect, False
        return is_suspect or self._served in _SAMPLES or not self._served % _SAMPLE_EVERY

    def _by_rule(self, page: Page, fields: Sequence[Field]) -> Findings:
        def find(wanted: Field, rules: FieldRules) -> Finding | None:
            is_learnt = self.rules.pages_read >= _FIRST_PAGES
            return rules.find_as_taught(wanted, page) or (rules.find(wanted, page) if is_learnt else None)

        learnt = self.rules.fields
        return {one: found for one in fields if one.name in learnt and (found := find(one, learnt[one.name]))}

    def _learn(self, page: Page, found: Findings, by_rule: Findings) -> None:
        self.rules.pages_read += 1
        for one in found:
            self.rules.fields.setdefault(one.name, FieldRules()).learn(one, page, found)
        if len(by_rule) == len(found):  # A sample. If it disagrees, the site may have changed.
            self._is_suspect |= not all(agreement(one, found[one].values, by_rule[one].values) for one in found)


def _reconciled(wanted: Field, by_model: Finding, by_rule: Finding | None) -> Finding:
    """A rule that is still trusted after this page has the site's other pages behind it."""
    if by_rule is None:
        return by_model
    if agreement(wanted, by_model.values, by_rule.values):
        return by_rule
    return replace(by_rule if by_rule.readings else by_model, confidence=_OVERRULED)
