"""The questions that the model is asked about a field. It can answer only with what it was shown, or null."""

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from leadrope.backends.backend import Generation
from leadrope.collect.extraction.asking import Asker
from leadrope.collect.schema import Field
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import seq
from leadrope.grammars.schema.document import Schema
from leadrope.grammars.schema.formats import QUOTE
from leadrope.messages import Passage
from leadrope.shapes import JsonShape

_SYSTEM = "Give a field's value from lines of a web page. If they give only other things, answer null."
_EXAMPLES = (
    ("Wanted: colour\nsize: 42\nPainted in dark green by hand", '{"colour": "dark green"}'),
    ("Wanted: licence plate\nmodel: Corsa 1.2\nseats: 5", '{"licence plate": null}'),
    ("Wanted: captain\nship: Aurora\nmaster: Ida Berg", '{"captain": "Ida Berg"}'),
    ("Wanted: altitude\nThe hut sleeps 24 guests.", '{"altitude": null}'),
)


class Verdict(NamedTuple):
    value: Any
    confidence: float


class Judge:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker

    def choose(self, field: Field, lines: Sequence[str], values: Sequence[Any], *, or_null: bool = True) -> Verdict:
        """One of the values."""
        return self._ask(field, lines, {"enum": [*values, *[None] * or_null]}, ())

    def copy(self, field: Field, lines: Sequence[str], texts: Sequence[str], *, or_null: bool = True) -> Verdict:
        """Words of one of the texts."""
        schema = {"type": ["string", *["null"] * or_null], "format": QUOTE}
        return self._ask(field, lines, schema, [Passage("", text) for text in texts])

    def _ask(self, field: Field, lines: Sequence[str], schema: Schema, sources: Sequence[Passage]) -> Verdict:
        notes = [field.description[:300], " or ".join(map(json.dumps, field.options[:20]))]
        wanted = " ".join([field.words, *(f"({note})" for note in notes if note)])
        grammar = Grammar(seq(" ", JsonShape(schema, "value").grammar(sources).root, "}"))
        question, opening = (
            "\n".join([f"Wanted: {wanted}", *lines]),
            f"{{{json.dumps(field.words, ensure_ascii=False)}:",
        )
        reply = self._asker.ask(_SYSTEM, question, opening, grammar, _EXAMPLES)
        if reply.ending != "complete":
            return Verdict(None, 0)
        return Verdict(json.loads(reply.text[:-1]), _weakest_choice(reply))


def _weakest_choice(reply: Generation) -> float:
    """The odds of the least sure token against its best rival. Before masking, they would count other spellings."""
    gaps = [
        rival.logprob - piece.logprob
        for piece in reply.pieces
        if (rival := piece.rival) and piece.logprob is not None and rival.logprob is not None
        if not (rival.text.startswith(piece.text) or piece.text.startswith(rival.text))
    ]
    return 1 / (1 + math.exp(min(max(gaps, default=-math.inf), 50)))
