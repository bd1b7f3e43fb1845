"""One turn of a conversation that someone else keeps, and whose tools they run."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from leadrope.engine.calls.toolbox import Toolbox
from leadrope.engine.events import Dropped, Event
from leadrope.engine.loop import step
from leadrope.engine.policy import Policy
from leadrope.engine.prompts.transcript import Transcript
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.replies.message import write_message
from leadrope.engine.state import RunState
from leadrope.engine.writer import Completion, Writer
from leadrope.errors import BudgetError, UsageError
from leadrope.messages import Context, Message, Step, ToolCall
from leadrope.shapes import Shape
from leadrope.tool import Tool

_FINAL_ANSWER = "final_answer"


@dataclass(frozen=True)
class Turn:
    calls: Sequence[ToolCall] = ()
    message: Completion | None = None
    """With neither this nor a call, the limit on tokens cut a call off."""


def next_turn(
    writer: Writer, policy: Policy, messages: Sequence[Message], tools: Sequence[Tool], shape: Shape, *, must_call: bool
) -> Generator[Event, None, Turn]:
    """The keeper of the conversation decides what to leave out, so one that does not fit is refused."""
    writer.may_keep = False  # Their instructions may hold anything.
    writer.check_length(sum(len(message.content) for message in messages))
    events = _turn(writer, policy, messages, tools, shape, must_call)
    try:
        while not isinstance(event := next(events), Dropped):
            yield event
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]
    finally:
        events.close()
    raise BudgetError(
        f"The messages and tools take over {writer.prompt_budget:,} tokens, which is all there is room for."
    )


def _turn(
    writer: Writer, policy: Policy, messages: Sequence[Message], tools: Sequence[Tool], shape: Shape, must_call: bool
) -> Generator[Event, None, Turn]:
    system = [message for message in messages if message.role == "system"]
    talk = [message for message in messages if message.role != "system"]
    if not talk or talk[-1].role == "assistant" or all(message.role != "user" for message in talk):
        raise UsageError("The messages must have one from the user, and end with that or with a tool's result.")
    if not tools and all(message.role != "tool" for message in talk):
        return Turn(message=(yield from writer.write_checked([*system, *talk], shape, [])))

    last = next((tool for tool in tools if tool.name == _FINAL_ANSWER), None)
    if must_call and last and _takes_a_text(last) and not policy.reads_transcript:
        # It would never get round to this call, so its ordinary message is put into one.
        others = [tool for tool in tools if tool is not last]
        turn = yield from _turn(writer, policy, messages, others, shape, must_call=False)
        if turn.message and not turn.message.cut_short:
            return Turn([ToolCall(last.name, {last.first_parameter: turn.message.text})])
        return Turn(turn.calls)

    transcript = Transcript(writer, system, talk, _context(talk), frozenset())
    # From a model that cannot read a transcript, a repeated call says that it is done. Any other's is for the keeper.
    may_repeat = must_call or policy.reads_transcript
    state = RunState(
        writer, policy, Toolbox(tools), transcript, shape, must_call=must_call, is_relayed=True, may_repeat=may_repeat
    )
    decision = yield from step(state)
    if isinstance(decision, Calls) and (decision.calls or decision.cut_off is not None):
        return Turn(decision.calls)
    return Turn(message=(yield from write_message(state, decision if isinstance(decision, Answer) else Answer())))


def _takes_a_text(tool: Tool) -> bool:
    match list(tool.parameters.get("properties", {}).values()):
        case [{"type": "string", **rules}]:
            return rules.keys() <= {"title", "description"}
    return False


def _context(talk: Sequence[Message]) -> Context:
    start = max(position for position, message in enumerate(talk) if message.role == "user")
    calls = [call for message in talk[start:] for call in message.calls]
    results = [message.content for message in talk[start:] if message.role == "tool"]
    steps = tuple(Step(call.name, call.arguments, result) for call, result in zip(calls, results, strict=True))
    return Context(tuple(message.content for message in talk if message.role == "user"), steps, steps)
