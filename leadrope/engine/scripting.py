"""Has the model write its action as a program in a fence: under the `code` strategy, or if it is bad at calls."""

from collections.abc import Generator
from functools import partial

from leadrope.engine.decisions import Answer, Calls
from leadrope.engine.events import Event
from leadrope.engine.toolbox import Offer, Toolbox
from leadrope.engine.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.formatters import fences
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import NEVER, choice
from leadrope.messages import Context, Message, Step, ToolCall
from leadrope.sandbox.functions import stub
from leadrope.tool import Script

MAX_TRIES = 3


class Scripter:
    """With `functions`, the agent's other tools are described as Python functions."""

    def __init__(self, writer: Writer, toolbox: Toolbox, *, functions: bool, in_prose: bool) -> None:
        self._writer, self._toolbox, self._functions = writer, toolbox, functions
        self._is_weak = not writer.formatter.family.reads_results
        self._in_prose = in_prose and not self._is_weak

    def owed(self, context: Context) -> list[str]:
        """The tools for which a weak model must now write a program: those that failed, or that the task needs."""
        if not self._is_weak:
            return []
        if tries := self.tries(context):
            return [] if tries[-1].outcome and tries[-1].outcome.is_answer else [tries[-1].tool]
        return [name for name, script in self._toolbox.scripts.items() if script.need(context) == "must"]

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
        messages = yield from transcript.fitted(retell=partial(self._retold, opening))
        writer.keep(opening)
        prompt = (yield from writer.begin(messages)) + writer.prose_marker
        programs = (fences.grammar_of(script.language, script.grammar) for script in offered.values())
        grammar = Grammar(choice(*programs, NEVER if owed else fences.prose()))
        repeats = sum(step.failed for step in tries[1:]) if self._is_weak else 0
        generation = yield from writer.program(prompt, grammar, whole_prose=self._in_prose, attempt=repeats)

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

    def _opening(self, offered: dict[str, Script], transcript: Transcript) -> list[Message]:
        """The system message, and a weak model's examples."""
        parts = [script.instructions for script in offered.values()]
        others = [tool for name, tool in self._toolbox.tools.items() if name not in offered]
        if self._functions and others and "python" in offered:
            parts += ["These functions are defined:", *(stub(tool.definition) for tool in others)]
        if not self._is_weak:
            parts.append("Reply with one fenced block, and you will see its output. To finish, reply without a fence.")
        parts += [message.content for message in transcript.preamble if message.role == "system"]
        examples = [
            message
            for script in offered.values()
            for request, reply in (script.examples if self._is_weak else ())
            for message in (Message("user", request), Message("assistant", reply))
        ]
        return [Message("system", "\n\n".join(parts)), *examples]

    def _retold(self, opening: list[Message], messages: list[Message]) -> list[Message]:
        languages = {name: script.language for name, script in self._toolbox.scripts.items()}
        rest = [message for message in messages if message.role != "system"]
        return [*opening, *fences.with_programs(rest, languages, self._toolbox.sources)]
