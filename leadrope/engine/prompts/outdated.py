"""Takes out of a conversation what its sources no longer say."""

from collections.abc import Iterable
from dataclasses import replace

from leadrope.messages import History, Message, Passage, passages_of
from leadrope.tool import Tool

_OUTDATED = "[out of date]"


def without_outdated(history: History, tools: Iterable[Tool]) -> History:
    steps, outdated = history.context.steps, set[Passage]()
    for tool in tools:
        if tool.outdated and (passages := passages_of(step for step in steps if step.tool == tool.name)):
            outdated.update(tool.outdated(passages))
    if not outdated:
        return history
    steps = tuple(replace(step, passages=tuple(p for p in step.passages if p not in outdated)) for step in steps)
    texts = {passage.shown for passage in outdated} - {passage.shown for passage in passages_of(steps)}

    def blanked(message: Message) -> Message:
        content = f"{message.content}\n"
        for text in texts if message.role == "tool" else ():
            content = content.replace(f"\n{text}\n", f"\n{_OUTDATED}\n")
        return replace(message, content=content[:-1])

    return History(tuple(map(blanked, history.messages)), replace(history.context, steps=steps))
