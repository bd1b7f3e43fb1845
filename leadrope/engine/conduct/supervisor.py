"""Stands between a model's calls and the tools, and knows at the end what is left undone."""

from collections.abc import Generator, Sequence

from leadrope.backends.backend import Piece
from leadrope.engine.conduct import objections, questions
from leadrope.engine.conduct.condition_check import ConditionCheck
from leadrope.engine.conduct.identifier_check import check_identifiers
from leadrope.engine.conduct.objections import Objection
from leadrope.engine.conduct.value_check import check_values
from leadrope.engine.conduct.wishes import Wishes
from leadrope.engine.events import Event
from leadrope.messages import ToolCall


class Supervisor:
    def __init__(self, wishes: Wishes) -> None:
        self.wishes = wishes
        self.refused: list[tuple[ToolCall, Objection]] = []
        self._conditions = ConditionCheck(wishes)

    def objection(
        self, call: ToolCall, pieces: Sequence[Piece], sums: Sequence[str] | None
    ) -> Generator[Event, None, Objection | None]:
        """Why the call may not run: it was not asked for, a value is made up, or its condition does not hold."""
        wishes, tool = self.wishes, self.wishes.tools[call.name]
        if tool.is_source or tool.script or tool.final:
            return None
        earlier = [one for one, _ in self.refused if one.name == call.name]
        acts = bool((yield from wishes.acting([call.name])))
        found: Objection | None
        if acts and not (yield from wishes.allow(call.name, is_insisted_on=bool(earlier))):
            found = objections.unasked(call.name, may_insist=not wishes.transcript.context.steps_of_task)
        else:
            # A model is sure of a value that it only repeats, so that says nothing for it.
            found = yield from check_values(wishes, call, () if acts and call in earlier else pieces, sums)
        if acts and wishes.can_judge and not found and call not in earlier:
            found = yield from check_identifiers(wishes, call)
        if acts and not found:
            found = yield from self._conditions.objection(call, is_again=call in earlier)
        if found:
            self.refused.append((call, found))
        return found

    def left(self) -> Generator[Event, None, list[str]]:
        """The tools whose work was asked for and is not done; or the task, if no tool does it."""
        wishes, tools, context = self.wishes, self.wishes.tools, self.wishes.transcript.context
        has_result = any(not step.failed for step in context.steps_of_task)
        unwanted = [call for call, objection in self.refused if not objection.is_loss]
        # A call that failed last of all was needed, or the model would have got on without it.
        # One that the user does not want is no loss, unless it is all that the model tried.
        last = [step for step in context.steps_of_task[-1:] if step.failed and step.tool in tools]
        needed = [tools[step.tool] for step in last if not (has_result and step.call in unwanted)]
        failed = [tool.name for tool in needed if not (tool.is_source or tool.script)]
        if not (yield from wishes.wants_a_change()):
            return failed
        if not wishes.asked and not all(wishes.reads(call.name) for call in unwanted):
            return [context.task]
        if wishes.is_conditional and has_result:
            return failed
        untaken = [name for name in (yield from wishes.untaken()) if name not in self._conditions.tested]
        return list(dict.fromkeys([*untaken, *failed]))

    def falsely_reported(self, answer: str) -> Generator[Event, None, list[str]]:
        """The actions that were asked for or tried, and not taken, of which the answer says otherwise."""
        wishes = self.wishes
        # Without a condition, `left` has already weighed what was asked for.
        named = [*(wishes.asked if wishes.is_conditional else ()), *(call.name for call, _ in self.refused)]
        untaken = [name for name in named if not (wishes.reads(name) or wishes.has_taken(name))]
        if not (untaken and wishes.can_judge):
            return []
        # Those that were taken are listed too, or the model takes a report of one for a report of another.
        names = dict.fromkeys([*(call.name for call in wishes.taken()), *untaken])
        reported = yield from questions.actions_reported(wishes.writer, answer, [wishes.tools[one] for one in names])
        return [name for name in reported or () if name in untaken]
