"""Objects to an action that is given something else where an identifier belongs, which the action may not notice."""

from collections.abc import Generator, Sequence
from typing import Any

from leadrope.engine.conduct import objections, questions, values
from leadrope.engine.conduct.lookups import lookups
from leadrope.engine.conduct.objections import Objection
from leadrope.engine.conduct.records import records_of
from leadrope.engine.conduct.wishes import Wishes
from leadrope.engine.events import Event
from leadrope.formatters.template import to_json
from leadrope.messages import Step, ToolCall
from leadrope.text import words
from leadrope.tool import Tool


def check_identifiers(wishes: Wishes, call: ToolCall) -> Generator[Event, None, Objection | None]:
    """A model passes the user's words for a thing, or the first identifier that it has found.

    It is objected to once, so the model may insist.
    """
    tool, steps = wishes.tools[call.name], [step for step in wishes.transcript.context.steps if not step.failed]
    for name, value in call.arguments.items():
        # As one of its choices or examples, or its default.
        if values.is_spelt_in(to_json(tool.parameters.get("properties", {}).get(name)), value):
            continue
        if values.is_name(value) and not any(values.is_spelt_in(step.result, value) for step in steps):
            ways = yield from lookups(wishes, without=name)
            if ways and (yield from questions.needs_an_identifier(wishes.writer, tool, name, value)):
                return objections.misnamed(call.name, name, ways)
        elif not values.is_spelt_in(wishes.request, value) and (origin := _origin(value, steps)):
            ways = yield from lookups(wishes, without=name, about=value)
            if bridges := [way for way in ways if _leads_from(origin, wishes.tools[way], name)]:
                return objections.mixed_up(call.name, name, bridges)
    return None


def _origin(value: Any, steps: Sequence[Step]) -> set[str]:
    """The words in the names of the fields and tools that gave it, if it could be an identifier."""
    if not (values.is_code(value) or str(value).isdigit()):
        return set()
    fields = ((step.tool, *field) for step in steps for record in records_of(step) for field in record.items())
    return _words(" ".join(f"{tool} {name}" for tool, name, held in fields if str(held) == str(value)))


def _leads_from(origin: set[str], lookup: Tool, parameter: str) -> bool:
    """As `list_visits(patient_id)` leads from a patient's identifier to a `visit_id`."""
    takes_it = any(set() < _words(name) <= origin for name in lookup.parameters.get("properties", ()))
    return takes_it and not _words(lookup.name).isdisjoint(_words(parameter) - origin)


def _words(name: str) -> set[str]:
    return set(words.keywords(words.of_name(name)))
