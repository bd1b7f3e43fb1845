"""Asks the model for its next calls, in its family's own form. It may answer instead."""

import json
from collections.abc import Generator
from dataclasses import replace
from datetime import date
from typing import Any

from leadrope.backends.backend import Generation
from leadrope.engine.calls.toolbox import Offer
from leadrope.engine.events import Event
from leadrope.engine.policy import Doubt
from leadrope.engine.replies import doubts, react
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.state import RunState
from leadrope.engine.writer import NO_TASK, Mistake, Prose
from leadrope.formatters import Prompt
from leadrope.formatters.calls import MAX_CALLS
from leadrope.formatters.dates import with_iso_dates
from leadrope.formatters.formatter import is_described
from leadrope.formatters.template import to_json
from leadrope.grammars import Grammar
from leadrope.messages import WRITE_MESSAGE, Message, ToolCall
from leadrope.shapes import PROSE


def ask_for_calls(state: RunState, offer: Offer) -> Generator[Event, None, Calls | Answer]:
    writer, toolbox, definitions, request = state.writer, state.toolbox, state.definitions, None
    if not state.policy.reads_transcript and toolbox.searches(offer.context):
        # It would only repeat its search. It is asked afresh, with the results in front of the task.
        offer, request = offer if state.strategy == "react" else toolbox.without_spent_sources(offer), str
        definitions = [one for one in definitions if one["function"]["name"] in offer.grammars]
    elif state.policy.needs_coaching:
        definitions = [one for one in definitions if one["function"]["name"] not in toolbox.scripts]
    if not offer.grammars:
        return Answer()
    messages = yield from state.transcript.fitted(definitions, request=request)
    if state.policy.needs_iso_dates and '"format": "date' in json.dumps(definitions):
        messages = [replace(m, content=with_iso_dates(m.content)) if m.role == "user" else m for m in messages]
    # Today's date is no ground: it is what a model reaches for when it has no value.
    told = "\n".join(message.content for message in messages).replace(date.today().isoformat(), "", 1)
    # A shortlist of tools follows from the task, so it is neither worth keeping nor free of the task's traces.
    if all(map(is_described, definitions)):
        writer.keep([*(one for one in messages[:1] if one.role == "system"), Message("user", NO_TASK)], definitions)
    prompt = yield from writer.begin(messages, definitions)
    thought = (yield from react.thought(writer, prompt)) if state.strategy == "react" else ""
    decision = yield from _reply(state, (*prompt, thought) if thought else prompt, offer, told)
    return replace(decision, prose=thought + decision.prose) if isinstance(decision, Calls) else decision


def _reply(state: RunState, prompt: Prompt, offer: Offer, told: str) -> Generator[Event, None, Calls | Answer]:
    writer, doubt = state.writer, state.policy.doubt
    syntax, markers = writer.formatter.family.calls, writer.formatter.markers
    by_call = offer.may_answer and state.answers_by_call
    in_prose = offer.may_answer and not by_call
    schemas = {name: offer.shapes[name].schema for name in offer.grammars}
    tools = {name: syntax.arguments.grammar(root, schemas[name], markers) for name, root in offer.grammars.items()}
    grammar = Grammar(syntax.grammar(tools, markers, prose=in_prose, message=by_call))
    is_the_message = state.policy.reads_transcript and state.shape is PROSE
    wanted: Prose = "none" if not in_prose else "whole" if is_the_message else "start"
    generation = yield from writer.reply(
        prompt, grammar, prose=wanted, tools=schemas, least_sure=doubt.call if doubt else 0
    )

    reply = syntax.parse(generation.text, schemas)
    calls = reply.calls
    if reply.unfinished == WRITE_MESSAGE:
        return (yield from _finish_message_call(state, prompt + markers.split(syntax.message_head), offer))
    cut_off = generation.ending != "complete" and (reply.began_calls or not in_prose)
    if calls and doubt and not cut_off:
        if wanted == "start" and doubts.is_needless(generation.text, generation.pieces, told, doubt):
            return Answer()
        calls = yield from _with_missed_calls(state, prompt, calls, generation, offer, told, doubt)
        fillers = doubts.fillers(calls[0], generation.pieces, told, doubt)
        calls = tuple(_without(fillers, call, offer) for call in calls)
    if calls or cut_off:
        fresh = state.fresh(calls)
        return Calls(fresh, reply.prose, reply.unfinished if cut_off else None, generation.pieces)
    if wanted == "whole" and (text := writer.before_stop(reply.prose).strip()):
        return Answer(writer.as_message(text, generation))
    return Answer()


def _with_missed_calls(
    state: RunState,
    prompt: Prompt,
    calls: tuple[ToolCall, ...],
    generation: Generation,
    offer: Offer,
    told: str,
    doubt: Doubt,
) -> Generator[Event, None, tuple[ToolCall, ...]]:
    """If the model nearly wrote another call, have it do so, and keep that if it is new and no guess."""
    writer = state.writer
    syntax, markers = writer.formatter.family.calls, writer.formatter.markers
    separator = syntax.separator or ""
    rest = replace(syntax, marker=" ", opening="")  # The separator's space belongs to the next token.
    while separator and len(calls) < MAX_CALLS and calls[-1].name not in state.toolbox.sources:
        if not doubts.nearly_went_on(generation.pieces, syntax.closing, separator, doubt):
            break
        written = syntax.write([replace(call, arguments=markers.guard(call.arguments)) for call in calls])
        longer = prompt + markers.split(written.removesuffix(syntax.closing) + separator.rstrip())
        if writer.backend.count(longer) > writer.prompt_budget:
            break
        grammar = Grammar(rest.grammar(offer.grammars, markers, prose=False, message=False))
        generation = yield from writer.reply(longer, grammar, prose="none")
        more = rest.parse(generation.text).calls
        if generation.ending != "complete" or more[0] in calls:
            break
        if doubts.has_guess(syntax.opening + generation.text[1:], generation.pieces, told, doubt):
            break
        calls += more
    return calls[:MAX_CALLS]


def _finish_message_call(state: RunState, prompt: Prompt, offer: Offer) -> Generator[Event, None, Answer]:
    if state.toolbox.found_nothing(offer.context):
        return Answer()
    try:
        return Answer((yield from state.writer.write(prompt, state.shape, offer.quotable, lead=" ")))
    except Mistake as mistake:
        return Answer(mistake=mistake)


def _without(arguments: dict[str, Any], call: ToolCall, offer: Offer) -> ToolCall:
    """The call less each of these arguments that it has and can do without."""
    for name, value in arguments.items():
        rest = {key: kept for key, kept in call.arguments.items() if (key, kept) != (name, value)}
        if offer.shapes[call.name].outline.accepts(to_json(rest)):
            call = replace(call, arguments=rest)
    return call
