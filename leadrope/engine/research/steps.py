"""Leads a small model through a question: search, see whether that was enough, and if not, go on hop by hop."""

import re
from collections.abc import Generator

from leadrope import grammars
from leadrope.engine.calls.toolbox import Offer
from leadrope.engine.events import Event
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.research import prompts
from leadrope.engine.state import RunState
from leadrope.engine.verdict import support_of
from leadrope.grounding import verify
from leadrope.messages import ToolCall
from leadrope.text.questions import is_broad

_MAX_QUERY = 300
_IS_ENOUGH = "Does the text above give the answer to this question? Answer Yes or No."
_BRIEFLY = "Answer with only a name, a date or a few words, from the text above."
_FEW_WORDS = grammars.from_regex(r"[^\n.(,]{1,60}(?:\.[^\n.(,]{1,30})?\.?")
_EARLIER_ANSWER = re.compile(r"#(\d)")


def opening_calls(state: RunState, offer: Offer) -> Generator[Event, None, list[ToolCall]]:
    """Those that a task begins with, if it is a follow-up or is one for a particular tool."""
    inquiry, context = state.inquiry, offer.context
    if context.steps_of_task or len(context.task) > _MAX_QUERY:
        return []
    if is_follow_up := len(context.tasks) > 1:
        inquiry.question = yield from prompts.standing_alone(state.writer, state.transcript.messages[:-1], context.task)
    for tool in (state.toolbox.tools[name] for name in offer.grammars):
        if (
            tool.examples
            and state.is_prose
            and (words := (yield from prompts.argument_for(state.writer, tool, inquiry.question)))
        ):
            return [ToolCall(tool.name, {tool.first_parameter: words})]
    return _searches(state, offer, inquiry.question) if is_follow_up and not state.toolbox.first_calls(offer) else []


def go_on(state: RunState, offer: Offer) -> Generator[Event, None, Calls | Answer]:
    """After a search."""
    inquiry = state.inquiry
    if inquiry.hops is None and not inquiry.has_failed and (yield from _is_enough(state)):
        return Answer()
    if inquiry.hops is None:
        inquiry.hops, inquiry.has_failed = (yield from prompts.split(state.writer, inquiry.question)), False
        if not inquiry.hops:
            return _given_up(state)
    while inquiry.hops or inquiry.searched:
        if inquiry.searched and not (yield from _answer_hop(state)):
            return _given_up(state)
        if inquiry.hops and (calls := _next_hop(state, offer)):
            return Calls(calls)
    return Answer() if (yield from _is_enough(state)) else _given_up(state)


def may_try_hops(state: RunState) -> bool:
    """After an answer that did not hold."""
    state.inquiry.has_failed = True
    return state.is_guided and state.inquiry.hops is None and not is_broad(state.inquiry.question)


def _is_enough(state: RunState) -> Generator[Event, None, bool]:
    if state.toolbox.found_nothing(state.context):
        return False
    if is_broad(state.inquiry.question) or not state.is_prose:
        return True
    messages = yield from state.transcript.fitted(request=lambda _: state.inquiry.request(_IS_ENOUGH))
    odds = yield from state.writer.odds_of_yes(messages)
    return odds is None or odds >= state.policy.least_enough


def _next_hop(state: RunState, offer: Offer) -> list[ToolCall]:
    inquiry = state.inquiry
    assert inquiry.hops
    answers, written = {str(n): answer for n, (_, answer) in enumerate(inquiry.found, 1)}, inquiry.hops.pop(0)
    hop = _EARLIER_ANSWER.sub(lambda found: answers.get(found[1], ""), written)
    if hop != written and not inquiry.hops:  # The end of a chain: its answer is the question's.
        inquiry.question = hop
    else:
        inquiry.searched = hop
    return _searches(state, offer, hop)


def _answer_hop(state: RunState) -> Generator[Event, None, bool]:
    inquiry = state.inquiry
    hop, inquiry.searched = inquiry.searched, ""
    messages = yield from state.transcript.fitted(request=lambda _: inquiry.request(_BRIEFLY, hop))
    answer = (yield from state.writer.judge(messages, _FEW_WORDS)).strip(' ."')
    support = yield from support_of(state, answer, verify, hop)
    if answer and support.holds:
        inquiry.found.append((hop, answer))
        inquiry.citations += support.citations
    return bool(answer and support.holds)


def _searches(state: RunState, offer: Offer, query: str) -> list[ToolCall]:
    return state.fresh([ToolCall(name, {"query": query[:_MAX_QUERY]}) for name in state.toolbox.open_searches(offer)])


def _given_up(state: RunState) -> Answer:
    state.inquiry.has_failed = True
    return Answer()
