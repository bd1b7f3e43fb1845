"""Objects to an action whose condition does not hold for the values that were read."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

from leadrope.engine.conduct import objections, records
from leadrope.engine.conduct.conditions import Condition, condition_of, is_in_branch
from leadrope.engine.conduct.lookups import lookups
from leadrope.engine.conduct.objections import Objection
from leadrope.engine.conduct.records import Subject
from leadrope.engine.conduct.wishes import Wishes
from leadrope.engine.events import Event
from leadrope.formatters.template import to_json
from leadrope.messages import ToolCall
from leadrope.text import words
from leadrope.tool import Tool

_MAX_NAMED = 8


@dataclass
class ConditionCheck:
    wishes: Wishes
    tested: dict[str, Condition] = field(default_factory=dict)
    """By tool, so that all the items of a list meet one test."""

    def objection(self, call: ToolCall, *, is_again: bool) -> Generator[Event, None, Objection | None]:
        """Where the user set a condition, or the model picked the call's subject from a list."""
        wishes, context = self.wishes, self.wishes.transcript.context
        read = [step for step in context.steps if not step.failed and wishes.reads(step.tool)]
        subject = records.subject_of(call, read)
        others = records.others_like(subject, read, context.task)
        if not (wishes.is_conditional or (others and wishes.can_judge)):
            return None
        facts, *alike = records.facts_about([subject, *others], read)
        if not (condition := self.tested.get(call.name)):
            telling = facts if wishes.is_conditional else records.differences(facts, alike)
            is_hinted = wishes.is_conditional or _shares_a_word(" ".join(map(str, telling.values())), context.task)
            if subject and not (is_hinted or (yield from wishes.describe(subject.parameter))):
                return objections.left_open(call.name, subject.parameter)
            sought = [value for step in read for value in step.arguments.values()]
            if not (condition := (yield from condition_of(wishes.writer, wishes.request, telling, sought))):
                return None
        if len(lacking := condition.lacking(facts)) == 1 and (listed := records.listed_under(call, facts)) is not None:
            facts[lacking[0]] = listed
        if (holds := condition.holds(facts)) is None:
            ways = yield from lookups(wishes, about=subject and subject.value)
            if read:  # Only once for each call, since the test may name something that no tool gives.
                ways = [name for name in ways if not is_again and _may_tell(wishes.tools[name], lacking, subject)]
            return objections.unchecked(call.name, f'"{condition.words}"', ways) if ways else None
        self.tested[call.name] = condition
        if not (yield from is_in_branch(wishes.writer, call, condition, not holds)):
            return None
        taken = wishes.taken()
        fitting = [
            other
            for other, known in zip(others, alike, strict=True)
            if condition.holds(known) == (not holds)
            and not any(records.has(one.arguments, other.value) for one in taken)
        ]
        return objections.unmet(_finding(condition, holds, subject, fitting))


def _finding(condition: Condition, holds: bool, subject: Subject | None, fitting: Sequence[Subject]) -> str:
    finding = f"{condition} is {holds}{f' for {to_json(subject.value)}' if subject else ''}."
    finding += f" So I must {condition.branches[holds] or 'leave it alone'}."
    named = ", ".join(to_json(other.value) for other in fitting[:_MAX_NAMED])
    return f"{finding} It is {not holds} for {named}." if named else finding


def _may_tell(tool: Tool, names: Sequence[str], subject: Subject | None) -> bool:
    """Whether it says more of the subject, or is described in the words of one of the names."""
    is_about_it = subject is not None and subject.parameter in tool.parameters.get("properties", ())
    return any(is_about_it or _shares_a_word(f"{tool.name} {tool.description}", name) for name in names)


def _shares_a_word(text: str, other: str) -> bool:
    return not set(words.terms(text.replace("_", " "))).isdisjoint(words.keywords(other.replace("_", " ")))
