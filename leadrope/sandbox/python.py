"""The `python` tool."""

import re
from difflib import SequenceMatcher

from leadrope.errors import UsageError
from leadrope.messages import Context, Outcome, Step
from leadrope.sandbox import interpreter
from leadrope.sandbox.data import plain
from leadrope.sandbox.functions import Functions
from leadrope.sandbox.snippets import asks_for_fix, names_in, shadowed, snippet_in, without_definitions
from leadrope.system.extras import require
from leadrope.tool import Need, Script, Tool

_PRINTED_BEFORE_AN_ERROR = 300
_LIKENESS_OF_A_FIX = 0.4

_INSTRUCTIONS = (
    "Write Python that works out the answer and prints it. "
    "It may import math, datetime, statistics, re, json and collections, and has no files and no network."
)
_EXAMPLES = [
    (
        "A crate holds 14 boxes of 9 candles. 20 candles break. How many are left?",
        "```python\ncandles = 14 * 9\nleft = candles - 20\nprint(left)\n```",
    ),
    (
        "Which day of the week is 10 days after 4 May 1931?",
        "```python\nfrom datetime import date, timedelta\nday = date(1931, 5, 4) + timedelta(days=10)\n"
        'print(day.strftime("%A"))\n```',
    ),
    ("Who wrote Hamlet?", "William Shakespeare."),
]


class Python:
    """An interpreter in a sandbox. Its variables last through a conversation, and the agent's tools are functions.

    Args:
        seconds: For one piece of code, not counting the tools that it calls.
        megabytes: Of memory.
    """

    def __init__(self, *, seconds: float = 10, megabytes: int = 256) -> None:
        require("python", "pydantic_monty")
        if not (seconds > 0 and megabytes > 0):
            raise UsageError(f"`seconds` and `megabytes` must be above 0, not {seconds!r} and {megabytes!r}.")
        self._seconds, self._memory = seconds, int(megabytes * 2**20)

    def tools(self) -> list[Tool]:
        script = Script("python", _INSTRUCTIONS, _EXAMPLES, need=_need, is_required=_wants_a_fix)
        return [Tool(self.python, script=script, times_itself=True)]

    def python(self, code: str, context: Context) -> Outcome:
        """Run Python, and see what it prints. Variables are kept, and the other tools can be called as functions.

        It has math, datetime, statistics, re, json and collections, but no other packages, files or network.
        """
        snippet, tries = snippet_in(context.task), _own(context.steps_of_task)
        to_fix = snippet is not None and (asks_for_fix(context.task) or any(step.failed for step in tries[:1]))
        is_fix = to_fix and SequenceMatcher(None, snippet or "", code).ratio() >= _LIKENESS_OF_A_FIX
        # A fix has to run by itself, without what earlier code left behind.
        states = [] if is_fix else [step.outcome.state for step in _own(context.steps) if step.outcome]
        state, given = next(filter(None, reversed(states)), (None, dict[str, object]()))
        fresh = {
            n: plain(value, n) for n, value in context.variables.items() if n not in given or given[n] is not value
        }

        # A model that is asked to explain or mend code copies it, calls and all.
        functions = Functions(context.caller, needing_approval=names_in(context.users_tasks))
        if not snippet and (name := shadowed(code, functions.by_name)):
            return Outcome(f"Error: `{name}` is a function that is already defined. Call it.", failed=True)
        seconds = min(self._seconds, context.caller.seconds_left) if context.caller else self._seconds
        program = code if snippet else without_definitions(code, functions.by_name)
        ran = interpreter.run(program, state, fresh, functions.by_name, seconds=max(seconds, 0.01), memory=self._memory)
        if functions.interruption:
            raise functions.interruption
        if ran.error:
            before = f"\nIt had printed:\n{ran.printed[-_PRINTED_BEFORE_AN_ERROR:].strip()}" if ran.printed else ""
            return Outcome(f"Error: {ran.error}{before}", failed=True)

        text = (ran.printed + ("" if ran.value is None else str(ran.value)[: interpreter.MAX_OUTPUT])).rstrip()
        kept = (ran.state, context.variables)
        if is_fix and code != snippet:
            message = f"```python\n{code}\n```" + (f"\n\nIt prints:\n{text}" if text else "")
            return Outcome(text or "It ran.", message, is_answer=True, is_final=True, state=kept)
        value = text if ran.value is None else ran.value
        return Outcome(
            text or "It ran, and printed nothing.", value, is_answer=bool(text and (tries or not to_fix)), state=kept
        )


def _own(steps: tuple[Step, ...]) -> list[Step]:
    return [step for step in steps if step.tool == "python"]


def _wants_a_fix(context: Context) -> bool:
    return asks_for_fix(context.task) and snippet_in(context.task) is not None


def _need(context: Context) -> Need:
    """Given the choice, a small model does arithmetic itself, and gets it wrong."""
    if any(not step.failed for step in context.steps_of_task):
        return "may"
    is_sum = re.search(r"\d", context.task) and re.search(r"\?|\b(?:calculate|compute)\b", context.task, re.IGNORECASE)
    return "must" if is_sum or any(name in context.task for name in context.variables) else "may"
