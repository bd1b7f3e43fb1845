"""In a chat, a weak model denies knowing what the user has just told it. Shown that as a text, it reads it."""

from collections.abc import Generator

from leadrope import grammars
from leadrope.engine.events import Event, Text
from leadrope.engine.prompts.recall import recalled
from leadrope.engine.replies.decisions import Answer
from leadrope.engine.state import RunState
from leadrope.engine.writer import Completion
from leadrope.grounding.overlap import Overlap
from leadrope.messages import Message, Passage
from leadrope.text.questions import only_asks

_REQUEST = "[The user said]\n{}\n\nQuestion: {}\nAnswer in one short sentence, from the text above."
_LINE = grammars.from_regex(r"[^\n]{1,200}")


def answer_from_earlier_words(state: RunState) -> Generator[Event, None, Answer | None]:
    """Only if those words have what the answer adds to the question."""
    if state.policy.reads_transcript or state.toolbox.tools or state.is_relayed or not state.is_prose:
        return None
    *earlier, task = state.context.tasks
    if not ((only_asks(task) or task[-1].isalnum()) and (said := recalled(earlier, task))):
        return None
    request = Message("user", _REQUEST.format("\n".join(said), task))
    text = yield from state.writer.judge([*state.transcript.preamble, request], _LINE)
    if not Overlap(task, [Passage("", one) for one in said]).support(text).holds:
        return None
    yield Text(text)
    return Answer(Completion(text, text, None, {}, "complete"))
