"""How well a label on a page names a field, from 0 to 1."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from leadrope.collect.extraction.glossary import plain
from leadrope.collect.pages.facts import Fact, Label
from leadrope.collect.schema import Field
from leadrope.models.embedder import Embedder
from leadrope.text import words

_HEADS = ("name", "title")
_LINKS = ("url", "link", "image", "website")
# The likeness above which a field's last word means a link, and under which a label has nothing to do with it.
_IS_LINK, _UNRELATED = 0.7, 0.4
# The trust in another name: the least, its gain among the first few, and the most that the embedder's word adds.
_TRUST, _EARLY, _FIRST_FEW, _AGREED = 0.78, 0.07, 4, 0.12
# A label that says the field's own name still beats one that only means it.
_GLOSSED = 0.88


class Matcher:
    """By the field's own name and description, and by any `other_names`, which are best first."""

    def __init__(self, field: Field, embedder: Embedder, other_names: Sequence[str] = ()) -> None:
        self._field = field
        self._embedder = embedder
        self._is_known = embedder.knows(field.words)
        # Whatever holds a date is one, whether or not its label says so.
        self._implied = {"date", "time"} if field.kind in ("date", "datetime") else set()
        # A model that offers `date` for `expiry date` has dropped the word that matters.
        kept = (name for name in other_names if not set(name.split()) <= self._implied & set(field.words.split()))
        self.names = {field.words: 1.0} | {name: self._trust(name, rank) for rank, name in enumerate(kept)}
        synonyms = (name for name in self.names if name == field.words or " " not in name)
        self._own_terms = {term for name in synonyms for term in _terms(name)} | self._implied
        self.score = lru_cache(maxsize=2**13)(self._score)
        is_link = (
            max(self._cosine(field.words.split()[-1], name) for name in _LINKS) >= _IS_LINK or field.words in _LINKS
        )
        self.wants_url = field.kind == "url" or (field.kind == "text" and is_link)

    def prepare(self, facts: Iterable[Fact]) -> None:
        """Embed the labels together, which is several times faster than one by one."""
        declared = dict.fromkeys(label.words for fact in facts for label in fact.labels if label.is_declared)
        self._embedder.likeness([self._field.words], list(declared))

    def best_label(self, fact: Fact) -> tuple[float, Label]:
        scored = ((label.weight * self.score(label.words, label.is_declared), label) for label in fact.labels)
        return max(scored, default=(0.0, Label("")))

    def _trust(self, name: str, rank: int) -> float:
        """Another name counts for more if the embedder agrees with it."""
        if name in _HEADS and self._field.words not in _HEADS:  # Everything has one.
            return 0.82
        can_tell = self._is_known and self._embedder.knows(name)
        agreement = self._cosine(self._field.words, name) if can_tell else 0.6
        return _TRUST + _EARLY * (rank < _FIRST_FEW) + _AGREED * agreement

    def _score(self, label: str, is_declared: bool) -> float:
        if not label:
            return 0
        score = max(weight * self._alike(name, label, is_declared) for name, weight in self.names.items())
        if is_declared and plain(label) != label:
            score = max(score, _GLOSSED * self.score(plain(label), is_declared))
        if is_declared and self._field.description:
            score = max(score, 0.9 * self._cosine(self._field.description, label))
        return score

    def _alike(self, name: str, label: str, is_declared: bool) -> float:
        if name.replace(" ", "") == label.replace(" ", ""):
            return 1
        if label in _HEADS and name != self._field.words and label in name.split():  # As `by name`, for an architect.
            return 0.6
        ours, theirs = _terms(name), _terms(_respelt(label, name))
        if not (shared := ours.keys() & theirs.keys()):
            is_kin = len(ours) == len(theirs) == 1 and name[:6] == label[:6]  # As `employees` and `employs`.
            return max(0.95 * self._cosine(name, label), 0.75 * is_kin) if is_declared else 0
        lacking = [word for term, word in ours.items() if term not in shared | self._implied]
        extra = [word for term, word in theirs.items() if term not in shared | self._own_terms]
        if lacking and extra:  # `expiry date` is not `date published`, and `publication date` is.
            return 0.2 + 0.7 * self._cosine(" ".join(lacking), " ".join(extra)) if is_declared else 0
        if lacking and label in _HEADS and name == self._field.words and name.endswith(label):
            return 0.72  # The page's name is its `product name`. Whether it is its `ceo name`, the value must show.
        if lacking:  # `price` says most of `current price`, and `name` little of `ceo name`.
            like = self._cosine(name, label)
            if shared <= self._implied or label in _HEADS:
                like *= math.sqrt(like) * (1 if name == self._field.words else 0.7)
            return 0.95 * like
        if not extra:
            return 1 if len(theirs) == len(ours) else 0.96
        # The last word says what a thing is: a `sale price` is a price, and a `price currency` is not.
        score = 0.88 if self._implied or list(theirs)[-1] in shared | self._own_terms else 0.76
        return (score - 0.03 * (len(extra) - 1)) * (0.6 if self._is_loose(name, label) else 1)

    def _is_loose(self, name: str, label: str) -> bool:
        """Whether the label has another sense of a lesser name, as `rating value` has of `value` for a price."""
        is_lesser = " " not in name and name not in list(self.names)[:2]
        return is_lesser and self._is_known and self._cosine(self._field.words, label) < _UNRELATED

    def _cosine(self, one: str, other: str) -> float:
        return max(float(self._embedder.likeness([one], [other])[0, 0]), 0)


def _respelt(label: str, name: str) -> str:
    """With a name's words set apart and in full, where code has run them together or cut them: `authorbox`, `id`."""
    for word in name.split():
        if len(word) > 4:
            label = re.sub(
                rf"\b{re.escape(word)}(?=(?:id|[a-z]{{3,}})\b)(?!ing|ity|ion|ment|ness|less)", word + " ", label
            )
    shortened = {"id": "identifier", "no": "number", "nr": "number"}
    return " ".join(shortened[word] if shortened.get(word, "?") in name else word for word in label.split())


@lru_cache(maxsize=2**13)
def _terms(text: str) -> dict[str, str]:
    """Each stem, with the word that it is from. Words such as `of` count only where there is no other."""
    for reduce in (words.keywords, words.terms):
        if found := {term: word for word in text.split() for term in reduce(word)}:
            return found
    return {text: text}
