"""Asks the model what to do next: call tools, or answer."""

import json
from collections.abc import Generator
from dataclasses import replace
from datetime import date
from typing import Any

from leadrope.engine import doubts
from leadrope.engine.backend import Generation
from leadrope.engine.decisions import Answer, Calls
from leadrope.engine.events import Event
from leadrope.engine.scripting import Scripter
from leadrope.engine.shortlist import shortlist
from leadrope.engine.strategies import Strategy
from leadrope.engine.toolbox import Offer, Toolbox
from leadrope.engine.transcript import Transcript
from leadrope.engine.writer import Mistake, Prose, Writer
from leadrope.formatters import Prompt
from leadrope.formatters.calls import MAX_CALLS
from leadrope.formatters.dates import with_iso_dates
from leadrope.formatters.formatter import Definition, is_described
from leadrope.formatters.template import to_json
from leadrope.grammars import Grammar
from leadrope.messages import WRITE_MESSAGE, Context, ToolCall
from leadrope.shapes import PROSE, JsonShape, Shape


class Decider:
    def __init__(self, writer: Writer, toolbox: Toolbox, strategy: Strategy, shape: Shape, context: Context) -> None:
        self._writer = writer
        self._toolbox = toolbox
        self._strategy = strategy
        self._shape = shape
        self._family = writer.formatter.family
        self._answers_in_prose = self._family.reads_results and shape is PROSE
        self._answers_by_call = (
            self._family.reads_results and isinstance(shape, JsonShape) and writer.backend.constrains
        )
        self.scripter = Scripter(writer, toolbox, functions=strategy.writes_code, in_prose=shape is PROSE)
        self.definitions = shortlist(toolbox.tools.values(), context, writer)
        if self._answers_by_call and isinstance(shape, JsonShape):
            self.definitions.append(_message_definition(shape))

    def decide(self, transcript: Transcript, offer: Offer) -> Generator[Event, None, Calls | Answer]:
        if calls := self._toolbox.first_calls(offer) or (yield from self._follow_up(transcript, offer)):
            return Calls(calls)
        owed = self.scripter.owed(offer.context) if offer.may_answer else []
        if offer.may_answer and (self._strategy.writes_code or (owed and not self._family.reads_results)):
            return (yield from self.scripter.decide(transcript, offer))
        if self._family.reads_results:
            if grammars := {name: root for name, root in offer.grammars.items() if name in owed}:
                offer = replace(offer, grammars=grammars, may_answer=False)
            return (yield from self._call(transcript, offer))
        # A weak model is asked one thing at a time: for a call, and then for a program.
        plain = {name: root for name, root in offer.grammars.items() if name not in self._toolbox.scripts}
        decision = yield from self._call(transcript, replace(offer, grammars=plain))
        goes_round = isinstance(decision, Calls) and not decision.calls and decision.cut_off is None
        if offer.may_answer and self._toolbox.scripts and (isinstance(decision, Answer) or goes_round):
            return (yield from self.scripter.decide(transcript, offer))
        return decision

    def _call(self, transcript: Transcript, offer: Offer) -> Generator[Event, None, Calls | Answer]:
        searched = bool(self._toolbox.searches(offer.context))
        if self._family.reads_results:
            definitions, request = self.definitions, None
        elif not searched:
            scripts = self._toolbox.scripts
            definitions, request = [d for d in self.definitions if d["function"]["name"] not in scripts], None
        else:  # It would only repeat its search. It is asked afresh, with the results in front of the task.
            offer = offer if self._strategy.searches_on else self._toolbox.without_spent_sources(offer)
            definitions, request = [d for d in self.definitions if d["function"]["name"] in offer.grammars], str
        if not offer.grammars:
            return Answer()
        messages = yield from transcript.fitted(definitions, request=request)
        if not self._family.reads_results and '"format": "date' in json.dumps(definitions):
            messages = [replace(m, content=with_iso_dates(m.content)) if m.role == "user" else m for m in messages]
        # Today's date is no ground: it is what a model reaches for when it has no value.
        told = "\n".join(message.content for message in messages).replace(date.today().isoformat(), "", 1)
        # A shortlist of tools follows from the task, so it is neither worth keeping nor free of the task's traces.
        if all(map(is_described, definitions)):
            self._writer.keep([message for message in messages[:1] if message.role == "system"], definitions)
        prompt = yield from self._writer.begin(messages, definitions)
        thought = yield from self._strategy.thought(self._writer, prompt)
        decision = yield from self._reply((*prompt, thought) if thought else prompt, offer, told)
        return replace(decision, prose=thought + decision.prose) if isinstance(decision, Calls) else decision

    def _follow_up(self, transcript: Transcript, offer: Offer) -> Generator[Event, None, list[ToolCall]]:
        tools = self._toolbox.open_searches(offer)
        question = (yield from self._strategy.follow_up(self._writer, transcript)) if tools and offer.may_answer else ""
        calls = [ToolCall(tools[0], {"query": question})] if question else []
        return self._toolbox.fresh(calls, offer.context.steps_of_task)

    def _reply(self, prompt: Prompt, offer: Offer, told: str) -> Generator[Event, None, Calls | Answer]:
        writer, syntax, markers = self._writer, self._family.calls, self._writer.formatter.markers
        by_call = offer.may_answer and self._answers_by_call
        in_prose = offer.may_answer and not by_call
        grammar = Grammar(syntax.grammar(offer.grammars, markers, prose=in_prose, message=by_call))
        wanted: Prose = "none" if not in_prose else "whole" if self._answers_in_prose else "start"
        schemas = {name: offer.shapes[name].schema for name in offer.grammars}
        generation = yield from writer.reply(prompt, grammar, prose=wanted, tools=schemas)

        reply = syntax.parse(generation.text)
        calls = reply.calls
        if reply.unfinished == WRITE_MESSAGE:
            return (yield from self._finish_message_call(prompt + markers.split(syntax.message_head), offer))
        cut_off = generation.ending != "complete" and (reply.began_calls or not in_prose)
        if calls and self._family.misjudges_calls and not cut_off:
            if wanted == "start" and doubts.is_needless(generation.text, generation.pieces, told):
                return Answer()
            calls = yield from self._with_missed_calls(prompt, calls, generation, offer, told)
            fillers = doubts.fillers(calls[0], generation.pieces, told)
            calls = tuple(_without(fillers, call, offer) for call in calls)
        if calls or cut_off:
            fresh = self._toolbox.fresh(calls, offer.context.steps_of_task)
            return Calls(fresh, reply.prose, reply.unfinished if cut_off else None)
        if wanted == "whole" and (text := writer.before_stop(reply.prose).strip()):
            return Answer(writer.as_message(text, generation))
        return Answer()

    def _with_missed_calls(
        self, prompt: Prompt, calls: tuple[ToolCall, ...], generation: Generation, offer: Offer, told: str
    ) -> Generator[Event, None, tuple[ToolCall, ...]]:
        """If the model nearly wrote another call, have it do so, and keep that if it is new and no guess."""
        syntax, markers = self._family.calls, self._writer.formatter.markers
        separator = syntax.separator or ""
        rest = replace(syntax, marker=" ", opening="")  # The separator's space belongs to the next token.
        while separator and len(calls) < MAX_CALLS and calls[-1].name not in self._toolbox.sources:
            if not doubts.nearly_went_on(generation.pieces, syntax.closing, separator):
                break
            written = syntax.write([replace(call, arguments=markers.guard(call.arguments)) for call in calls])
            longer = prompt + markers.split(written.removesuffix(syntax.closing) + separator.rstrip())
            if self._writer.backend.count(longer) > self._writer.prompt_budget:
                break
            grammar = Grammar(rest.grammar(offer.grammars, markers, prose=False, message=False))
            generation = yield from self._writer.reply(longer, grammar, prose="none")
            more = rest.parse(generation.text).calls
            if generation.ending != "complete" or more[0] in calls:
                break
            if doubts.has_guess(syntax.opening + generation.text[1:], generation.pieces, told):
                break
            calls += more
        return calls[:MAX_CALLS]

    def _finish_message_call(self, prompt: Prompt, offer: Offer) -> Generator[Event, None, Answer]:
        if self._toolbox.found_nothing(offer.context):
            return Answer()
        try:
            return Answer((yield from self._writer.write(prompt, self._shape, offer.quotable, lead=" ")))
        except Mistake as mistake:
            return Answer(mistake=mistake)


def _without(arguments: dict[str, Any], call: ToolCall, offer: Offer) -> ToolCall:
    """The call less each of these arguments that it has and can do without."""
    for name, value in arguments.items():
        rest = {key: kept for key, kept in call.arguments.items() if (key, kept) != (name, value)}
        if offer.shapes[call.name].outline.accepts(to_json(rest)):
            call = replace(call, arguments=rest)
    return call


def _message_definition(shape: JsonShape) -> Definition:
    schema = dict(shape.schema)
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    parameters = {"type": "object", "properties": {"message": schema}, "required": ["message"], **definitions}
    function = {
        "name": WRITE_MESSAGE,
        "description": "Give the user your final answer.",
        "parameters": parameters,
    }
    return {"type": "function", "function": function}
