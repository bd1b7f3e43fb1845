"""Has the model write its action as a program in a fence: under the `code` strategy, or if it is bad at calls."""

import re
from collections.abc import Generator
from functools import partial
from itertools import pairwise

from leadrope.engine import fitting
from leadrope.engine.decisions import Answer, Calls
from leadrope.engine.events import Event
from leadrope.engine.toolbox import Offer, Toolbox
from leadrope.engine.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.formatters import fences
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import NEVER, choice
from leadrope.messages import Context, Message, Step, ToolCall
from leadrope.sandbox.functions import stub, usage
from leadrope.sandbox.snippets import snippet_in
from leadrope.tool import Script

MAX_TRIES, _RESULT_TOKENS, _WEAK_TOKENS = 3, 150, 200
_BEFORE_A_REPAIR = "Here is the corrected code:\n\n"
_USE = "Use {}, already defined."
# Unlike each other, since a weak model copies the sum of a single example.
_USING_A_FUNCTION = {
    "Which is longest: Emma, Dune or Ulysses?": (
        'print(max((page_count(title), title) for title in ["Emma", "Dune", "Ulysses"])[1])'
    ),
    "How often can I read Dune in 5000 pages?": 'print(5000 // page_count("Dune"))',
    "How long are 4 copies of Emma and 7 of Dune?": 'print(4 * page_count("Emma") + 7 * page_count("Dune"))',
}
_EMPTY_FENCE = re.compile(r"```\w*\s*```|``")


class Scripter:
    """With `functions`, the agent's other tools are described as Python functions."""

    def __init__(self, writer: Writer, toolbox: Toolbox, *, functions: bool, in_prose: bool) -> None:
        self._writer, self._toolbox, self._functions = writer, toolbox, functions
        self._is_weak = not writer.formatter.family.reads_results
        self._in_prose = in_prose and not self._is_weak

    def owed(self, context: Context) -> list[str]:
        """The tools for which a program must now be written: for a weak model, also those that failed or would help."""
        required = [name for name, script in self._toolbox.scripts.items() if script.is_required(context)]
        if not self._is_weak:
            return [] if self.tries(context) else required
        if tries := self.tries(context):
            return [] if tries[-1].outcome and tries[-1].outcome.is_answer else [tries[-1].tool]
        return required or [name for name, script in self._toolbox.scripts.items() if script.need(context) == "must"]

    def tries(self, context: Context) -> list[Step]:
        return [step for step in context.steps_of_task if step.tool in self._toolbox.scripts]

    def decide(self, transcript: Transcript, offer: Offer) -> Generator[Event, None, Calls | Answer]:
        writer, context = self._writer, offer.context
        owed, tries = self.owed(context), self.tries(context)
        offered = {name: script for name, script in self._toolbox.scripts.items() if name in offer.grammars}
        if self._is_weak:
            optional = [] if tries else [name for name, script in offered.items() if script.need(context) == "may"]
            offered = {name: offered[name] for name in owed or optional if name in offered}
        elif self._functions:  # The others are functions within it.
            offered = {name: script for name, script in offered.items() if name == "python"}
        if not offered or (self._is_weak and len(tries) > MAX_TRIES):
            return Answer()

        opening = self._opening(offered, transcript)
        if self._is_weak and tries:
            # Instructions only distract it here, unless they show the data.
            system = opening[:1] if self._toolbox.tools[tries[-1].tool].holds_data else []
            repair = [*system, Message("user", self._repair_request(context.task, tries))]
            prompt = (*(yield from writer.begin(repair)), _BEFORE_A_REPAIR)
        else:
            hints = [script.hint(context) for script in offered.values()]
            messages = yield from transcript.fitted(retell=partial(self._retold, opening, [*hints, self._usable()]))
            writer.keep(opening)
            prompt = (yield from writer.begin(messages)) + writer.prose_marker
        programs = (fences.grammar_of(script.language, script.grammar) for script in offered.values())
        grammar = Grammar(choice(*programs, NEVER if owed else fences.prose()))
        repeats = sum(one.call == other.call for one, other in pairwise(tries))
        # A weak model's long program is one that has begun to repeat itself.
        longest = _WEAK_TOKENS + 2 * writer.count(context.task) if self._is_weak else writer.settings.max_tokens
        generation = yield from writer.program(
            prompt, grammar, whole_prose=self._in_prose, attempt=repeats, max_tokens=longest
        )

        text = generation.text
        for name, script in offered.items():
            if text.startswith(f"{fences.FENCE}{script.language}\n"):
                call = ToolCall(
                    name, {self._toolbox.tools[name].first_parameter: fences.unfenced(script.language, text)}
                )
                return Calls([call]) if generation.ending == "complete" else Calls([], cut_off=name)
        if self._in_prose and (text := writer.before_stop(text).strip()):
            return Answer(writer.as_message(text, generation))
        return Answer()

    def _repair_request(self, task: str, tries: list[Step]) -> str:
        """A weak model copies any program that it has seen twice, so it is shown only the last."""
        last = str(next(iter(tries[-1].arguments.values()), ""))
        block = fences.fenced(self._toolbox.scripts[tries[-1].tool].language, last)
        result = fitting.trim(tries[-1].result.removeprefix("Error: "), _RESULT_TOKENS, self._writer.count)
        verdict = f"This code {'fails with' if tries[-1].failed else 'prints'}:\n{result}"
        for line in (snippet_in(task) or "").splitlines():
            task = task.replace(line, "", 1)
        wish = _EMPTY_FENCE.sub("", task).strip()
        parts = [wish, self._usable(), block, verdict, "Fix it."] if tries[-1].failed else [block, verdict, wish]
        return "\n\n".join(filter(None, parts))

    def _usable(self) -> str:
        """A weak model overlooks functions that are only in its instructions."""
        others = [tool for name, tool in self._toolbox.tools.items() if name not in self._toolbox.scripts]
        is_needed = self._is_weak and self._functions and others
        return _USE.format(", ".join(usage(tool.definition) for tool in others)) if is_needed else ""

    def _opening(self, offered: dict[str, Script], transcript: Transcript) -> list[Message]:
        """The system message, and a weak model's examples."""
        parts = [script.instructions for script in offered.values()]
        others = [tool for name, tool in self._toolbox.tools.items() if name not in offered]
        if self._functions and others and "python" in offered:
            parts += ["These functions are defined:", *(stub(tool.definition) for tool in others)]
        if not self._is_weak:
            parts.append("Reply with one fenced block, and you will see its output. To finish, reply without a fence.")
        parts += [message.content for message in transcript.preamble if message.role == "system"]
        pairs = [pair for script in offered.values() for pair in script.examples] if self._is_weak else []
        if self._usable() and "python" in offered:
            hint = _USE.format("`page_count(title)`")
            pairs += [(f"{task}\n{hint}", fences.fenced("python", code)) for task, code in _USING_A_FUNCTION.items()]
        examples = [one for asked, reply in pairs for one in (Message("user", asked), Message("assistant", reply))]
        return [Message("system", "\n\n".join(parts)), *examples]

    def _retold(self, opening: list[Message], hints: list[str], messages: list[Message]) -> list[Message]:
        languages = {name: script.language for name, script in self._toolbox.scripts.items()}
        rest = [message for message in messages if message.role != "system"]
        task = max(position for position, message in enumerate(rest) if message.role == "user")
        rest[task] = Message("user", "\n".join(filter(None, [rest[task].content, *hints])))
        return [*opening, *fences.with_programs(rest, languages, self._toolbox.sources)]
