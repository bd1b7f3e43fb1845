"""Objects to a value that the model made up, and says where a true one might come from."""

import json
from collections.abc import Generator, Sequence
from typing import Any

from leadrope.backends.backend import Piece
from leadrope.engine.conduct import objections, questions, values
from leadrope.engine.conduct.lookups import lookups
from leadrope.engine.conduct.objections import Objection
from leadrope.engine.conduct.records import is_fruitless
from leadrope.engine.conduct.wishes import Wishes
from leadrope.engine.events import Event
from leadrope.formatters.template import to_json
from leadrope.messages import ToolCall
from leadrope.tool import Tool

_SURE = 0.9


def check_values(
    wishes: Wishes, call: ToolCall, pieces: Sequence[Piece], sums: Sequence[str] | None
) -> Generator[Event, None, Objection | None]:
    """`pieces` are the tokens in which the call was written. `sums` is None if the model has no calculator."""
    tool, acts, context = wishes.tools[call.name], not wishes.reads(call.name), wishes.transcript.context
    # A failed call's error may repeat a value that the model made up, and a definition's example is no order.
    results = (step.result for step in context.steps if not step.failed)
    definition = "" if acts else json.dumps(tool.definition, ensure_ascii=False)
    given = "\n".join([wishes.transcript.standing_orders, *context.tasks, *results, definition])
    for name, value in values.unsourced(_chosen(call, tool), values.with_sound_sums(given, sums or ())):
        is_key = values.is_code(value) or (isinstance(value, int) and _is_looked_up_by(wishes, name))
        # A guess at a search's words or an option does no harm. One at a record's number reads the wrong record.
        matters = acts or is_key or (isinstance(value, int) and name in tool.parameters.get("required", ()))
        if (acts and is_key) or (matters and (yield from _is_a_guess(wishes, name, value, pieces))):
            is_figure = values.is_moment(value) or not (is_key or isinstance(value, str))
            figure = value if acts and is_figure else None
            if objection := (yield from _way_to_find(wishes, call.name, name, figure, can_compute=sums is not None)):
                return objection
    return None


def _way_to_find(
    wishes: Wishes, tool: str, name: str, figure: values.Leaf | None, *, can_compute: bool
) -> Generator[Event, None, Objection | None]:
    """A model that is sent to look up "my order" takes the first that it sees, so the request must describe it."""
    reads, ways = wishes.reads(tool), (yield from lookups(wishes, without=name))
    has_result = not all(map(is_fruitless, wishes.transcript.context.steps_of_task))
    if (reads and not has_result) or not wishes.can_judge or (yield from wishes.describe(name)):
        if figure is not None and wishes.can_judge and (has_result or not ways):
            return objections.uncomputed(name, figure) if can_compute else None
        if ways:
            return objections.made_up(tool, name, ways)
    return objections.beside_the_point(tool, name) if reads and has_result else objections.left_open(tool, name)


def _is_a_guess(wishes: Wishes, name: str, value: values.Leaf, pieces: Sequence[Piece]) -> Generator[Event, None, bool]:
    """A model writes 60 for "an hour" without hesitating. It does hesitate over a title, which does no harm."""
    if wishes.writer.backend.constrains:
        if values.sureness(to_json(value).strip('"').removesuffix(".0"), pieces) >= _SURE:
            return False
        if not wishes.can_judge or any(map(str.isdigit, str(value))):
            return True
    return (yield from questions.is_made_up(wishes.writer, wishes.request, name, value))


def _is_looked_up_by(wishes: Wishes, parameter: str) -> bool:
    tools = (tool for name, tool in wishes.tools.items() if wishes.reads(name))
    return any(tool.parameters.get("required") == [parameter] for tool in tools)


def _chosen(call: ToolCall, tool: Tool) -> dict[str, Any]:
    """The arguments, less those that only repeat their default."""
    schemas = tool.parameters.get("properties", {})
    defaults = {name: one["default"] for name, one in schemas.items() if isinstance(one, dict) and "default" in one}
    return {name: value for name, value in call.arguments.items() if (name, value) not in defaults.items()}
