"""Asks the model for its next step in our own form, and works out its sums on the way."""

from collections.abc import Generator
from functools import partial
from itertools import takewhile

from leadrope.engine.calls.toolbox import Offer
from leadrope.engine.conduct.values import is_code, unsourced
from leadrope.engine.events import Event
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.state import RunState
from leadrope.engine.stepwise import syntax
from leadrope.engine.stepwise.calculator import calculate
from leadrope.engine.stepwise.prompt import retold
from leadrope.engine.stepwise.syntax import ANSWER, CALLS, COMPUTE, GIVES
from leadrope.engine.writer import NO_TASK
from leadrope.formatters.formatter import is_described
from leadrope.messages import Message, ToolCall

_MAX_SUMS = 6
# Room for the thoughts and sums of one step.
_THINKING = "word " * 150


def ask_for_a_step(state: RunState, offer: Offer) -> Generator[Event, None, Calls | Answer]:
    if not offer.grammars:
        return Answer()
    writer, retell = state.writer, partial(retold, state.definitions)
    if all(map(is_described, state.definitions)):
        writer.keep_as_told(retell([*state.transcript.preamble[:1], Message("user", NO_TASK)]))
    messages = yield from state.transcript.fitted(retell=retell, extra=_THINKING)
    prompt = (yield from writer.begin(messages)) + writer.prose_marker
    shapes = {name: offer.shapes[name] for name in offer.grammars}
    schemas = {name: shape.schema for name, shape in shapes.items()}
    known = "\n".join([*state.context.tasks, *(step.result for step in state.context.steps)])

    def is_guess(call: ToolCall) -> bool:
        """Only a number or a code, since other values may be composed."""
        return any(is_code(value) or isinstance(value, int) for _, value in unsourced(call.arguments, known))

    def is_enough(text: str) -> bool:
        """A later call that needs an earlier one's result will be written again once that is known."""
        _, marker, rest = text.partition(CALLS.marker)
        return text.rstrip().endswith(")") and any(map(is_guess, CALLS.parse(marker + rest, schemas).calls[1:]))

    said, state.owed_sum = state.owed_sum, ""
    must_compute = bool(said)
    for count in range(_MAX_SUMS + 1):
        grammar = syntax.grammar(shapes, writer.formatter.markers, has_begun=bool(said), may_compute=count < _MAX_SUMS)
        generation = yield from writer.step(
            (*prompt, said) if said else prompt, syntax.SUM if must_compute else grammar, is_enough
        )
        text, must_compute = generation.text, False
        thought, _, rest = text.partition("\n") if text.startswith(syntax.THOUGHT) else ("", "", text)
        said += thought and f"{thought}\n"
        if generation.ending != "complete" or not rest.startswith(COMPUTE):
            break
        state.worked_out.append(f"{rest} {calculate(rest.removeprefix(COMPUTE).removesuffix(GIVES).strip())}")
        said += f"{state.worked_out[-1]}\n"
    if rest == ANSWER:
        return Answer(thoughts=said, prompt=(*prompt, said + ANSWER))
    reply = CALLS.parse(rest, schemas)
    calls = [*reply.calls[:1], *takewhile(lambda call: not is_guess(call), reply.calls[1:])]
    cut_off = None if generation.ending == "complete" else reply.unfinished
    return Calls(state.fresh(calls), said, cut_off, generation.pieces)
