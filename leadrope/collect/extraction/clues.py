"""What a field's value is recognised by: the labels that it may have, and its looks."""

from collections.abc import Sequence
from functools import cached_property

from leadrope.collect.extraction.candidates import Candidate, candidates_in
from leadrope.collect.extraction.looks import Looks
from leadrope.collect.extraction.matching import Matcher
from leadrope.collect.extraction.thesaurus import Thesaurus
from leadrope.collect.pages.facts import Fact
from leadrope.collect.pages.page import Page
from leadrope.collect.schema import Field
from leadrope.models.embedder import Embedder

_FIRMS = ("business", "company", "organisation", "organization")


class Clues:
    """The model is asked for them only once the field's own name has failed on some page."""

    def __init__(self, field: Field, embedder: Embedder, thesaurus: Thesaurus) -> None:
        self.field = field
        self.looks = Looks(field, embedder, thesaurus)
        self._embedder, self._thesaurus = embedder, thesaurus
        self._by_name = Matcher(field, embedder)

    @cached_property
    def matcher(self) -> Matcher:
        field, thesaurus = self.field, self._thesaurus
        names = [name for name in thesaurus.names(field.words, field.description) if name not in thesaurus.fields]
        if field.kind == "text" and self.looks.is_code:
            names = [*thesaurus.abbreviations([field.words, *names[:1]]), *names]
        if field.kind == "text" and self.looks.sort == "person":  # The model offers `company` for `ceo`.
            names = [name for name in names if name.removesuffix(" name") not in _FIRMS]
        return Matcher(field, self._embedder, [name for name in dict.fromkeys(names) if name != field.words])

    def by_own_name(self, page: Page) -> list[Candidate]:
        self._by_name.prepare(page.facts)
        return list(candidates_in(page.facts, self.field, self._by_name, page))

    def candidates(self, facts: Sequence[Fact], page: Page) -> list[Candidate]:
        return list(candidates_in(facts, self.field, self.matcher, page, self.looks))
