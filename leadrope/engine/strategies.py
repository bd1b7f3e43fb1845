"""Ways of getting to the next call. They add words and a grammar to a step; the loop is the same for all."""

import re
from collections.abc import Generator
from typing import Literal

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.errors import UsageError
from leadrope.formatters import Prompt

StrategyName = Literal["direct", "react", "self-ask"]


class Strategy:
    """Direct calls: nothing comes before them."""

    instructions = ""
    searches_on = False
    """Whether even a family that cannot read results is offered another search after one that found something."""

    def thought(self, writer: Writer, prompt: Prompt) -> Generator[Event, None, str]:
        """What the reply begins with, before its calls or its answer."""
        yield from ()
        return ""

    def follow_up(self, writer: Writer, transcript: Transcript) -> Generator[Event, None, str]:
        """A question to search for next, if any."""
        yield from ()
        return ""


class ReAct(Strategy):
    instructions = "Begin each reply with one line, `Thought: ...`, on what you know so far and what to do next."
    searches_on = True
    _LINE = re.compile(r"Thought: [^\n<{`\[]{1,240}\n")

    def thought(self, writer: Writer, prompt: Prompt) -> Generator[Event, None, str]:
        if writer.formatter.thinking:  # It has just thought, in its own way.
            return ""
        return (yield from writer.aside(prompt, grammars.from_regex(self._LINE))).rstrip() + "\n"


class SelfAsk(Strategy):
    _MAX_STEPS = 3
    _REQUEST = (
        "Question: {}\n\nDo not answer yet. Rewrite the question as a simpler follow-up question, with a name from the "
        'text above in place of its description. For example, "When was the author of Emma born?" becomes '
        '"Follow up: When was Jane Austen born?"'
    )
    _FOLLOW_UP = r"Follow up: ([^\n?？]{3,160}[?？])"

    def follow_up(self, writer: Writer, transcript: Transcript) -> Generator[Event, None, str]:
        if (steps := len(transcript.context.steps_of_task)) >= self._MAX_STEPS:
            return ""
        # Given the choice, a small model never asks the first one.
        pattern = re.compile(self._FOLLOW_UP + r"|No follow up is needed\." * (steps > 1))
        prompt = yield from writer.begin((yield from transcript.fitted(request=self._REQUEST.format)))
        reply = yield from writer.aside(prompt + writer.prose_marker, grammars.from_regex(pattern))
        return (found[1] or "").strip() if (found := pattern.fullmatch(reply)) else ""


_STRATEGIES = {"direct": Strategy(), "react": ReAct(), "self-ask": SelfAsk()}


def strategy_named(name: str) -> Strategy:
    if name not in _STRATEGIES:
        raise UsageError(f"There is no strategy `{name}`. Choose one of: {', '.join(_STRATEGIES)}.")
    return _STRATEGIES[name]
