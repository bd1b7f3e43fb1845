"""Checks a call's arguments against what the model was told, before the call is anybody's to run."""

import re
from collections.abc import Generator, Sequence
from dataclasses import replace

from leadrope.backends.backend import Piece
from leadrope.engine.conduct.questions import ask
from leadrope.engine.conduct.values import is_code, numbers_of, sureness, unsourced
from leadrope.engine.events import Event
from leadrope.engine.writer import Writer
from leadrope.formatters.template import to_json
from leadrope.grammars import from_regex
from leadrope.grammars.schema.document import Schema
from leadrope.messages import ToolCall

_FORM = (
    "Respell each value in the form that its description asks for. Keep it if no form is asked for.",
    ("Description: The town, as 'Town, Country', such as 'Porto, Portugal'.\nValue: Lyon", "Lyon, France"),
    ("Description: Labels, such as 'red, urgent'.\nValue: blue", "blue"),
    ("Description: The day, as YYYY-MM-DD.\nValue: 2030/5/4", "2030-05-04"),
    ("Description: Where it is, in the format 'City, State', e.g. 'Austin, TX'.\nValue: Reno", "Reno, NV"),
)
_GUESS, _MAX_NOTE, _MAX_VALUE = 0.8, 300, 40
_SAMPLE = re.compile(r"""(?<!\w)(['"`])(\w[^'"`]{2,40})\1""")
_DIGITS = re.compile(r"\b(?:[YMDHS\d]+[-:/.])+[YMDHS\d]+\b")


def needs_a_result(call: ToolCall, known: str) -> bool:
    """Whether it has a number or a code that nobody gave. Other values may be composed."""
    return any(is_code(value) or isinstance(value, int) for _, value in unsourced(call.arguments, known))


def without_guessed_options(call: ToolCall, schema: Schema, known: str, pieces: Sequence[Piece]) -> ToolCall:
    """The call less the optional arguments that nobody gave, and that the model hesitated to add."""

    def is_guessed(name: str, value: object) -> bool:
        if name in schema.get("required", ()) or not any(unsourced({name: value}, known)):
            return False
        lead = ", " * (name != next(iter(call.arguments)))
        return 0 < sureness(f"{lead}{name}={to_json(value)}".removesuffix(".0"), pieces) < _GUESS

    return replace(call, arguments={name: one for name, one in call.arguments.items() if not is_guessed(name, one)})


def in_described_form(writer: Writer, call: ToolCall, schema: Schema) -> Generator[Event, None, ToolCall]:
    """Where a value does not look like the samples in its parameter's description, the model may respell it."""
    arguments = dict(call.arguments)
    for name, value in call.arguments.items():
        own = schema.get("properties", {}).get(name)
        note = own.get("description", "") if isinstance(own, dict) and "enum" not in own else ""
        if isinstance(value, str) and len(value) <= _MAX_VALUE and _is_unlike_samples(value, note):
            question = f"Description: {' '.join(note.split())[:_MAX_NOTE]}\nValue: {value}"
            new = yield from ask(writer, _FORM, question, from_regex(rf"[^\n]{{1,{2 * _MAX_VALUE}}}"))
            is_faithful = numbers_of(value) == numbers_of(new) and (value in new or bool(numbers_of(value)))
            arguments[name] = new if is_faithful and not (is_code(new) or _is_unlike_samples(new, note)) else value
    return replace(call, arguments=arguments)


def _is_unlike_samples(value: str, note: str) -> bool:
    if patterns := _DIGITS.findall(note):
        return not any(re.search(re.sub(r"\w", r"\\d", re.escape(pattern)), value) for pattern in patterns)
    marks = [set(re.findall(r"[^\w\s]", sample)) for _, sample in _SAMPLE.findall(note)]
    return bool(marks and set.intersection(*marks) - set(value))
