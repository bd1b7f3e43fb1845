"""Whether a text looks like a field's value. A small model cannot judge that, but it can make up examples."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

from leadrope.collect.extraction.glossary import plain
from leadrope.collect.extraction.thesaurus import Thesaurus
from leadrope.collect.pages.facts import words_of
from leadrope.collect.schema import Field
from leadrope.models.embedder import Embedder

# The likeness from which a text is taken to be of a kind with the model's examples.
RESEMBLES = 0.35

_WORD = re.compile(r" [A-Z]?[a-z]{3}|[a-z]{3} ")
_CODE = re.compile(r"[A-Za-z]*\d[\w/-]*|[A-Z]+-\d[\w/-]*")
_NAME = re.compile(r"[A-Z][\w.-]*( [A-Z][\w.-]*){0,2}")
_MAX_SIGNED_OPTIONS = 6
# Shares of digits: above which an example is a code, a page's text may be one, and a text is no name.
_CODE_DIGITS, _LEAST_DIGITS, _MOSTLY_DIGITS = 0.25, 0.15, 0.4
_MAX_CODE, _MAX_NAME, _MAX_NAME_WORDS, _MAX_NOTICE = 40, 50, 6, 60


class Looks:
    def __init__(self, field: Field, embedder: Embedder, thesaurus: Thesaurus) -> None:
        self._field, self._embedder, self._thesaurus = field, embedder, thesaurus

    @cached_property
    def examples(self) -> list[str]:
        return self._thesaurus.examples(self._field.words, self._field.description)

    @cached_property
    def is_code(self) -> bool:
        return all(_digits(example) > _CODE_DIGITS for example in self.examples)

    @cached_property
    def sort(self) -> str | None:
        """`person`, `organisation` or `place`, if its values are names of those."""
        if len(self.examples) < 2 or not all(map(_NAME.fullmatch, self.examples)):
            return None
        sorts = set(map(self._thesaurus.sort_of, self.examples))
        return sorts.pop() if len(sorts) == 1 and sorts <= {"person", "organisation", "place"} else None

    def could_be(self, text: str, *, strictly: bool = False) -> bool:
        """False only for another sort of thing: a headline for a name, or a word for a code."""
        if self.is_code:
            has_the_length = min(map(len, self.examples)) / 4 < len(text) < _MAX_CODE
            return has_the_length and _digits(text) > _LEAST_DIGITS and not _WORD.search(text)
        is_handle_or_number = text.startswith("@") or _digits(text) > _MOSTLY_DIGITS
        if is_handle_or_number and not any(re.search(r"[\d@]", one) for one in self.examples):
            return False
        return not (strictly and self.sort) or (text.count(" ") < _MAX_NAME_WORDS and len(text) < _MAX_NAME)

    def is_of_its_sort(self, text: str) -> bool:
        """Asks the model. Firms are often named after people."""
        if self.sort is None:
            return True
        sort = self._thesaurus.sort_of(text)
        fits = sort == self.sort or (self.sort, sort) == ("organisation", "person")
        return fits and text.count(" ") < _MAX_NAME_WORDS

    def is_such_a_code(self, text: str) -> bool:
        lengths = [len(example) for example in self.examples]
        return self.is_code and bool(_CODE.fullmatch(text)) and min(lengths) * 0.7 < len(text) < max(lengths) * 3

    def resemblance(self, text: str) -> float:
        return float(self._embedder.likeness([text], self.examples).max())

    def is_a_notice(self, text: str) -> bool:
        """Whether it is just what a page says for one of the options, in more than a word. Which, the model judges."""
        forms = map(words_of, (text, plain(text)) if len(text) < _MAX_NOTICE else ())
        return any(" " in said and said in self._notices for said in forms)

    def likeness_to_notices(self, texts: Sequence[str]) -> list[float]:
        own, glossed = (self._embedder.likeness(form, self._notices) for form in (texts, list(map(plain, texts))))
        return [float(max(one.max(), other.max())) for one, other in zip(own, glossed, strict=True)]

    def options_offered(self, texts: Sequence[str]) -> list[tuple[float, object]]:
        """For each button's text, the option that it is most a sign of, and how much."""
        rows = self._embedder.likeness(texts, [button for button, _ in self._buttons])
        return [(float(row.max()), self._buttons[int(row.argmax())][1]) for row in rows if self._buttons]

    @cached_property
    def _notices(self) -> list[str]:
        field, spelt = self._field, list(map(_spelt, self._field.options))
        more = (self._thesaurus.signs(field.words, one) for one in spelt if len(spelt) <= _MAX_SIGNED_OPTIONS)
        return [*([field.words] if field.is_boolean else spelt), *chain(*more)]

    @cached_property
    def _buttons(self) -> list[tuple[str, object]]:
        field = self._field
        states = (
            {True: field.words}
            if field.is_boolean
            else {one: _spelt(one) for one in field.options[:3] if isinstance(one, str)}
        )
        return [(button, option) for option, state in states.items() for button in self._thesaurus.buttons(state)]


def _spelt(option: object) -> str:
    return ("yes" if option else "no") if isinstance(option, bool) else words_of(str(option)) or str(option)


def _digits(text: str) -> float:
    return sum(map(str.isdigit, text)) / max(len(text), 1)
