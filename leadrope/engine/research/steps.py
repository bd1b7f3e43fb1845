"""Leads a small model through a question: search, see whether that was enough, and if not, go on hop by hop."""

from collections.abc import Generator

from leadrope import grammars
from leadrope.engine.calls.toolbox import Offer
from leadrope.engine.events import Event
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.research import prompts
from leadrope.engine.state import RunState
from leadrope.grounding.overlap import Overlap
from leadrope.messages import Message, ToolCall, passages_of
from leadrope.text.questions import is_broad

MAX_QUERY = 300
_IS_ENOUGH = "Does the text above give the answer to this question? Answer Yes or No."
_BRIEFLY = "Answer with only a name, a date or a few words, from the text above."
_FEW_WORDS = grammars.from_regex(r"[^\n.(,]{1,60}(?:\.[^\n.(,]{1,30})?\.?")


def opening_calls(state: RunState, offer: Offer) -> Generator[Event, None, list[ToolCall]]:
    """Those that a task begins with, if it is a follow-up or is one for a particular tool."""
    inquiry, context = state.inquiry, offer.context
    if context.steps_of_task or len(context.task) > MAX_QUERY:
        return []
    if is_follow_up := len(context.tasks) > 1:
        inquiry.question = yield from prompts.standing_alone(state.writer, state.transcript.messages[:-1], context.task)
    for tool in (state.toolbox.tools[name] for name in offer.grammars if state.is_prose):
        if words := (yield from prompts.argument_for(state.writer, tool, inquiry.question)):
            return [ToolCall(tool.name, {tool.first_parameter: words})]
    return _searches(state, offer, inquiry.question) if is_follow_up and not state.toolbox.first_calls(offer) else []


def go_on(state: RunState, offer: Offer) -> Generator[Event, None, Calls | Answer]:
    """After a search."""
    inquiry = state.inquiry
    read = passages_of(offer.context.steps_of_task)
    is_plain = any(passage.relevance >= state.policy.plainly_relevant for passage in read)
    if inquiry.hops is None and not inquiry.has_failed and (is_plain or (yield from _is_enough(state))):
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


def odds_of_enough(state: RunState, hop: str = "") -> Generator[Event, None, float | None]:
    return (yield from state.writer.odds((yield from _after_passages(state, _IS_ENOUGH, hop))))


def _is_enough(state: RunState, hop: str = "") -> Generator[Event, None, bool]:
    if state.toolbox.found_nothing(state.context):
        return False
    is_judged_later = state.policy.least_support is not None
    if not hop and (is_judged_later or is_broad(state.inquiry.question) or not state.is_prose):
        return True
    odds = yield from odds_of_enough(state, hop)
    return odds is None or odds >= state.policy.least_enough


def _after_passages(state: RunState, instruction: str, hop: str = "") -> Generator[Event, None, list[Message]]:
    return state.transcript.fitted(request=lambda _: state.inquiry.request(instruction, hop))


def _next_hop(state: RunState, offer: Offer) -> list[ToolCall]:
    inquiry = state.inquiry
    assert inquiry.hops
    answers, written = {str(n): answer for n, answer in enumerate(inquiry.answers, 1)}, inquiry.hops.pop(0)
    hop = prompts.EARLIER_ANSWER.sub(lambda found: answers.get(found[1], found[0]), written)
    if hop != written and not inquiry.hops:  # The end of a chain: its answer is the question's.
        inquiry.question = hop
    else:
        inquiry.searched = hop
    return _searches(state, offer, hop)


def _answer_hop(state: RunState) -> Generator[Event, None, bool]:
    inquiry = state.inquiry
    hop, inquiry.searched = inquiry.searched, ""
    if str(len(inquiry.answers) + 1) not in prompts.EARLIER_ANSWER.findall(" ".join(inquiry.hops or ())):
        inquiry.answers.append("")  # As in a comparison, only its passages are wanted.
        return True
    if not (yield from _is_enough(state, hop)):
        return False
    answer = (yield from state.writer.judge((yield from _after_passages(state, _BRIEFLY, hop)), _FEW_WORDS)).strip(
        ' ."'
    )
    # By its words alone: asked about a bare name, a model doubts most of the right ones.
    support = Overlap(hop, passages_of(state.context.steps_of_task)).support(answer)
    if support.holds:
        inquiry.answers.append(answer)
        inquiry.citations += support.citations
    return support.holds


def _searches(state: RunState, offer: Offer, query: str) -> list[ToolCall]:
    return state.fresh([ToolCall(name, {"query": query[:MAX_QUERY]}) for name in state.toolbox.open_searches(offer)])


def _given_up(state: RunState) -> Answer:
    state.inquiry.has_failed = True
    return Answer()
