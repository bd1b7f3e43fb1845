"""The model reads an excerpt, and writes a record. Its grammar admits only what the excerpt has."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Self

from leadrope.backends.backend import Generation
from leadrope.collect.extraction.asking import Asker
from leadrope.collect.extraction.excerpt import Excerpt
from leadrope.collect.extraction.values import Finding, converted, is_converted, kind_of, occurrences
from leadrope.collect.schema import Field
from leadrope.errors import ModelError
from leadrope.grammars import Grammar, from_regex
from leadrope.grammars.nodes import NEVER, Node, choice, lexeme, optional, seq
from leadrope.grammars.quotes import spans
from leadrope.text.locales import Reading

Findings = dict[Field, Finding]

_ONE = "Extract these fields from the text above, as JSON. Use null for any that it does not give."
_EACH = "List each {} in the text above, in order, as JSON with these fields. Use null for any that it does not give."
_TYPES = {"number": "number", "integer": "whole number", "date": "date", "datetime": "date and time", "url": "URL"}
_SUMMARY = from_regex(r'"[^"\\\n]{1,600}"').root
_END = seq(optional(","), "\n")
_VALUE_TOKENS, _SUMMARY_TOKENS, _MAX_MEMBERS = 96, 256, 200
_LEAST_ROOM = 200


class Interview:
    """One prompt, and the reply so far. Code writes the keys, and the model each value."""

    def __init__(self, asker: Asker, excerpt: Excerpt, fields: Sequence[Field], subject: str = "") -> None:
        self._asker, self.excerpt, self._fields, self._page = asker, excerpt, fields, excerpt.page
        task = _EACH.format(subject) if subject else _ONE
        self._prompt = asker.begin("\n".join([excerpt.text, "", task, *map(_described, fields)]))
        self._said, self.is_ended = "", False
        blocks = [self._page.text[start:end].replace('"', "”") for start, end in excerpt.blocks]
        # A model joins an address's lines with commas.
        joined = [text for one in blocks for text in (one.replace("\n", " "), re.sub(r",?\n", ", ", one))]
        self._quote = seq('"', spans(joined), '"')

    @classmethod
    def fitted(
        cls, asker: Asker, excerpt_in: Callable[[int], Excerpt], fields: Sequence[Field], subject: str = ""
    ) -> Self:
        """With less of the page, if the window is small. With a `subject`, it is for a list of records."""
        room = asker.page_bytes
        while not (interview := cls(asker, excerpt_in(room), fields, subject)).has_room:
            if (room := room // 2) < _LEAST_ROOM:
                raise ModelError("The model's window is too small for a page and these fields. Raise `n_ctx`.")
        return interview

    @property
    def has_room(self) -> bool:
        needed = _VALUE_TOKENS + sum(_SUMMARY_TOKENS if one.kind == "summary" else 40 for one in self._fields)
        return self._asker.room_after((*self._prompt, self._said)) > needed

    def record(self, indent: str = "") -> Findings:
        self._said += "{\n"
        found = {field: self._field(field, f"{indent}  ") for field in self._fields}
        self._said = self._said.removesuffix(",\n") + f"\n{indent}}}"
        return found

    def records(self) -> Iterator[Findings]:
        """Until the model ends the list, which sets `is_ended`, or runs out of room or repeats itself."""
        self._said, seen = "[\n  ", []
        while (found := self.record("  ")) and (values := [one.values for one in found.values()]) not in seen:
            seen.append(values)
            yield found
            self.is_ended = self._write(choice(",\n", "\n]")).text != ",\n"
            if self.is_ended or not self.has_room:
                return
            self._said += ",\n  "

    def _field(self, field: Field, indent: str) -> Finding:
        if field.kind not in ("choice", "summary"):
            return self._values(field, indent)
        # Asked for its judgement first, a model makes one whether or not the text gives grounds.
        self._said += indent + _json(f"{field.name}_quote") + ":"
        quoted = self._value(Field(field.path), " ", "null" if field.kind == "choice" else NEVER)[0]
        if not quoted.readings:
            self._said += f"{indent}{_json(field.name)}: null,\n"
            return quoted
        judged, [(_, start, end, _)] = self._values(field, indent), quoted.readings
        readings = tuple(one._replace(start=start, end=end) for one in judged.readings)
        return Finding(
            readings, judged.confidence if field.kind == "summary" else min(judged.confidence, quoted.confidence)
        )

    def _values(self, field: Field, indent: str) -> Finding:
        # Under its name alone, a model forgets what it was told that the name means.
        key = f"{field.description} ({field.name})" if field.description and field.kind == "text" else field.name
        self._said += f"{indent}{_json(key)}:"
        return self._list(field, indent) if field.is_list else self._value(field, " ", "null")[0]

    def _value(self, field: Field, lead: str, nothing: Node | str) -> tuple[Finding, bool]:
        """And whether the model means to write another."""
        offers = self._offers(field)
        is_offered = is_converted(field) or field.kind == "choice"
        limit = _SUMMARY_TOKENS if field.kind == "summary" else _VALUE_TOKENS
        generation = self._write(seq(lead, choice(self._form_of(field, offers), nothing), _END), limit)
        written, is_whole = generation.text.strip().removesuffix(","), generation.ending == "complete"
        self._said += lead + written + '"' * (not is_whole) + ",\n"
        if is_offered:
            reading = next(
                (offers[one] for one in offers if one == written or (not is_whole and one.startswith(written))), None
            )
        elif not written.startswith('"'):
            reading = None
        elif field.kind == "summary":
            reading = Reading(written.strip('"'), 0, 0, is_whole)
        else:
            reading = self._located(field, written.strip('"'), is_whole)
        return Finding((reading,) if reading else (), _sureness(generation)), generation.text.endswith(",\n")

    def _list(self, field: Field, indent: str) -> Finding:
        if self._form_of(field, self._offers(field)) is NEVER:
            self._said += " [],\n"
            return Finding()
        opening = self._write(choice(" [\n", ' ["', " []", " null"))
        if opening.text in (" []", " null"):
            self._said += " [],\n"
            return Finding((), _sureness(opening))
        self._said += " [\n"
        members: dict[Any, Finding] = {}
        for _ in range(_MAX_MEMBERS):
            before = self._said
            member, goes_on = self._value(field, f"{indent}  ", NEVER)
            if not member.readings or member.values[0] in members:
                self._said = before
                break
            members[member.values[0]] = member
            if not (goes_on and self.has_room):
                break
        self._said = self._said.removesuffix(",\n") + f"\n{indent}],\n"
        sureness = [member.confidence for member in members.values()] or [0]
        return Finding(tuple(one.readings[0] for one in members.values()), sum(sureness) / len(sureness))

    def _form_of(self, field: Field, offers: dict[str, Reading]) -> Node:
        if is_converted(field) or field.kind == "choice":
            return choice(*offers)
        return _SUMMARY if field.kind == "summary" else self._quote

    def _offers(self, field: Field) -> dict[str, Reading]:
        """Each value that code can read in the excerpt, by the ways in which the model might write it."""
        offers = {_json(option): Reading(option, 0, 0) for option in field.options}
        for line in self.excerpt.lines_for(field) if is_converted(field) else ():
            # Each element's text too, since the numbers of two that stand side by side may read as one.
            pieces = [(line.start, line.end), *self._page.runs_in(line)]
            for reading in (reading for piece in pieces for reading in converted(field, self._page, *piece)):
                for spelling in _spellings(reading, self._page.text[reading.start : reading.end]):
                    offers.setdefault(spelling, reading)
        return offers

    def _located(self, field: Field, quote: str, is_whole: bool) -> Reading | None:
        if not is_whole:  # Its last word may be cut.
            quote = quote.rpartition(" ")[0] or quote
        places = list(occurrences(quote, self._page))
        lines = sorted(self.excerpt.lines_for(field), key=lambda line: bool(line.origin))
        shown = ((line, one) for line in lines for one in places if line.start <= one[0] < line.end)
        if not (found := next(shown, None)):
            return None
        line, (start, end) = found
        is_rest_unseen = start == line.start and any(end == edge for _, edge in self.excerpt.blocks)
        if is_rest_unseen or not is_whole:
            end = self._page.end_of_passage(end, with_like_lines=not is_whole)
        return Reading(self._page.text[start:end], start, end)

    def _write(self, form: Node, max_tokens: int = _VALUE_TOKENS) -> Generation:
        return self._asker.go_on((*self._prompt, self._said), Grammar(lexeme("value", form)), max_tokens)


def _described(field: Field) -> str:
    kind = " or ".join(map(_json, field.options)) or _TYPES.get(kind_of(field), "")
    kind = (
        "a summary in your own words"
        if field.kind == "summary"
        else f"list of {kind or 'text'}"
        if field.is_list
        else kind
    )
    return f"- {field.name}" + f" ({kind})" * bool(kind) + f": {field.description}" * bool(field.description)


def _spellings(reading: Reading, written: str) -> list[str]:
    if isinstance(reading.value, str):
        return [_json(reading.value), _json(written), _json(reading.value.removesuffix("T00:00:00"))]
    plain = f"{Decimal(str(reading.value)):f}"
    padded = [f"{plain}0"] if "." in plain else [f"{plain}.0", f"{plain}.00"]
    return [plain, *padded, written]


def _sureness(generation: Generation) -> float:
    """How far the model preferred what it wrote to the next best, where it hesitated most."""
    odds = [
        1 / (1 + math.exp(min(piece.rival.logprob - piece.logprob, 50)))
        for piece in generation.pieces
        if piece.logprob is not None
        and piece.rival
        and piece.rival.logprob is not None
        and any(map(str.isalnum, piece.text + piece.rival.text))
    ]
    return min(odds, default=1.0)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
