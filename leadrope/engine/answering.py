"""Has the model write its message from a tool-free prompt: the results, then the question."""

import re
from collections.abc import Generator

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.toolbox import Toolbox
from leadrope.engine.transcript import Transcript
from leadrope.engine.writer import Completion, Mistake, Writer
from leadrope.questions import is_broad
from leadrope.shapes import PROSE, Shape
from leadrope.shapes.shape import TextShape

# Left to itself, a small model goes on past the answer, and that is where it starts to invent.
_SHORT = "Using the information above, answer in one short sentence unless asked for more.\nQuestion: {}"
_LONG = "Using only the information above, write two or three short paragraphs.\nRequest: {}"
_FEW_WORDS = "Question: {}\nAnswer in a few words, copied exactly from the text above."

_RAMBLING = re.compile(r"(?:\S*[^\s.!?] ){25,}\S+")
_OTHER_SCRIPT = "[\u0370-\u1dff\u3040-\ud7ff]"


def write_message(
    writer: Writer, transcript: Transcript, toolbox: Toolbox, shape: Shape, mistake: Mistake | None
) -> Generator[Event, None, Completion]:
    """Raises `OutputError` if the model gives no valid one."""
    task, quotable = transcript.context.task, toolbox.quotable(transcript.context)
    is_research = shape is PROSE and bool(toolbox.sources)
    if is_research and len(re.findall(_OTHER_SCRIPT, task)) > len(re.findall("[A-Za-z]+", task)):
        # A model that is weak in the question's language drifts into English, unless it has begun in that script.
        shape = TextShape(grammars.from_regex(re.compile(f"{_OTHER_SCRIPT}.*", re.DOTALL)), "", str.strip)

    def write(request: str) -> Generator[Event, None, Completion]:
        told = yield from transcript.fitted(request=request.format, extra=shape.instruction)
        return (yield from writer.write_checked(told, shape, quotable, mistake))

    if is_research and is_broad(task):
        return (yield from write(_LONG))
    message = yield from write(_SHORT)
    if is_research and _RAMBLING.fullmatch(message.text) and not message.cut_short:
        # One long sentence is usually a passage copied out, with the answer still to be found in it.
        again = yield from write(_FEW_WORDS)
        return again if again.text and len(again.text) < len(message.text) and not again.cut_short else message
    return message
