"""Settles a field's value among the candidates that are close to the best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

from leadrope.collect.extraction.candidates import HINTED, SURE, Candidate
from leadrope.collect.extraction.finding import Finding
from leadrope.collect.extraction.glossary import plain
from leadrope.collect.extraction.judging import Judge
from leadrope.collect.schema import Field
from leadrope.text.locales import Reading
from leadrope.text.words import bare

# The model is shown this many lines of this length, for candidates whose scores are within `_CLOSE` of the best.
SHOWN, MAX_LINE, _CLOSE = 3, 240, 0.03
# The odds above which its null is believed.
_FIRM = 0.85


class Chooser:
    def __init__(self, field: Field, judge: Judge) -> None:
        self._field, self._judge = field, judge
        self._meaning = lru_cache(1024)(lambda lines: judge.choose(field, lines, field.options))

    def decide(self, close: Sequence[Candidate], *, is_whole: bool) -> Finding:
        """The model is asked only if there is a choice. Unless a text `is_whole`, it may take a part."""
        if self._field.options:
            return self.interpret(close)
        if close[0].score >= SURE and is_whole and len(close) == 1:
            return Finding.of(close[0])
        ask = self._judge.choose if is_whole else self._judge.copy
        spellings = [candidate.quote[:MAX_LINE] for candidate in close]
        value, odds = ask(self._field, _lines(close), spellings, or_null=close[0].score < HINTED)
        if value is None:  # A small model is often unsure, and then the label is the better guide.
            return Finding(None, odds) if odds > _FIRM or not is_whole else Finding.of(close[0], 1 - odds / 2)
        if value in spellings:
            return Finding.of(close[spellings.index(value)], odds)
        holder = next(candidate for candidate in close if value in candidate.quote)
        start = holder.quote.index(value)
        return Finding.of(replace(holder, reading=Reading(value, start, start + len(value))), odds)

    def interpret(self, close: Sequence[Candidate]) -> Finding:
        """Which of the field's options the text means."""
        best, field = close[0], self._field
        named = {bare(str(option)): option for option in field.options}
        named |= {bare(field.words): True, "yes": True, "no": False} if field.is_boolean else {}
        for key in (bare(best.quote), bare(plain(best.quote))):
            if best.score >= HINTED and key in named:
                return replace(Finding.of(best), value=named[key])
        value, odds = self._meaning(tuple(_lines(close, plain)))
        return replace(Finding.of(best, odds), value=value)


def close_to_best(found: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in found[:SHOWN] if candidate.score > found[0].score - _CLOSE]


def _lines(close: Sequence[Candidate], worded: Callable[[str], str] = str) -> list[str]:
    texts = ((one.label.words, one.fact.text[: max(MAX_LINE, one.reading.start + 40)]) for one in close)
    return list(dict.fromkeys(" ".join(f"{label}: {worded(text)}".removeprefix(": ").split()) for label, text in texts))
