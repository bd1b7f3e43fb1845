"""The prompt for a narrow question, which a small model answers best after a few examples."""

from collections.abc import Iterable

from leadrope.engine.writer import NO_TASK, Writer
from leadrope.messages import Message


def after_examples(
    writer: Writer, instructions: str, examples: Iterable[tuple[str, str]], question: str
) -> list[Message]:
    """The examples hold nothing of the user's, so they are read once and kept on disk."""
    turns = (one for asked, reply in examples for one in (Message("user", asked), Message("assistant", reply)))
    opening = [Message("system", instructions), *turns]
    writer.keep([*opening, Message("user", NO_TASK)], is_ours=True)
    return [*opening, Message("user", question)]
