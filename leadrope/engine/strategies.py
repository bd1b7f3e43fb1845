"""Ways of getting to the next call. They add words and a grammar to a step; the loop is the same for all."""

import re
from collections.abc import Generator
from itertools import groupby

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.prompts.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.errors import UsageError
from leadrope.formatters import Prompt
from leadrope.messages import Context, passages_of
from leadrope.text import words


class Strategy:
    """Direct calls: nothing comes before them."""

    instructions = ""
    searches_on = False
    """Whether even a model that cannot read a transcript is offered another search after one that found something."""
    writes_code = False

    @property
    def is_direct(self) -> bool:
        return type(self) is Strategy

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
        line = (yield from writer.aside(prompt, grammars.from_regex(self._LINE))).rstrip()
        return line and f"{line}\n"


class SelfAsk(Strategy):
    _MAX_STEPS = 3
    # No example: a small model would ask the example's question.
    _REQUEST = (
        "Question: {}\n\nDo not answer yet. Name the person or thing in the text above that the question describes, "
        "and ask a short follow-up question about them."
    )
    _MAX_NAMES = 30

    def follow_up(self, writer: Writer, transcript: Transcript) -> Generator[Event, None, str]:
        context = transcript.context
        if (steps := len(context.steps_of_task)) >= self._MAX_STEPS:
            return ""
        # Given the choice, a small model asks nothing, or the same again. So the first is owed, and has a new name.
        names = "|".join(map(re.escape, _new_names(context)[: self._MAX_NAMES]))
        question = (f" about ((?:{names}): " if names else ": (") + r"[^\n?？]{3,160}[?？])"
        pattern = re.compile(f"Follow up{question}" + r"|No follow up is needed\." * (steps > 1))
        prompt = yield from writer.begin((yield from transcript.fitted(request=self._REQUEST.format)))
        reply = yield from writer.aside(prompt + writer.prose_marker, grammars.from_regex(pattern))
        return (found[1] or "").strip() if (found := pattern.fullmatch(reply)) else ""


class Code(Strategy):
    writes_code = True


def _new_names(context: Context) -> list[str]:
    """The names in what the task has read, other than those that were asked about."""
    asked = set(words.terms(" ".join([context.task, *(str(step.arguments) for step in context.steps_of_task)])))
    texts = (passage.text for passage in passages_of(context.steps_of_task))
    runs = (
        " ".join(run)
        for text in texts
        for clause in re.split(r"[,;:()\"]", text)
        for is_name, run in groupby(re.findall(r"\w[\w'-]{0,30}", clause), lambda word: word[0].isupper())
        if is_name
    )
    return [name for name in dict.fromkeys(runs) if len(name) < 60 and not asked.issuperset(words.keywords(name))]


_STRATEGIES = {"direct": Strategy(), "react": ReAct(), "self-ask": SelfAsk(), "code": Code()}


def strategy_named(name: str) -> Strategy:
    if name not in _STRATEGIES:
        raise UsageError(f"There is no strategy `{name}`. Choose one of: {', '.join(_STRATEGIES)}.")
    return _STRATEGIES[name]
