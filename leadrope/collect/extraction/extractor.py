"""A page's records: by its template's rules where they fit, and otherwise as the model reads them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from leadrope.collect.extraction.asker import Asker
from leadrope.collect.extraction.excerpt import Excerpt, excerpt_of, part_from
from leadrope.collect.extraction.interview import Interview
from leadrope.collect.extraction.listings import group_holding, has_link, link_of, true_items, without_borrowed
from leadrope.collect.extraction.records import Record, record_of
from leadrope.collect.extraction.second_look import looked_at_again
from leadrope.collect.extraction.sites import Sites
from leadrope.collect.extraction.templates import Template
from leadrope.collect.extraction.values import Findings, anchor_of
from leadrope.collect.pages.items import Item, groups
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field, Form

ITEM = "item"
"""The name under which a listing's rules are kept."""

# More than these are read in turns, each with its own excerpt.
_FIELDS_AT_ONCE = 12
_SAMPLE_RECORDS = 2


class Extractor:
    """Threads may share one."""

    def __init__(self, form: Form, asker: Asker, sites: Sites) -> None:
        self.form, self._asker, self.sites = form, asker, sites

    def records(self, page: Page, *, has_structure: bool, many: bool) -> list[Record]:
        """At least one, though all its values may be null."""
        fields, template = self.form.fields, self.sites.template_of(page, has_structure=has_structure)
        listed = partial(self._listed, page, template if has_structure else None)
        if many:
            found = listed(Field((ITEM,), members=fields)) or [record_of(page, fields, {})]
        else:
            plain = self._findings(page, [field for field in fields if not field.members], template)
            found = [record_of(page, fields, {**plain, **{one: listed(one) for one in fields if one.members}})]
        self.sites.save()
        return found

    def _findings(
        self, page: Page, fields: Sequence[Field], template: Template, *, has_own_page: bool = False
    ) -> Findings:
        def read() -> Findings:
            found, common = Findings(), template.common_lines
            for some in (fields[at : at + _FIELDS_AT_ONCE] for at in range(0, len(fields), _FIELDS_AT_ONCE)):
                with self._asker.turn():
                    interview = Interview.fitted(self._asker, partial(excerpt_of, page, some, common), some)
                    for field, finding in interview.record().items():
                        found[field] = looked_at_again(self._asker, interview.excerpt, field, finding)
            return without_borrowed(page, found) if page.is_an_item else found

        self._asker.check()
        return template.findings(page, fields, read, may_leave_gaps=has_own_page)

    def _listed(self, page: Page, template: Template | None, listing: Field) -> list[Record]:
        fields = listing.members
        found = {f"{listing.name}: {name}": items for name, items in groups(page).items()} if template else {}
        if not (template and (name := self._group_of_items(page, template, listing, found))):
            return [record_of(page, fields, one) for one in self._written_out(page, listing)]
        items, of_items = (item.as_page(page) for item in found[name]), template.listing(name)
        is_detailed = self.form.details and listing.path == (ITEM,)
        read = [
            (item, self._findings(item, fields, of_items, has_own_page=is_detailed and has_link(item)))
            for item in items
        ]
        return [record_of(item, fields, one)._replace(link=link_of(item, one)) for item, one in true_items(read)]

    def _group_of_items(
        self, page: Page, template: Template, listing: Field, found: dict[str, list[Item]]
    ) -> str | None:
        """The model writes the first records. If they stand in a run of like elements, each of those is an item."""
        if name := next((name for name in found if name in template.rules.listings), None):
            return name
        fields = listing.members[:_FIELDS_AT_ONCE]
        excerpt_in = partial(excerpt_of, page, fields, template.common_lines)
        with self._asker.turn():
            interview = Interview.fitted(self._asker, excerpt_in, fields, _subject(listing))
            return group_holding(page, list(islice(interview.records(), _SAMPLE_RECORDS)), found)

    def _written_out(self, page: Page, listing: Field) -> Iterator[Findings]:
        """Without such a run, as in a PDF, the model reads all the text in parts, and writes every record."""
        position = 0
        while part_from(page, position, 0).lines:
            excerpt_in = partial(part_from, page, position)
            with self._asker.turn():
                interview = Interview.fitted(self._asker, excerpt_in, listing.members, _subject(listing))
                records = list(interview.records())
            end = interview.excerpt.lines[-1].end
            is_done = interview.is_ended and not part_from(page, end, 0).lines
            # The last record may be cut short or not be the last, so the next part begins with it.
            again = position if is_done else _start_of_last(interview.excerpt, records)
            yield from records[:-1] if again > position else records
            position = again if again > position else end


def _start_of_last(excerpt: Excerpt, records: Sequence[Findings]) -> int:
    """Its line's, unless the record before it is on that line too. 0 if there is none before it."""
    anchors = list(filter(None, map(anchor_of, records[-2:])))
    if len(anchors) < 2 or anchors[1].start < anchors[0].end:
        return 0
    start = max(line.start for line in excerpt.lines if line.start <= anchors[1].start)
    return start if start >= anchors[0].end else anchors[1].start


def _subject(listing: Field) -> str:
    return f"{listing.words} ({listing.description})" if listing.description else listing.words
