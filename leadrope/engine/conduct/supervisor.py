"""Stands between a model's calls and the tools, and knows at the end what is left undone."""

import json
from collections.abc import Collection, Generator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from leadrope.backends.backend import Piece
from leadrope.engine.conduct import questions, values
from leadrope.engine.events import Event
from leadrope.engine.prompts.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.messages import Step, ToolCall
from leadrope.text.sentences import sentences_of
from leadrope.tool import Tool

Effects = MutableMapping[tuple[str, str], bool]
"""Whether a tool of this name and description only reads, as one model has judged."""

_RECALLED_CHARACTERS, _MAX_SENTENCES = 600, 6
_SURE = 0.9


@dataclass
class Supervisor:
    writer: Writer
    tools: Mapping[str, Tool]
    transcript: Transcript
    effects: Effects
    described: Collection[str]
    """The tools that the model is shown."""
    can_judge: bool
    """Whether the model can tell what a request asks for. If not, any action that it calls for counts as asked."""
    _wish: questions.Wish | None = None
    _asked: list[str] = field(default_factory=list)
    _unasked: set[str] = field(default_factory=set)
    _weighed: set[str] = field(default_factory=set)

    def reads(self, name: str) -> bool:
        """As far as is known. Until it is, a tool acts."""
        tool = self.tools.get(name)
        if tool is None or tool.read_only is not None:
            return bool(tool and tool.read_only)
        return tool.is_source or bool(tool.script) or self.effects.get((name, tool.description), False)

    def objection(
        self, call: ToolCall, pieces: Sequence[Piece], worked_out: Sequence[str]
    ) -> Generator[Event, None, str | None]:
        """Why the call may not run, given the tokens in which it was written, and the sums so far."""
        tool = self.tools[call.name]
        if tool.is_source or tool.script or tool.final:
            return None
        yield from self._judge_effect(tool)
        if acts := not self.reads(call.name):
            if not (yield from self._is_asked(call.name)):
                self._unasked.add(call.name)
                return f"the user did not ask for {call.name}."
            if self._wish == "conditional" and not (worked_out or self._has_looked()):
                return "it depends on a condition. Look that up first."
        known = "\n".join([self._known(tool, acts=acts), *worked_out])
        for name, value in values.unsourced(_chosen(call, tool), known):
            # A guess at a search's words or an option does no harm. One at a record's number reads the wrong record.
            is_key = values.is_code(value) or (isinstance(value, int) and name in tool.parameters.get("required", ()))
            if (acts and values.is_code(value)) or (
                (acts or is_key) and (yield from self._is_a_guess(name, value, pieces))
            ):
                return f"that {name} is made up. Look it up, compute it, or ask the user."
        return None

    def left(self) -> Generator[Event, None, list[str]]:
        """The tools whose work was asked for and is not done; or the task, if no tool does it."""
        steps = [step for step in self.transcript.context.steps_of_task if step.tool in self.tools]
        # A call that failed last of all was needed, or the model would have got on without it.
        last = [self.tools[step.tool] for step in steps[-1:] if step.failed and step.tool not in self._unasked]
        failed = [tool.name for tool in last if not (tool.is_source or tool.script)]
        if not (self.can_judge and (yield from self._acting(self.described)) and (yield from self._wants_action())):
            return failed
        yield from self._weigh(self.described)
        if self._unasked and not self._asked:
            return [self.transcript.context.task]
        if self._wish == "conditional" and self._done():
            return failed
        untaken = [name for name in self._asked if all(step.tool != name for step in self._done())]
        return list(dict.fromkeys([*(yield from self._still_asked(untaken)), *failed]))

    def _has_looked(self) -> bool:
        """Or has nothing to look with."""
        has_result = any(not step.failed for step in self.transcript.context.steps)
        return has_result or not any(map(self.reads, self.tools))

    def _still_asked(self, names: list[str]) -> Generator[Event, None, list[str]]:
        """Asked once more after an action, since the model may have listed two ways to do one thing."""
        if not (names and (taken := [step.call for step in self._done() if not self.reads(step.tool)])):
            return names
        tools = [self.tools[name] for name in names]
        asked = yield from questions.actions_asked(self.writer, self._request(), tools, taken)
        return names if asked is None else asked

    def _done(self) -> Sequence[Step]:
        return [step for step in self.transcript.context.steps_of_task if not step.failed]

    def _judge_effect(self, tool: Tool) -> Generator[Event, None, None]:
        key = tool.name, tool.description
        if tool.read_only is not None or self.reads(tool.name) or key in self.effects:
            return
        if (verdict := (yield from questions.only_reads(self.writer, tool))) is not None:
            self.effects[key] = verdict

    def _acting(self, names: Collection[str]) -> Generator[Event, None, list[Tool]]:
        tools = [tool for name, tool in self.tools.items() if name in names and not tool.final]
        for tool in tools:
            yield from self._judge_effect(tool)
        return [tool for tool in tools if not self.reads(tool.name)]

    def _wants_action(self) -> Generator[Event, None, bool]:
        if self._wish is None and self.can_judge:
            self._wish = yield from questions.wish(self.writer, self.transcript.context.task)
            self.can_judge = self._wish is not None
        return self._wish in ("command", "conditional")

    def _is_asked(self, name: str) -> Generator[Event, None, bool]:
        if not (yield from self._wants_action()) and self.can_judge:
            # A command is easily overlooked after a question. Or it stood in the instructions, or the turn before.
            task = self.transcript.context.task
            for text in dict.fromkeys([*sentences_of(task)[-_MAX_SENTENCES:], self._request()]):
                if self._wish == "question" and text.strip() != task.strip():
                    self._wish = (yield from questions.wish(self.writer, text)) or "question"
        if (yield from self._wants_action()):
            yield from self._weigh({*self.described, name})
        if name in self._asked and all(step.tool != name for step in self._done()):
            return bool((yield from self._still_asked([name])))
        return name in self._asked or not self.can_judge

    def _weigh(self, names: Collection[str]) -> Generator[Event, None, None]:
        """Find out which of these tools the user asked to have act."""
        if acting := (yield from self._acting(set(names) - self._weighed)):
            asked = yield from questions.actions_asked(self.writer, self._request(), acting)
            self._asked, self.can_judge = [*self._asked, *(asked or ())], asked is not None
        self._weighed.update(names)

    def _is_a_guess(self, name: str, value: values.Leaf, pieces: Sequence[Piece]) -> Generator[Event, None, bool]:
        """A model writes 60 for "an hour" without hesitating. It does hesitate over a title, which does no harm."""
        if values.sureness(value, pieces) >= _SURE:
            return False
        if not self.can_judge or any(map(str.isdigit, str(value))):
            return True
        return (yield from questions.is_made_up(self.writer, self._request(), name, value))

    def _request(self) -> str:
        """In the user's words. A reply such as "yes" needs the turn before it."""
        talk = [one for one in self.transcript.messages if one.role in ("user", "assistant") and not one.calls]
        earlier = [f"{one.role}: {one.content[-_RECALLED_CHARACTERS:]}" for one in talk[-3:-1]]
        context = [self.transcript.standing_orders, *earlier]
        background = " ".join(filter(None, context))
        return f"({background}) " * bool(background) + self.transcript.context.task

    def _known(self, tool: Tool, *, acts: bool) -> str:
        """A failed call's error may repeat a value that the model made up, and a definition's example is no order."""
        context, transcript = self.transcript.context, self.transcript
        results = (step.result for step in context.steps if not step.failed)
        definition = "" if acts else json.dumps(tool.definition, ensure_ascii=False)
        return "\n".join([transcript.standing_orders, *context.tasks, *results, definition])


def _chosen(call: ToolCall, tool: Tool) -> dict[str, Any]:
    """The arguments, less those that only repeat their default."""
    schemas = tool.parameters.get("properties", {})
    defaults = {name: one["default"] for name, one in schemas.items() if isinstance(one, dict) and "default" in one}
    return {name: value for name, value in call.arguments.items() if (name, value) not in defaults.items()}
