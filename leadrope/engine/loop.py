"""The agent loop. A step takes the run's state to calls or an answer; calls are run, and an answer is checked."""

import json
from collections.abc import Generator
from dataclasses import replace
from typing import Any

from leadrope.engine.calls.acting import REFUSED, act
from leadrope.engine.calls.results import as_passages
from leadrope.engine.calls.runner import Runner
from leadrope.engine.conduct.ending import (
    is_false_report,
    send_back_to_compute,
    send_back_to_finish,
    send_back_to_think,
    take_stock,
    untold,
)
from leadrope.engine.events import Event
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.replies.earlier_words import answer_from_earlier_words
from leadrope.engine.replies.message import write_message
from leadrope.engine.replies.programs import ask_for_program, owed_programs
from leadrope.engine.replies.quotation import answer_by_quoting
from leadrope.engine.replies.steps import ask_for_a_step
from leadrope.engine.replies.tool_calls import ask_for_calls
from leadrope.engine.research.inquiry import Inquiry
from leadrope.engine.research.remembering import with_needed_sources
from leadrope.engine.research.steps import go_on, may_try_hops, opening_calls
from leadrope.engine.run import Run, StopReason
from leadrope.engine.state import RunState
from leadrope.engine.verdict import Accepted, PartlySupported, check, closest, still_answers
from leadrope.errors import OutputError
from leadrope.formatters.tool_free import show_call
from leadrope.grounding import Verifier
from leadrope.messages import WRITE_MESSAGE, Message, Step
from leadrope.shapes import PROSE, JsonShape

_MAX_CUT_OFFS = 2


def run(state: RunState, runner: Runner, verifier: Verifier, max_steps: int) -> Generator[Event, None, Run]:
    state = yield from with_needed_sources(state, runner)
    for _ in range(max_steps - 1):  # The last step is the message to the user.
        try:
            decision = yield from step(state)
        except OutputError:
            return _end(state, None, "retries")
        if isinstance(decision, Answer):
            if (yield from send_back_to_think(state)):
                continue
            yield from take_stock(state)
            if send_back_to_finish(state):
                continue
            ended = yield from _answer(state, decision, verifier, "answered")
            if ended.claims and send_back_to_compute(state, decision.thoughts, ended.claims[0].text):
                continue
            if ended.stop_reason == "not_found" and may_try_hops(state):
                continue
            if ended.stop_reason != "not_found" or state.must_search or not state.toolbox.untried(state.context):
                return ended
            state.must_search, state.inquiry = True, Inquiry(state.inquiry.question)
        elif state.writer.deadline.passed:
            return _end(state, None, "max_seconds")
        elif not decision.calls and (decision.cut_off is None or state.cut_offs >= _MAX_CUT_OFFS):
            state.must_finish, state.must_search = True, False
        else:
            yield from act(state, decision, runner)
            if (listing := _final_listing(state)) and (listing.value or state.is_guided):
                found = Accepted.list_of(as_passages(listing.value) or ()) if listing.value else None
                return _end(state, found, "answered" if found else "not_found")
            if result := _final_result(state):
                return _end(state, result, "answered")
    yield from take_stock(state)
    is_finished = state.must_finish or not state.toolbox.tools
    return (yield from _answer(state, Answer(), verifier, "answered" if is_finished else "max_steps"))


def step(state: RunState) -> Generator[Event, None, Calls | Answer]:
    """What the model does next. `run`, `propose`, `Chat` and the server all take this one step."""
    offer, scripts, is_coached = state.offer(), state.toolbox.scripts, state.policy.needs_coaching
    if answer := (yield from answer_from_earlier_words(state)):
        return answer
    if state.is_guided and (calls := (yield from opening_calls(state, offer))):
        return Calls(calls)
    if state.is_guided and offer.may_answer:
        return (yield from go_on(state, offer))
    if calls := state.toolbox.first_calls(offer):
        return Calls(calls)
    if state.is_stepwise:
        return (yield from ask_for_a_step(state, offer))
    owed = owed_programs(state) if offer.may_answer else []
    if offer.may_answer and (state.strategy == "code" or (owed and is_coached)):
        return (yield from ask_for_program(state, offer))
    if not is_coached:
        required = offer.only(owed)
        return (yield from ask_for_calls(state, replace(required, may_answer=False) if required.grammars else offer))
    # One thing at a time: a call, and failing that a program.
    decision = yield from ask_for_calls(state, offer.only(offer.grammars.keys() - scripts.keys()))
    has_called = isinstance(decision, Calls) and (decision.calls or decision.cut_off is not None)
    if offer.may_answer and scripts and not has_called:
        return (yield from ask_for_program(state, offer))
    return decision


