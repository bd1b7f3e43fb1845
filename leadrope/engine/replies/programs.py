"""Has the model write its action as a program in a fence: under the `code` strategy, or if it needs coaching."""

import re
from collections.abc import Generator
from functools import partial
from itertools import pairwise

from leadrope.engine.calls.toolbox import Offer, Toolbox
from leadrope.engine.events import Event
from leadrope.engine.prompts import window
from leadrope.engine.replies.decisions import Answer, Calls
from leadrope.engine.state import RunState
from leadrope.engine.writer import NO_TASK
from leadrope.formatters import Prompt, fences
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import NEVER, choice
from leadrope.messages import Message, ToolCall
from leadrope.sandbox.functions import usage
from leadrope.sandbox.snippets import snippet_in
from leadrope.sandbox.stubs import stub
from leadrope.shapes import PROSE
from leadrope.tool import Script

MAX_TRIES, _RESULT_TOKENS, _COACHED_TOKENS = 3, 150, 200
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


def owed_programs(state: RunState) -> list[str]:
    """The tools for which a program must now be written: with coaching, also those that failed or would help."""
    context, scripts, tries = state.context, state.toolbox.scripts, state.programs
    if tries:
        has_answer = tries[-1].outcome and tries[-1].outcome.is_answer
        return [tries[-1].tool] if state.policy.needs_coaching and not has_answer else []
    required = [name for name, script in scripts.items() if script.is_required(context)]
    if required or not state.policy.needs_coaching:
        return required
    return [name for name, script in scripts.items() if script.need(context) == "must"]


def ask_for_program(state: RunState, offer: Offer) -> Generator[Event, None, Calls | Answer]:
    writer, context, tries, is_coached = state.writer, offer.context, state.programs, state.policy.needs_coaching
    owed = owed_programs(state)
    offered = {name: script for name, script in state.toolbox.scripts.items() if name in offer.grammars}
    if is_coached:
        optional = [] if tries else [name for name, script in offered.items() if script.need(context) == "may"]
        offered = {name: offered[name] for name in owed or optional if name in offered}
    elif state.strategy == "code":  # The others are functions within it.
        offered = {name: script for name, script in offered.items() if name == "python"}
    if not offered or (is_coached and len(tries) > MAX_TRIES):
        return Answer()

    prompt = yield from _prompt(state, offered)
    programs = (fences.grammar_of(script.language, script.grammar) for script in offered.values())
    grammar = Grammar(choice(*programs, NEVER if owed else fences.prose()))
    repeats = sum(one.call == other.call for one, other in pairwise(tries))
    # A coached model's long program is one that has begun to repeat itself.
    longest = _COACHED_TOKENS + 2 * writer.count(context.task) if is_coached else writer.settings.max_tokens
    in_prose = state.shape is PROSE and not is_coached
    generation = yield from writer.program(prompt, grammar, whole_prose=in_prose, attempt=repeats, max_tokens=longest)

    text = generation.text
    for name, script in offered.items():
        if text.startswith(f"{fences.FENCE}{script.language}\n"):
            call = ToolCall(name, {state.toolbox.tools[name].first_parameter: fences.unfenced(script.language, text)})
            return Calls([call]) if generation.ending == "complete" else Calls([], cut_off=name)
    if in_prose and (text := writer.before_stop(text).strip()):
        return Answer(writer.as_message(text, generation))
    return Answer()


def _prompt(state: RunState, offered: dict[str, Script]) -> Generator[Event, None, Prompt]:
    writer, opening = state.writer, _opening(state, offered)
    if state.policy.needs_coaching and state.programs:
        # Instructions only distract it here, unless they show the data.
        system = opening[:1] if state.toolbox.tools[state.programs[-1].tool].holds_data else []
        return (*(yield from writer.begin([*system, Message("user", _repair_request(state))])), _BEFORE_A_REPAIR)
    hints = [*(script.hint(state.context) for script in offered.values()), _usable(state)]
    messages = yield from state.transcript.fitted(retell=partial(_retold, state.toolbox, opening, hints))
    writer.keep([*opening, Message("user", NO_TASK)])
    return (yield from writer.begin(messages)) + writer.prose_marker


def _repair_request(state: RunState) -> str:
    """A coached model copies any program that it has seen twice, so it is shown only the last."""
    task, last = state.context.task, state.programs[-1]
    block = fences.fenced(state.toolbox.scripts[last.tool].language, str(next(iter(last.arguments.values()), "")))
    result = window.trim(last.result.removeprefix("Error: "), _RESULT_TOKENS, state.writer.count)
    verdict = f"This code {'fails with' if last.failed else 'prints'}:\n{result}"
    for line in (snippet_in(task) or "").splitlines():
        task = task.replace(line, "", 1)
    wish = _EMPTY_FENCE.sub("", task).strip()
    parts = [wish, _usable(state), block, verdict, "Fix it."] if last.failed else [block, verdict, wish]
    return "\n\n".join(filter(None, parts))


def _usable(state: RunState) -> str:
    """A coached model overlooks functions that are only in its instructions."""
    others = [tool for tool in state.toolbox.tools.values() if not tool.script]
    is_needed = state.policy.needs_coaching and state.strategy == "code" and others
    return _USE.format(", ".join(usage(tool.definition) for tool in others)) if is_needed else ""


def _opening(state: RunState, offered: dict[str, Script]) -> list[Message]:
    """The system message, and a coached model's examples."""
    is_coached, parts = state.policy.needs_coaching, [script.instructions for script in offered.values()]
    others = [tool for name, tool in state.toolbox.tools.items() if name not in offered]
    if state.strategy == "code" and others and "python" in offered:
        parts += ["These functions are defined:", *(stub(tool.definition) for tool in others)]
    if not is_coached:
        parts.append("Reply with one fenced block, and you will see its output. To finish, reply without a fence.")
    parts += [message.content for message in state.transcript.preamble if message.role == "system"]
    pairs = [pair for script in offered.values() for pair in script.examples] if is_coached else []
    if _usable(state) and "python" in offered:
        hint = _USE.format("`page_count(title)`")
        pairs += [(f"{task}\n{hint}", fences.fenced("python", code)) for task, code in _USING_A_FUNCTION.items()]
    examples = [one for asked, reply in pairs for one in (Message("user", asked), Message("assistant", reply))]
    return [Message("system", "\n\n".join(parts)), *examples]


def _retold(toolbox: Toolbox, opening: list[Message], hints: list[str], messages: list[Message]) -> list[Message]:
    languages = {name: script.language for name, script in toolbox.scripts.items()}
    rest = [message for message in messages if message.role != "system"]
    task = max(position for position, message in enumerate(rest) if message.role == "user")
    rest[task] = Message("user", "\n".join(filter(None, [rest[task].content, *hints])))
    return [*opening, *fences.with_programs(rest, languages, toolbox.sources)]
