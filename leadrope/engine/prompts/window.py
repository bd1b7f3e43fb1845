"""Makes a conversation fit the window. The instructions, the tools and the task always stay."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from leadrope.errors import BudgetError
from leadrope.messages import Message

LEFT_OUT = "[left out to save room]"
# Freeing more than is needed lets the next few steps reuse the cache, which every edit invalidates.
_TARGET = 0.75
MAX_CHARACTERS_PER_TOKEN = 32

Size = Callable[[Sequence[Message]], int]
# Messages to change, by position: to another message, or to nothing.
Edit = dict[int, Message | None]


def fit(messages: Sequence[Message], size: Size, budget: int) -> tuple[list[Message], int]:
    """The messages within `budget` tokens, giving up the oldest first, and how many had to change."""
    if size(messages) <= budget:
        return list(messages), 0
    edits, last_resorts = _edits(messages)
    every = edits + last_resorts

    def changes(count: int) -> Edit:
        return {position: message for edit in every[:count] for position, message in edit.items()}

    def apply(count: int) -> list[Message]:
        changed = changes(count)
        return [kept for i, message in enumerate(messages) if (kept := changed.get(i, message)) is not None]

    count = bisect_left(range(len(edits)), True, key=lambda count: size(apply(count)) <= budget * _TARGET)
    while (needed := size(apply(count))) > budget:
        if count == len(every):
            raise BudgetError(
                f"The instructions, tools and task take {needed:,} tokens, and the window has room for "
                f"{budget:,} beside the reply. Raise `n_ctx`, or use fewer tools or a shorter task."
            )
        count += 1
    return apply(count), len(changes(count))


def _edits(messages: Sequence[Message]) -> tuple[list[Edit], list[Edit]]:
    """What may be given up, in order; and then, only if there is no other way, the newest results."""

    def empty(positions: range) -> list[Edit]:
        results = (i for i in positions if messages[i].role == "tool" and len(messages[i].content) > len(LEFT_OUT))
        return [{i: replace(messages[i], content=LEFT_OUT)} for i in results]

    def drop(starts: list[int]) -> list[Edit]:
        return [dict.fromkeys(range(start, end)) for start, end in pairwise(starts)]

    tasks = [i for i, message in enumerate(messages) if message.role == "user"]
    turns = [i for i, message in enumerate(messages) if i > tasks[-1] and message.calls] or [len(messages)]
    edits = empty(range(tasks[-1])) + drop([0, *tasks[1:]]) + empty(range(tasks[-1], turns[-1])) + drop(turns)
    shorter: list[Edit] = [
        {
            i: replace(m, content=_cut(m.content, len(m.content) // share))
            for i, m in enumerate(messages)
            if i > turns[-1]
        }
        for share in (2, 4, 8, 32)
    ]
    return edits, shorter + drop([turns[-1], len(messages)])


def trim(text: str, tokens: int, count: Callable[[str], int]) -> str:
    """The text, or as much of its beginning as fits in that many tokens with a note of what is missing."""
    longest = tokens * MAX_CHARACTERS_PER_TOKEN
    if len(text) <= longest and count(text) <= tokens:
        return text
    lengths = range(min(len(text), longest))
    return _cut(text, max(bisect_left(lengths, True, key=lambda n: count(_cut(text, n)) > tokens) - 1, 0))


def _cut(text: str, length: int) -> str:
    return min(text, f"{text[:length]}\n[{len(text) - length:,} more characters left out]", key=len)