def _final_listing(state: RunState) -> Step | None:
    """The passages of a source that is final are the answer."""
    listers = state.toolbox.finals & state.toolbox.sources if state.is_prose else ()
    steps = (step for step in state.context.steps_of_task if step.tool in listers and not step.failed)
    return next((step for step in steps if as_passages(step.value) is not None), None)


def _final_result(state: RunState) -> Accepted | None:
    """What reaches the user unchanged: a final tool's result, or a program's that the model could only spoil."""
    steps = [done for done in state.context.steps_of_task if not done.failed]
    finals = [s for s in steps if s.tool in state.toolbox.finals or (s.outcome and s.outcome.is_final)]
    values, texts = [s.value for s in finals], [s.value if isinstance(s.value, str) else s.result for s in finals]
    if not finals and state.policy.needs_coaching and not state.toolbox.sources:
        values = texts = [s.result for s in steps if s.outcome and s.outcome.is_answer][-1:]
    if not values or state.shape is not PROSE:
        return None
    return Accepted.unchecked(values[0] if len(values) == 1 else values, texts)


def _answer(state: RunState, answer: Answer, verifier: Verifier, reason: StopReason) -> Generator[Event, None, Run]:
    deadline = state.writer.deadline
    if answer.completion is None and deadline.passed:
        return _end(state, None, "max_seconds")
    if state.left:
        reason = "unfinished" if reason == "answered" else reason
        if state.shape is not PROSE:
            return _end(state, None, reason)
    if state.toolbox.found_nothing(state.context) or (state.is_guided and state.inquiry.has_failed):
        return _end(state, None, _why_nothing_was_found(state) if reason == "answered" else reason)
    if not state.is_stepwise and (failed := _last_failure(state)):
        # Why a call was refused is said to the model, in words that would puzzle the user.
        reason_given = (
            f"`{failed.tool}` was not run: its call did not follow from the request."
            if failed.result.startswith(REFUSED)
            else failed.result
        )
        text = f"I could not work that out. {reason_given}"
        return _end(state, Accepted.unchecked(text, [text]) if state.shape is PROSE else None, "retries")
    try:
        message = yield from write_message(state, answer)
        if state.shape is PROSE and (yield from is_false_report(state, message.text)):
            return (yield from _answer(state, replace(answer, completion=None), verifier, reason))
    except OutputError:
        return _end(state, None, "max_seconds" if deadline.passed else "retries")

    verdict = yield from check(state, message, verifier)
    if isinstance(verdict, PartlySupported):
        verdict = yield from answer_by_quoting(state, at_length=verdict.is_long)
        if verdict and (yield from still_answers(state, verdict)):
            return _end(state, verdict, reason)
        verdict = None
    if message.ending != "complete":
        return _end(state, verdict, message.ending)
    return _end(state, verdict, "not_found" if verdict is None and reason == "answered" else reason)


def _last_failure(state: RunState) -> Step | None:
    """The error that leaves the model with no result, if it would then make one up."""
    tries = () if state.policy.reads_transcript else state.programs[-1:] or state.context.steps_of_task
    return tries[-1] if tries and all(done.failed for done in tries) else None


def _why_nothing_was_found(state: RunState) -> StopReason:
    if any(not search.failed for search in state.toolbox.searches(state.context)):
        return "not_found"
    return "max_tokens" if state.cut_offs else "source_failed"


def _end(state: RunState, accepted: Accepted | None, reason: StopReason) -> Run:
    context = state.context
    value, text = (accepted.value, accepted.text) if accepted else (None, "")
    message: Any = json.loads(text) if accepted and isinstance(state.shape, JsonShape) else text or None
    notes = (f"Done: {', '.join(map(show_call, done))}.",) if (done := untold(state, text)) else ()
    return Run(
        answer=value,
        stop_reason=reason,
        confidence=accepted.confidence if accepted else None,
        claims=accepted.claims if accepted else (),
        closest=() if accepted else closest(state.toolbox.searches(context)),
        steps=(*context.steps_of_task, Step(WRITE_MESSAGE, {"message": message}, "", value=value, notes=notes)),
        usage=state.writer.usage,
        dropped=state.transcript.dropped,
        messages=(*state.transcript.messages, Message("assistant", text or "I have no answer.")),
        context=context,
        left=tuple(state.left),
    )
