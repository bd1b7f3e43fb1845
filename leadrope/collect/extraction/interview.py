"""The model reads an excerpt, and writes a record as JSON. Code writes the keys, and the model each value."""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Self

from leadrope.backends.backend import Generation
from leadrope.collect.extraction.asker import Asker
from leadrope.collect.extraction.candidates import Candidates, as_json
from leadrope.collect.extraction.excerpt import Excerpt
from leadrope.collect.extraction.values import Finding, Findings, anchor_of, kind_of
from leadrope.collect.schema import Field
from leadrope.engine.confidence import lead_of
from leadrope.errors import ModelError
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import NEVER, Node, choice, lexeme, optional, seq

_ONE = "Extract these fields from the text above, as JSON. Use null for any that it does not give."
_EACH = "List each {} in the text above, in order, as JSON with these fields. Use null for any that it does not give."
_TYPES = {
    "text": "text",
    "number": "number",
    "integer": "whole number",
    "date": "date",
    "datetime": "date and time",
    "url": "URL",
    "summary": "a summary in your own words",
}
_END = seq(optional(","), "\n")
_VALUE_TOKENS, _SUMMARY_TOKENS, _FIELD_TOKENS = 96, 256, 40
_LEAST_BYTES, _MAX_MEMBERS, _MAX_SEPARATOR = 200, 200, 5
# So that a word is doubtful if it leads the next best by under 5 to 2, or its own probability is under 0.28.
_CAUTION, _LENIENCE = 1.5, 0.4


