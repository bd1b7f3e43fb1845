"""Asks the model for its next step in our own form, and works out its sums on the way."""

from collections.abc import Generator, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile

from leadrope.engine.calls.toolbox import Offer
from leadrope.engine.events import Event, Thought
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.state import RunState
from leadrope.engine.stepwise import syntax
from leadrope.engine.stepwise.arguments import in_described_form, needs_a_result, without_guessed_options
from leadrope.engine.stepwise.calculator import calculate
from leadrope.engine.stepwise.prompt import retold
from leadrope.engine.stepwise.syntax import ANSWER, CALLS, COMPUTE, GIVES, THOUGHT
from leadrope.engine.writer import NO_TASK
from leadrope.formatters import Prompt
from leadrope.formatters.formatter import is_described
from leadrope.formatters.template import to_json
from leadrope.grammars import Grammar, from_choices
from leadrope.messages import Message
from leadrope.shapes import JsonShape

_MAX_SUMS, _MAX_THOUGHT = 6, 400
_FORCED = {"sum": syntax.SUM, "answer": from_choices([ANSWER])}
# Room for the thoughts and sums of one step.
_THINKING = "word " * 150


def ask_for_a_step(state: RunState, offer: Offer) -> Generator[Event, None, Calls | Answer]:
    if not (offer.grammars or state.context.steps_of_task):
        return Answer()
    writer, retell = state.writer, partial(retold, state.definitions)
    if all(map(is_described, state.definitions)):
        writer.keep(retell([*state.transcript.preamble[:1], Message("user", NO_TASK)]))
    messages = yield from state.transcript.fitted(retell=retell, extra=_THINKING)
    prompt = (yield from writer.begin(messages)) + writer.prose_marker
    barred = state.objection and state.objection.barred
    shapes = {name: offer.shapes[name] for name in offer.grammars if name != barred}

    decision = yield from _go_on(state, prompt, shapes, *(yield from _opening(state, prompt, shapes)))
    if isinstance(decision, Answer):
        return decision
    calls = []
    for call in decision.calls:
        shape = shapes[call.name]
        respelt = yield from in_described_form(writer, call, shape.schema)
        calls.append(respelt if respelt == call or shape.outline.accepts(to_json(respelt.arguments)) else call)
    return replace(decision, calls=state.fresh(calls))


def _go_on(
    state: RunState, prompt: Prompt, shapes: Mapping[str, JsonShape], said: str, forced: Grammar | None
) -> Generator[Event, None, Calls | Answer]:
    """From what has been said in this step, through any sums, to its calls or the start of the answer."""
    writer, schemas = state.writer, {name: shape.schema for name, shape in shapes.items()}
    given = [state.transcript.standing_orders, *state.context.tasks, *(step.result for step in state.context.steps)]

    def known() -> str:
        return "\n".join([*given, *state.worked_out])

    def is_enough(text: str) -> bool:
        """A later call that needs an earlier one's result will be written again once that is known."""
        _, marker, rest = text.partition(CALLS.marker)
        later = CALLS.parse(marker + rest, schemas).calls[1:] if text.rstrip().endswith(")") else ()
        return any(needs_a_result(call, known()) for call in later)

    for count in range(_MAX_SUMS + 1):
        free = syntax.grammar(shapes, writer.formatter.markers, has_begun=bool(said), may_compute=count < _MAX_SUMS)
        generation = yield from writer.step((*prompt, said) if said else prompt, forced or free, is_enough)
        text, forced = generation.text, None
        thought, _, rest = text.partition("\n") if text.startswith(THOUGHT) else ("", "", text)
        said += thought and f"{thought}\n"
        if generation.ending != "complete" or not rest.startswith(COMPUTE):
            break
        state.worked_out.append(f"{rest} {calculate(rest.removeprefix(COMPUTE).removesuffix(GIVES).strip())}")
        said += f"{state.worked_out[-1]}\n"
    if rest == ANSWER:
        return Answer(thoughts=said, prompt=(*prompt, said + ANSWER))
    reply = CALLS.parse(rest, schemas)
    calls = [without_guessed_options(call, schemas[call.name], known(), generation.pieces) for call in reply.calls]
    calls[1:] = takewhile(lambda call: not needs_a_result(call, known()), calls[1:])
    return Calls(calls, said, None if generation.ending == "complete" else reply.unfinished, generation.pieces)


def _opening(
    state: RunState, prompt: Prompt, shapes: Mapping[str, JsonShape]
) -> Generator[Event, None, tuple[str, Grammar | None]]:
    """What is written for the model at the start of this step, and what it must go on with, if it has no choice."""
    (objection, state.objection), (thoughts, state.owed_sum) = (state.objection, None), (state.owed_sum, "")
    if thoughts or not objection:
        return thoughts, syntax.SUM if thoughts else None
    markers, said = state.writer.formatter.markers, f"{THOUGHT} {objection.thought[:_MAX_THOUGHT]}"
    ways = {
        f" {name} gives.\n": syntax.calls({name: shapes[name]}, markers) for name in objection.lookups if name in shapes
    }
    yield Thought(said := said + (", which" if ways else "\n"))
    if not ways:
        return said, _FORCED.get(objection.then)
    way = yield from state.writer.aside((*prompt, said), from_choices(ways))
    return (said + way, Grammar(ways[way])) if way in ways else ("", None)
