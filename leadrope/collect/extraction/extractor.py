"""A page's records: by its template's rules where they fit, and otherwise as the model reads them."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from leadrope.collect.extraction.asking import Asker
from leadrope.collect.extraction.excerpt import excerpt_of, part_from
from leadrope.collect.extraction.reading import Findings, Interview
from leadrope.collect.extraction.records import Record, record_of
from leadrope.collect.extraction.sites import Sites
from leadrope.collect.extraction.templates import Template
from leadrope.collect.pages.items import Item, groups
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field, Form
from leadrope.text import words

# More than these are read in turns, each with its own excerpt.
_FIELDS_AT_ONCE = 12
_SAMPLE_RECORDS = 2


class Extractor:
    """Threads may share one."""

    def __init__(self, form: Form, asker: Asker, sites: Sites) -> None:
        self._form, self._asker, self._sites = form, asker, sites

    def records(self, page: Page, *, has_structure: bool, many: bool) -> list[Record]:
        """At least one, though all its values may be null."""
        fields, template = self._form.fields, self._sites.template_of(page, has_structure=has_structure)
        listed = partial(self._listed, page, template if has_structure else None)
        if many:
            found = listed(Field(("item",), members=fields)) or [record_of(page, fields, {})]
        else:
            plain = self._findings(page, [field for field in fields if not field.members], template)
            found = [record_of(page, fields, {**plain, **{one: listed(one) for one in fields if one.members}})]
        self._sites.save()
        return found

    def _findings(self, page: Page, fields: Sequence[Field], template: Template) -> Findings:
        def read() -> Findings:
            found, common = Findings(), template.common_lines
            for some in (fields[at : at + _FIELDS_AT_ONCE] for at in range(0, len(fields), _FIELDS_AT_ONCE)):
                with self._asker.turn():
                    found |= Interview.fitted(self._asker, partial(excerpt_of, page, some, common), some).record()
            return found

        self._asker.check()
        return template.findings(page, fields, read)

    def _listed(self, page: Page, template: Template | None, listing: Field) -> list[Record]:
        fields = listing.members
        found = {f"{listing.name}: {name}": items for name, items in groups(page).items()} if template else {}
        if not (template and (name := self._group_of_items(page, template, listing, found))):
            return [record_of(page, fields, one) for one in self._written_out(page, listing)]
        items = [item.as_page(page) for item in found[name]]
        read = [self._findings(item, fields, template.listing(name)) for item in items]
        fullest = max(map(_filled, read))
        # An advert or a `Load more` among the items has few of their values.
        kept = [(item, one) for item, one in zip(items, read, strict=True) if _filled(one) > min(fullest / 2, 1)]
        return [record_of(item, fields, one)._replace(link=_link_of(item, one)) for item, one in kept]

    def _group_of_items(
        self, page: Page, template: Template, listing: Field, found: dict[str, list[Item]]
    ) -> str | None:
        """The model writes the first records. If they stand in a run of like elements, each of those is an item."""
        if name := next((name for name in found if name in template.knowledge.listings), None):
            return name
        excerpt_in = partial(excerpt_of, page, listing.members, template.common_lines)
        with self._asker.turn():
            interview = Interview.fitted(self._asker, excerpt_in, listing.members, _subject(listing))
            return _group_holding(page, list(islice(interview.records(), _SAMPLE_RECORDS)), found)

    def _written_out(self, page: Page, listing: Field) -> Iterator[Findings]:
        """Without such a run, as in a PDF, the model reads all the text and writes every record."""
        position = 0
        while part_from(page, position, 0).lines:
            with self._asker.turn():
                interview = Interview.fitted(
                    self._asker, partial(part_from, page, position), listing.members, _subject(listing)
                )
                records = list(filter(_filled, interview.records()))
            yield from records
            position = interview.excerpt.lines[-1].end
            if records and not interview.is_ended:  # It goes on after the last.
                position = max(reading.end for finding in records[-1].values() for reading in finding.readings)


def _subject(listing: Field) -> str:
    return f"{listing.words} ({listing.description})" if listing.description else listing.words


def _filled(found: Findings) -> int:
    return sum(bool(finding.readings) for finding in found.values())


def _group_holding(page: Page, records: Sequence[Findings], found: dict[str, list[Item]]) -> str | None:
    """The one with most of each record in an item of its own; then the one with most items, and the widest."""
    quotes = [
        [words.bare(page.text[one.start : one.end]) for finding in record.values() for one in finding.readings[:1]]
        for record in records
    ]

    def merit(name: str) -> tuple[int, bool, int, int]:
        texts, taken, held = [words.bare(item.text) for item in found[name]], set[int](), 0
        for wanted in quotes:
            free = ((sum(quote in text for quote in wanted), -n) for n, text in enumerate(texts) if n not in taken)
            count, number = max(free, default=(0, 0))
            taken.add(-number)
            held += count
        return held, "*" not in name and not name.startswith("JSON"), len(texts), sum(map(len, texts))

    best = max((name for name in found if len(found[name]) > 1), key=merit, default=None)
    return best if best and len(records) > 1 and 3 * merit(best)[0] > 2 * sum(map(len, quotes)) else None


def _link_of(item: Page, found: Findings) -> str:
    """The link on its first value, or else its first."""
    starts = [reading.start for finding in found.values() for reading in finding.readings]
    links = [line for line in item.stated if line.origin == "link" and line.box]
    on_a_value = (line for start in starts for line in links if line.box and line.box.start <= start < line.box.end)
    return next(map(item.of, chain(on_a_value, links)), "")
