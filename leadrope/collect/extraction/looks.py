"""Whether a text looks like a field's value. A small model cannot judge that, but it can make up examples."""

import re
from collections.abc import Sequence
from functools import cached_property

from leadrope.collect.extraction.thesaurus import Thesaurus
from leadrope.collect.pages.facts import words_of
from leadrope.collect.schema import Field
from leadrope.models.embedder import Embedder

_WORD = re.compile(r" [^\W\d]{5}|[^\W\d]{5} ")
_CODE = re.compile(r"[A-Za-z]*\d[\w/-]*|[A-Z]+-\d[\w/-]*")
_NAME = re.compile(r"[A-Z][\w.-]*( [A-Z][\w.-]*){0,2}")
_MAX_SIGNED_OPTIONS = 6


class Looks:
    def __init__(self, field: Field, embedder: Embedder, thesaurus: Thesaurus) -> None:
        self._field, self._embedder, self._thesaurus = field, embedder, thesaurus

    @cached_property
    def examples(self) -> list[str]:
        return self._thesaurus.examples(self._field.words, self._field.description)

    @cached_property
    def is_code(self) -> bool:
        return all(_digits(example) > 0.25 for example in self.examples)

    def could_be(self, text: str, *, strictly: bool = False) -> bool:
        """False only for another sort of thing: a headline for a name, or a word for a code."""
        if self.is_code:
            return _digits(text) > 0.15 and min(map(len, self.examples)) / 4 < len(text) < 40 and not _WORD.search(text)
        if (text.startswith("@") or _digits(text) > 0.4) and not any(re.search(r"[\d@]", one) for one in self.examples):
            return False
        is_name = len(self.examples) > 1 and all(_NAME.fullmatch(example) for example in self.examples)
        return not (strictly and is_name) or (text.count(" ") < 4 and len(text) < 40 and not _digits(text))

    def is_such_a_code(self, text: str) -> bool:
        lengths = [len(example) for example in self.examples]
        return self.is_code and bool(_CODE.fullmatch(text)) and min(lengths) * 0.7 < len(text) < max(lengths) * 3

    def resemblance(self, text: str) -> float:
        return float(self._embedder.likeness([text], self.examples).max())

    def signs_of_options(self, texts: Sequence[str]) -> list[tuple[float, object]]:
        """For each text, the option that it is most a sign of, and how much."""
        columns = self._embedder.likeness(texts, [sign for sign, _ in self._signs])
        return [(float(row.max()), self._signs[int(row.argmax())][1]) for row in columns]

    @cached_property
    def _signs(self) -> list[tuple[str, object]]:
        field, signs = self._field, dict[str, object]()
        for option in field.options:
            spelt = ("yes" if option else "no") if isinstance(option, bool) else words_of(str(option)) or str(option)
            own = [field.words] * option if isinstance(option, bool) else [spelt]
            more = self._thesaurus.signs(field.words, spelt) if len(field.options) <= _MAX_SIGNED_OPTIONS else []
            signs = dict.fromkeys([*own, *more], option) | signs
        return list(signs.items())


def _digits(text: str) -> float:
    return sum(map(str.isdigit, text)) / max(len(text), 1)
