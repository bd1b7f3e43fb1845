"""Has the model write its message from a tool-free prompt: the results, then the question."""

import re
from collections.abc import Generator

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.replies.decisions import Answer
from leadrope.engine.state import RunState
from leadrope.engine.stepwise.syntax import ANOTHER_STEP
from leadrope.engine.writer import Completion
from leadrope.shapes import PROSE
from leadrope.shapes.shape import TextShape
from leadrope.text.questions import is_broad

# Left to itself, a small model goes on past the answer, and that is where it starts to invent.
_SHORT = "Using the information above, answer in one short sentence unless asked for more.\nQuestion: {}"
_FROM_SOURCES = (
    "Answer in one short sentence, from the text above. "
    "If it asks how to do something, or for a list, give every step or item."
)
_LONG = "Using only the text above, write two or three short paragraphs."
_FEW_WORDS = "Answer in a few words, copied exactly from the text above."

# Left to itself, it reports as done whatever was asked.
_OWNING_UP = TextShape(
    grammars.from_regex(r"I could not (?:[^.\n]|\.[^ \n])+\."),
    'Not all of this was done. Begin with "I could not", and say in one sentence what was not done, and why.',
    str.strip,
)
# Where only a look-up failed, what was found instead is worth telling.
_PARTLY_FOUND = TextShape(
    grammars.from_regex(r"I could not [^\n]+"),
    'Begin with "I could not", and say what was not found, and what was.',
    str.strip,
)
_ASKING = ("?", "？")

_RAMBLING = re.compile(r"(?:\S*[^\s.!?] ){25,}\S+")
_OTHER_SCRIPT = "[\u0370-\u1dff\u3040-\ud7ff]"


def write_message(state: RunState, answer: Answer) -> Generator[Event, None, Completion]:
    """Unless the answer has one already. Raises `OutputError` if the model gives no valid one."""
    if answer.completion and (not state.left or answer.completion.text.endswith(_ASKING)):
        return answer.completion
    writer, transcript, toolbox, shape = state.writer, state.transcript, state.toolbox, state.shape
    task, quotable = state.context.task, toolbox.quotable(state.context)
    if state.left:
        has_found = any(not step.failed for step in state.context.steps_of_task)
        shape = _PARTLY_FOUND if has_found and all(map(state.supervisor.wishes.reads, state.left)) else _OWNING_UP
    if answer.prompt and state.shape is PROSE:
        return (yield from writer.write(answer.prompt, shape, quotable, lead=" " * bool(state.left), stop=ANOTHER_STEP))
    is_research = shape is PROSE and bool(toolbox.sources)
    if is_research and len(re.findall(_OTHER_SCRIPT, task)) > len(re.findall("[A-Za-z]+", task)):
        # A model that is weak in the question's language drifts into English, unless it has begun in that script.
        shape = TextShape(grammars.from_regex(re.compile(f"{_OTHER_SCRIPT}.*", re.DOTALL)), "", str.strip)

    def write(instruction: str, longest: int | None = None) -> Generator[Event, None, Completion]:
        def request(task: str) -> str:
            asked = (
                state.inquiry.request(instruction, task.replace(state.context.task, state.inquiry.question))
                if is_research
                else _SHORT.format(task)
            )
            return "".join(f"{line}\n" for line in state.worked_out) + asked

        told = yield from transcript.fitted(request=request, extra=shape.instruction)
        return (yield from writer.write_checked(told, shape, quotable, answer.mistake, longest))

    if is_research and is_broad(task):
        return (yield from write(_LONG))
    longest = state.policy.short_answer_tokens if is_research else None
    message = yield from write(_FROM_SOURCES, longest)
    runs_on = bool(longest and longest < writer.settings.max_tokens) and message.ending == "max_tokens"
    # From such a model, one long sentence is usually a passage copied out, with the answer still to be found in it.
    if runs_on or (longest and _RAMBLING.fullmatch(message.text) and not message.cut_short):
        again = yield from write(_FEW_WORDS, longest)
        return again if again.text and len(again.text) < len(message.text) and not again.cut_short else message
    return message
