"""Runs the model's calls, as far as the supervisor allows."""

from collections.abc import Generator

from leadrope.engine.calls.results import failure
from leadrope.engine.calls.runner import Runner
from leadrope.engine.conduct.objections import Objection
from leadrope.engine.conduct.recovery import after_a_bad_value
from leadrope.engine.events import Called, Event, Returned
from leadrope.engine.replies.decisions import Calls
from leadrope.engine.state import RunState
from leadrope.messages import Step, ToolCall

REFUSED = "Error: not run: "
_MAX_TRIES = 2
_CUT_OFF = "the call was too long for the token limit, so it was not run. Write a shorter one."

Refusals = list[tuple[ToolCall, Objection]]


def act(state: RunState, decision: Calls, runner: Runner) -> Generator[Event, None, None]:
    calls, refusals = yield from _sorted(state, decision)
    steps: list[Step] = []
    yield Called((*calls, *(call for call, _ in refusals)))
    for done in runner.run(calls, state.offered):
        steps.append(done)
        yield Returned(done)
    if decision.cut_off is not None:
        state.cut_offs += 1
        steps.append(failure(ToolCall(decision.cut_off or "unnamed", {}), _CUT_OFF))
        yield Returned(steps[-1])
    refused = [failure(call, f"not run: {objection.reason}") for call, objection in refusals]
    yield from map(Returned, refused)

    # A model that is shown its refused call writes it again. In our form it is given a better thought instead.
    shown, hidden = (steps, refused) if state.is_stepwise else (steps + refused, [])
    if shown:
        state.transcript.add(decision.prose, shown, state.definitions, state.toolbox.finals)
    state.transcript.record(hidden)
    if state.is_stepwise and refusals:
        state.objection = refusals[0][1]
    elif state.is_stepwise and state.policy.is_supervised and state.is_first_time(f"failed {steps[-1].call}"):
        state.objection = yield from after_a_bad_value(state.supervisor, steps[-1])
    state.objections = 0 if calls else state.objections + bool(refusals)
    has_failed = state.is_stepwise and all(step.failed for step in steps)
    state.failures = state.failures + bool(steps) if has_failed else 0
    state.must_finish, state.must_search = max(state.objections, state.failures) > _MAX_TRIES, False


def _sorted(state: RunState, decision: Calls) -> Generator[Event, None, tuple[list[ToolCall], Refusals]]:
    """The calls that may run now, and those that may not. The model can make the rest again."""
    if not state.policy.is_supervised:
        return list(decision.calls), []
    calls, refusals = list[ToolCall](), Refusals()
    sums = state.worked_out if state.is_stepwise else None
    for call in decision.calls:
        # An action after another tool's call was written without knowing how that went.
        is_early = state.policy.reads_transcript and call.name != decision.calls[0].name
        if is_early and (yield from state.supervisor.wishes.acting([call.name])):
            break
        if objection := (yield from state.supervisor.objection(call, decision.pieces, sums)):
            refusals.append((call, objection))
            if objection.is_loss:
                break
        else:
            calls.append(call)
    return calls, refusals
