"""What a model should think next, when a call has failed or its answer would come too soon."""

from collections.abc import Generator

from leadrope.engine.conduct import records
from leadrope.engine.conduct.lookups import lookups
from leadrope.engine.conduct.objections import Objection, second_try
from leadrope.engine.conduct.supervisor import Supervisor
from leadrope.engine.conduct.values import is_code, is_moment, is_spelt_in
from leadrope.engine.events import Event
from leadrope.formatters.template import to_json
from leadrope.formatters.tool_free import show_call
from leadrope.messages import Step


def after_a_bad_value(supervisor: Supervisor, step: Step) -> Generator[Event, None, Objection | None]:
    """Where a tool's error repeats an argument, that was the wrong one, such as a title in place of an id."""
    repeated = ((name, value) for name, value in step.arguments.items() if is_spelt_in(step.result, value))
    quoted = ((name, value) for name, value in repeated if not is_moment(value))
    if not (step.failed and (found := next(quoted, None))):
        return None
    (name, value), steps = found, supervisor.wishes.transcript.context.steps
    known = [record for one in steps if not records.is_fruitless(one) for record in records.records_of(one)]
    if right := [one[name] for one in known if records.has(one, value) and one.get(name, value) != value]:
        return second_try(f"The {name} of {to_json(value)} is {to_json(right[0])}.")
    # An action that was refused for the right record must not be tried on another.
    is_a_name = isinstance(value, str) and not is_code(value) and all(one.get(name) != value for one in known)
    if not (is_a_name or supervisor.wishes.reads(step.tool)):
        return None
    if known:
        return second_try(f"{to_json(value)} is no valid {name}.")
    ways = [tool for tool in (yield from lookups(supervisor.wishes, without=name)) if tool != step.tool]
    return second_try(f"{to_json(value)} is no valid {name}. I lack the right one", ways) if ways else None


def before_giving_up(supervisor: Supervisor) -> Generator[Event, None, Objection | None]:
    """Where every look-up so far has found nothing, and there is another."""
    steps = supervisor.wishes.transcript.context.steps_of_task
    is_empty = all(records.is_fruitless(step) and supervisor.wishes.reads(step.tool) for step in steps)
    if not (steps and is_empty and not steps[-1].failed):
        return None
    ways = [tool for tool in (yield from lookups(supervisor.wishes)) if all(step.tool != tool for step in steps)]
    return second_try("That gave nothing. I still lack the answer", ways) if ways else None


def before_reporting(supervisor: Supervisor) -> Generator[Event, None, Objection | None]:
    """Where an action was refused or a condition left it with none, the model tends to report one all the same."""
    wishes, steps = supervisor.wishes, supervisor.wishes.transcript.context.steps_of_task
    if all(step.failed for step in steps) or not (yield from wishes.wants_a_change()):
        return None
    if not (taken := wishes.taken()):
        return second_try("So far I have changed nothing.") if wishes.is_conditional else None
    was_refused = any(not (objection.is_loss or wishes.reads(call.name)) for call, objection in supervisor.refused)
    return second_try(f"I have changed only this: {', '.join(map(show_call, taken))}.") if was_refused else None
