"""Runs the model's calls, as far as the supervisor allows."""

from collections.abc import Generator, Sequence

from leadrope.engine.calls.results import failure
from leadrope.engine.calls.runner import Runner
from leadrope.engine.events import Called, Event, Returned
from leadrope.engine.replies.decisions import Calls
from leadrope.engine.state import RunState
from leadrope.messages import Step, ToolCall

_MAX_OBJECTIONS = 2
_CUT_OFF = "the call was too long for the token limit, so it was not run. Write a shorter one."


def act(state: RunState, decision: Calls, runner: Runner) -> Generator[Event, None, None]:
    calls, refused = yield from _allowed(state, decision)
    steps: list[Step] = []
    yield Called((*calls, *([refused.call] if refused else [])))
    for done in runner.run(calls, state.offered):
        steps.append(done)
        yield Returned(done)
    if refused:
        state.objections += 1
        steps.append(refused)
        yield Returned(steps[-1])
    elif decision.cut_off is not None:
        state.cut_offs += 1
        steps.append(failure(ToolCall(decision.cut_off or "unnamed", {}), _CUT_OFF))
        yield Returned(steps[-1])
    state.transcript.add(decision.prose, steps, state.definitions, state.policy.distraction_odds)
    state.must_finish, state.must_search = bool(refused) and state.objections > _MAX_OBJECTIONS, False


def _allowed(state: RunState, decision: Calls) -> Generator[Event, None, tuple[Sequence[ToolCall], Step | None]]:
    """The calls that may run now, and the refusal of the next. The model can make the rest again."""
    calls = decision.calls
    for number, call in enumerate(calls if state.policy.is_supervised else ()):
        if objection := (yield from state.supervisor.objection(call, decision.pieces, state.worked_out)):
            return calls[:number], failure(call, f"not run: {objection}")
        # An action after another tool's call was written without knowing how that went.
        if state.policy.reads_transcript and call.name != calls[0].name and not state.supervisor.reads(call.name):
            return calls[:number], None
    return calls, None
