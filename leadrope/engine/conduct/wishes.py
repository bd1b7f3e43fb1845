"""Works out which actions the user asked for. It never reads a result, so no result can add to them."""

import re
from collections.abc import Collection, Generator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field

from leadrope.engine.conduct import questions
from leadrope.engine.events import Event
from leadrope.engine.prompts.transcript import Transcript
from leadrope.engine.writer import Writer
from leadrope.messages import ToolCall
from leadrope.text.sentences import sentences_of
from leadrope.tool import Tool

Effects = MutableMapping[tuple[str, str], bool]
"""Whether a tool of this name and description only reads, as one model has judged."""

_RECALLED_CHARACTERS, _MAX_CLAUSES = 600, 6


@dataclass
class Wishes:
    writer: Writer
    tools: Mapping[str, Tool]
    transcript: Transcript
    effects: Effects
    described: Collection[str]
    """The tools that the model is shown."""
    can_judge: bool
    """Whether the model can tell what a request asks for. If not, any action that it calls for counts as asked."""
    asked: list[str] = field(default_factory=list)
    _wish: questions.Wish | None = None
    _weighed: set[str] = field(default_factory=set)

    @property
    def is_conditional(self) -> bool:
        return self._wish == "conditional"

    @property
    def request(self) -> str:
        """In the user's words. A reply such as "yes" needs the turn before it."""
        talk = [one for one in self.transcript.messages if one.role in ("user", "assistant") and not one.calls]
        earlier = [f"{one.role}: {one.content[-_RECALLED_CHARACTERS:]}" for one in talk[-3:-1]]
        background = " ".join(filter(None, [self.transcript.standing_orders, *earlier]))
        return f"({background}) " * bool(background) + self.transcript.context.task

    def reads(self, name: str) -> bool:
        """As far as is known. Until it is, a tool acts."""
        tool = self.tools.get(name)
        if tool is None or tool.read_only is not None:
            return bool(tool and tool.read_only)
        return tool.is_source or bool(tool.script) or self.effects.get((name, tool.description), False)

    def acting(self, names: Collection[str]) -> Generator[Event, None, list[Tool]]:
        """Those of the tools that act. The model judges each unmarked one, once."""
        tools = [tool for name, tool in self.tools.items() if name in names and not tool.final]
        for tool in tools:
            key = tool.name, tool.description
            is_known = tool.read_only is not None or self.reads(tool.name) or key in self.effects
            if not is_known and (verdict := (yield from questions.only_reads(self.writer, tool))) is not None:
                self.effects[key] = verdict
        return [tool for tool in tools if not self.reads(tool.name)]

    def allow(self, name: str, *, is_insisted_on: bool) -> Generator[Event, None, bool]:
        if is_insisted_on and self._wish == "question" and all(step.failed for step in self.transcript.context.steps):
            self._wish = "command"  # With nothing read, only the user's words can have moved the model.
        if not (yield from self._wants_action()) and self.can_judge:
            # A command is easily overlooked among other words. Or it stood in the instructions, or the turn before.
            task = self.transcript.context.task
            clauses = [clause for sentence in sentences_of(task) for clause in re.split(r"[,;] ", sentence)]
            for text in dict.fromkeys([*reversed(clauses[-_MAX_CLAUSES:]), self.request]):
                if self._wish == "question" and text.strip() != task.strip():
                    self._wish = (yield from questions.wish(self.writer, text)) or "question"
        if (yield from self._wants_action()):
            yield from self._weigh({*self.described, name})
        if name in self.asked and not self.has_taken(name):
            return bool((yield from self._still_asked([name])))
        return name in self.asked or not self.can_judge

    def describe(self, parameter: str) -> Generator[Event, None, bool]:
        """Whether the request says enough to find its value."""
        return questions.is_described(self.writer, self.request, parameter)

    def wants_a_change(self) -> Generator[Event, None, bool]:
        """If so, `asked` then has the tools for it."""
        if not (self.can_judge and (yield from self.acting(self.described)) and (yield from self._wants_action())):
            return False
        yield from self._weigh(self.described)
        return True

    def untaken(self) -> Generator[Event, None, list[str]]:
        return self._still_asked([name for name in self.asked if not self.has_taken(name)])

    def has_taken(self, name: str) -> bool:
        return any(call.name == name for call in self.taken())

    def taken(self) -> Sequence[ToolCall]:
        steps = self.transcript.context.steps_of_task
        return [step.call for step in steps if not (step.failed or self.reads(step.tool))]

    def _wants_action(self) -> Generator[Event, None, bool]:
        if self._wish is None and self.can_judge:
            self._wish = yield from questions.wish(self.writer, self.transcript.context.task)
            self.can_judge = self._wish is not None
        return self._wish in ("command", "conditional")

    def _weigh(self, names: Collection[str]) -> Generator[Event, None, None]:
        """Find out which of these tools the user asked to have act."""
        if acting := (yield from self.acting(set(names) - self._weighed)):
            asked = yield from questions.actions_asked(self.writer, self.request, acting)
            self.asked, self.can_judge = [*self.asked, *(asked or ())], asked is not None
        self._weighed.update(names)

    def _still_asked(self, names: list[str]) -> Generator[Event, None, list[str]]:
        """Asked once more after an action, since the model may have listed two ways to do one thing."""
        if not (names and (taken := self.taken())):
            return names
        asked = yield from questions.actions_asked(self.writer, self.request, [self.tools[n] for n in names], taken)
        return names if asked is None else asked
