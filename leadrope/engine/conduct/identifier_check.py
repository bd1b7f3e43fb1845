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
        elif not values.is_spelt_in(wishes.request, value) and (unmet := _unmet_words(name, value, steps)):
            ways = yield from lookups(wishes, without=name, about=value)
            # Only where another look-up is named for the parameter, as `list_visits` is for `visit_id`.
            if named := [way for way in ways if unmet & _words(way)]:
                return objections.mixed_up(call.name, name, named)
    return None


def _unmet_words(parameter: str, value: Any, steps: Sequence[Step]) -> set[str]:
    """The words of the parameter's name that are in the name of no field or tool which gave this identifier."""
    fields = ((step.tool, *field) for step in steps for record in records_of(step) for field in record.items())
    origins = " ".join(f"{tool} {name}" for tool, name, held in fields if str(held) == str(value))
    return _words(parameter) - _words(origins) if origins and (values.is_code(value) or str(value).isdigit()) else set()


def _words(name: str) -> set[str]:
    return set(words.keywords(words.of_name(name)))
