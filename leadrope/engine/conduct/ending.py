"""Compares what was asked with what was done, before the model answers."""

from collections.abc import Generator
from itertools import permutations

from leadrope.engine.conduct.recovery import before_giving_up, before_reporting
from leadrope.engine.conduct.values import numbers_of, unsourced
from leadrope.engine.events import Event
from leadrope.engine.state import RunState
from leadrope.messages import ToolCall

_ROUNDING, _SMALL = 0.051, 5


def take_stock(state: RunState) -> Generator[Event, None, None]:
    if state.policy.is_supervised:
        state.left = yield from state.supervisor.left()


def is_false_report(state: RunState, answer: str) -> Generator[Event, None, bool]:
    """If so, what it reports is left."""
    if state.left or not state.policy.is_supervised:
        return False
    state.left = yield from state.supervisor.falsely_reported(answer)
    return bool(state.left)


def send_back_to_think(state: RunState) -> Generator[Event, None, bool]:
    """Once if it gives up too soon, and once if it may be wrong about what it has done."""
    if not (state.is_stepwise and state.policy.is_supervised):
        return False
    for recover in (before_giving_up, before_reporting):
        if recover.__name__ not in state.second_chances and (objection := (yield from recover(state.supervisor))):
            state.second_chances.add(recover.__name__)
            state.objection = objection
            return True
    return False


def send_back_to_finish(state: RunState) -> bool:
    """Once, if it has begun and something is left. It is not told which action that is: it has to agree."""
    steps, tools = state.context.steps_of_task, state.toolbox.tools
    tried = {step.tool for step in steps if not step.failed}
    # Another way to an action that failed could well be another action.
    has_acted_in_vain = any(step.failed and not state.supervisor.wishes.reads(step.tool) for step in steps[-1:])
    if (
        not (steps and state.policy.reads_transcript)
        or has_acted_in_vain
        or (state.must_finish and state.failures)
        or tools.keys().isdisjoint(state.left)
        or not state.is_first_time("left")
    ):
        return False
    results = "\n".join(step.result for step in steps if not step.failed)
    leads = [
        f"{name} takes {key}. "
        for name, tool in tools.items()
        if name not in tried and state.supervisor.wishes.reads(name)
        for key in tool.parameters.get("required", ())
        if f'"{key}":' in results
    ]
    state.transcript.remark(f"{''.join(leads)}If you can, do what is left of the request: {state.context.task}")
    return True


def send_back_to_compute(state: RunState, thoughts: str, answer: str) -> bool:
    """Once, if the answer has a number that the model must have worked out in its head."""
    if not (thoughts and any(not step.failed for step in state.context.steps_of_task)):
        return False
    told = (
        message.content for message in (*state.transcript.preamble, *state.transcript.messages) if not message.calls
    )
    known = numbers_of("\n".join([*told, *state.worked_out]))
    # Small numbers are mostly counts.
    written = [number for number in numbers_of(answer) if number > _SMALL or not number.is_integer()]
    if all(any(abs(number - one) < _ROUNDING for one in known) for number in written):
        return False
    state.owed_sum = thoughts if state.is_first_time("computed") else ""
    return bool(state.owed_sum)


def untold(state: RunState, answer: str) -> list[ToolCall]:
    """All the actions, if the answer does not name each of several alike: one may have been taken by mistake."""
    taken = state.supervisor.wishes.taken() if state.policy.is_supervised and state.is_prose else []

    def is_told_apart(call: ToolCall, other: ToolCall) -> bool:
        differing = ({name: one} for name, one in call.arguments.items() if other.arguments.get(name) != one)
        return call.name != other.name or any(not any(unsourced(argument, answer)) for argument in differing)

    return [] if all(is_told_apart(*pair) for pair in permutations(taken, 2)) else list(taken)