class Interview:
    """One prompt, and the reply so far. With a `subject`, it is for a list of records."""

    def __init__(self, asker: Asker, excerpt: Excerpt, fields: Sequence[Field], subject: str = "") -> None:
        self.excerpt, self.is_ended = excerpt, False
        self._asker, self._fields, self._candidates = asker, fields, Candidates(excerpt)
        task = _EACH.format(subject) if subject else _ONE
        self._prompt, self._said = asker.begin("\n".join([excerpt.text, "", task, *map(_described, fields)])), ""
        self._reached: int | None = None  # In a list, where the last record or member stood.

    @classmethod
    def fitted(
        cls, asker: Asker, excerpt_in: Callable[[int], Excerpt], fields: Sequence[Field], subject: str = ""
    ) -> Self:
        """With less of the page, if the window is small."""
        room = asker.page_bytes
        while not (interview := cls(asker, excerpt_in(room), fields, subject)).has_room:
            if (room := room // 2) < _LEAST_BYTES:
                raise ModelError("The model's window is too small for a page and these fields. Raise `n_ctx`.")
        return interview

    @property
    def has_room(self) -> bool:
        needed = sum(_SUMMARY_TOKENS if one.kind == "summary" else _FIELD_TOKENS for one in self._fields)
        return self._asker.room_after((*self._prompt, self._said)) > _VALUE_TOKENS + needed

    def record(self, indent: str = "") -> Findings:
        if not self.excerpt.lines:
            return {field: Finding() for field in self._fields}
        self._said += "{\n"
        return {field: self._field(field, f"{indent}  ") for field in self._fields}

    def records(self) -> Iterator[Findings]:
        """Until the model ends the list, which sets `is_ended`, or runs out of room or goes round in a circle."""
        self._said, self._reached, seen = "[\n  ", 0, []
        while anchor := anchor_of(found := self.record("  ")):
            if (values := [one.values for one in found.values()]) in seen and anchor.start < self._reached:
                return
            seen.append(values)
            self._reached = max(self._reached, anchor.end)
            yield found
            # The model writes the brace, which is one token with the comma. After one without, it could only end.
            self._said = self._said.removesuffix(",\n")
            self.is_ended = self._write(choice("\n  },", "\n  }\n]")).text != "\n  },"
            if self.is_ended or not self.has_room:
                return
            self._said += "\n  },\n  "
        self.is_ended = True

    def _field(self, field: Field, indent: str) -> Finding:
        if field.kind not in ("choice", "summary"):
            return self._values(field, indent)
        # Asked for its judgement first, a model makes one whether or not the text gives grounds.
        self._said += indent + as_json(f"{field.name}_quote") + ":"
        grounds = self._value(Field(field.path), "null" if field.options else NEVER, self._reached)[0]
        if not grounds.readings:
            self._said += f"{indent}{as_json(field.name)}: null,\n"
            return grounds
        judged, [(_, start, end, _)] = self._values(field, indent), grounds.readings
        readings = tuple(one._replace(start=start, end=end) for one in judged.readings)
        # Any of several wordings of a summary would do, so hesitating between them says nothing.
        return Finding(readings, min(judged.confidence, grounds.confidence) if field.options else 1.0)

    def _values(self, field: Field, indent: str) -> Finding:
        # Under its name alone, a model forgets what it was told that the name means.
        key = f"{field.description} ({field.name})" if field.description and field.kind == "text" else field.name
        self._said += f"{indent}{as_json(key)}:"
        return self._list(field, indent) if field.is_list else self._value(field, "null", self._reached)[0]

    def _value(self, field: Field, nothing: Node | str, after: int | None) -> tuple[Finding, bool]:
        """And whether the model means to write another."""
        limit = _SUMMARY_TOKENS if field.kind == "summary" else _VALUE_TOKENS
        generation = self._write(seq(" ", choice(self._candidates.form(field), nothing), _END), limit)
        written, is_whole = generation.text.strip().removesuffix(","), generation.ending == "complete"
        self._said += f" {written}" + '"' * (not is_whole) + ",\n"
        if written == "null":
            return Finding((), _confidence(generation)), False
        reading = self._candidates.reading(field, written, is_whole=is_whole, after=after)
        finding = Finding((reading,), _confidence(generation)) if reading else Finding((), 0.0)
        return finding, generation.text.endswith(",\n")

    def _list(self, field: Field, indent: str) -> Finding:
        opening = self._candidates.form(field) is not NEVER and self._write(choice(" [\n", ' ["', " []", " null"))
        if not opening or opening.text in (" []", " null"):
            self._said += " [],\n"
            return Finding((), _confidence(opening) if opening else 1.0)
        self._said += " [\n"
        members, goes_on = list[Finding](), True
        while goes_on and len(members) < _MAX_MEMBERS and (not members or self.has_room):
            before, end = self._said, members[-1].readings[0].end if members else self._reached
            self._said += f"{indent} "
            member, goes_on = self._value(field, NEVER, end)
            if not member.readings or _is_repeated(member, members):
                self._said, goes_on = before, False
            else:
                members.append(member)
        self._said = self._said.removesuffix(",\n") + f"\n{indent}],\n"
        readings = [member.readings[0] for member in members]
        if readings and (goes_on or any(self.excerpt.cuts_a_list_at(one.end) for one in readings)):
            readings[-1] = readings[-1]._replace(sure=False)
        return Finding(tuple(readings), fmean([member.confidence for member in members] or [0]))

    def _write(self, form: Node, max_tokens: int = _VALUE_TOKENS) -> Generation:
        return self._asker.go_on((*self._prompt, self._said), Grammar(lexeme("value", form)), max_tokens)


def _described(field: Field) -> str:
    kind = " or ".join(map(as_json, field.options)) or _TYPES[kind_of(field)]
    kind = f"list of {kind}" if field.is_list else kind
    return f"- {field.name} ({kind})" + f": {field.description}" * bool(field.description)


def _is_repeated(member: Finding, earlier: Sequence[Finding]) -> bool:
    """Unless the page itself has it again, as the next."""
    if all(member.values != other.values for other in earlier):
        return False
    return not 0 < member.readings[0].start - earlier[-1].readings[0].end <= _MAX_SEPARATOR


def _confidence(generation: Generation) -> float:
    """At the word where the model hesitated most, or where the grammar most kept it from what it wanted to write."""
    words = [one for one in generation.pieces if any(map(str.isalnum, one.text + (one.rival or one).text))]
    leads = (lead_of(piece) ** _CAUTION for piece in words)
    freedoms = (math.exp(piece.logprob or 0) ** _LENIENCE for piece in words if any(map(str.isalnum, piece.text)))
    return float(min((*leads, *freedoms), default=1.0))
