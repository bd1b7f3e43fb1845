"""All that a run knows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from leadrope.engine.calls.toolbox import Offer, Toolbox
from leadrope.engine.conduct.objections import Objection
from leadrope.engine.conduct.supervisor import Supervisor
from leadrope.engine.conduct.wishes import Effects, Wishes
from leadrope.engine.policy import Policy
from leadrope.engine.prompts.shortlist import shortlist
from leadrope.engine.prompts.transcript import Transcript
from leadrope.engine.research.inquiry import Inquiry
from leadrope.engine.settings import StrategyName
from leadrope.engine.stepwise.syntax import can_call
from leadrope.engine.writer import Writer
from leadrope.formatters.arguments import JsonArguments
from leadrope.formatters.formatter import Definition, is_described
from leadrope.messages import WRITE_MESSAGE, Context, Step, ToolCall
from leadrope.shapes import PROSE, JsonShape, Shape

_ROOM_FOR_EXAMPLES = 4096


@dataclass
class RunState:
    writer: Writer
    policy: Policy
    toolbox: Toolbox
    transcript: Transcript
    shape: Shape
    """Of the answer."""
    strategy: StrategyName = "direct"
    effects: Effects = field(default_factory=dict)
    must_call: bool = False
    must_search: bool = False
    """The last answer had no support, and another source may have what that one lacked."""
    must_finish: bool = False
    """The model has begun to go round."""
    is_relayed: bool = False
    """Whether someone else keeps the conversation and runs the tools."""
    may_repeat: bool = False
    """Whether a call that already gave its result may be made again, as when someone else runs the tools."""
    cut_offs: int = 0
    """How many calls the limit on tokens has cut off."""
    objections: int = 0
    """At how many steps in a row the supervisor has refused every call."""
    failures: int = 0
    """At how many steps in a row every call has failed."""
    objection: Objection | None = None
    """What the next step must begin with."""
    worked_out: list[str] = field(default_factory=list)
    """The model's sums, with their results."""
    owed_sum: str = ""
    """If the next step must go on with a sum, its thoughts so far."""
    second_chances: set[str] = field(default_factory=set)
    """The faults for which the model has been sent back, which happens once for each."""
    left: Sequence[str] = ()
    """The tools whose work was asked for and is not done."""
    offered: Offer = field(init=False)
    """What was legal at the latest step."""

    @property
    def context(self) -> Context:
        return self.transcript.context

    @property
    def is_prose(self) -> bool:
        return self.shape is PROSE

    @cached_property
    def inquiry(self) -> Inquiry:
        return Inquiry(self.context.task)

    @cached_property
    def is_guided(self) -> bool:
        """Whether the model is led from search to search, rather than calling its sources as it likes."""
        has_only_sources = bool(self.toolbox.sources) and self.toolbox.sources == self.toolbox.tools.keys()
        is_wanted = self.strategy == "self-ask" or (self.strategy == "direct" and self.policy.is_guided)
        return is_wanted and has_only_sources and not self.is_relayed

    @property
    def programs(self) -> list[Step]:
        """Those that were run for this task."""
        return [step for step in self.context.steps_of_task if step.tool in self.toolbox.scripts]

    @property
    def query_result(self) -> Step | None:
        """The task's last step, if that worked out the answer from the user's tables."""
        for step in self.context.steps_of_task[-1:]:
            is_query = step.tool in self.toolbox.scripts and self.toolbox.tools[step.tool].holds_data
            if is_query and not step.failed and step.outcome and step.outcome.is_answer:
                return step
        return None

    @property
    def answers_by_call(self) -> bool:
        """A typed answer is the argument of `write_message_to_user`, where a grammar can hold the model to it."""
        is_json = isinstance(self.shape, JsonShape) and self.writer.formatter.family.calls.arguments == JsonArguments()
        return self.policy.reads_transcript and is_json and not self.is_stepwise and self.writer.backend.constrains

    @cached_property
    def definitions(self) -> list[Definition]:
        """The tools as the model is shown them. They are chosen once, so that the prompt stays put."""
        described = shortlist(self.toolbox.tools.values(), self.context, self.writer)
        if self.answers_by_call and isinstance(self.shape, JsonShape):
            described.append(_message_definition(self.shape))
        return described

    @cached_property
    def supervisor(self) -> Supervisor:
        described = {one["function"]["name"] for one in self.definitions if is_described(one)}
        tools, can_judge = self.toolbox.tools, self.policy.judges
        return Supervisor(Wishes(self.writer, tools, self.transcript, self.effects, described, can_judge))

    @cached_property
    def is_stepwise(self) -> bool:
        """Whether the model calls in our form, rather than in its family's."""
        is_wanted = self.policy.is_stepwise and self.strategy in ("direct", "self-ask") and not self.is_relayed
        return (
            is_wanted
            and self.writer.backend.window >= _ROOM_FOR_EXAMPLES
            and all(map(can_call, self.toolbox.tools.values()))
        )

    def fresh(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        return self.toolbox.fresh(calls, self.offered.context.steps_of_task, self.supervisor.wishes.reads)

    def is_first_time(self, fault: str) -> bool:
        is_new = fault not in self.second_chances
        self.second_chances.add(fault)
        return is_new

    def offer(self) -> Offer:
        """Narrow the tools to what is legal now."""
        context = replace(self.context, steps_of_task=()) if self.may_repeat else self.context
        offer = self.toolbox.offer(context, must_finish=self.must_finish, must_search=self.must_search)
        self.offered = replace(offer, may_answer=False) if self.must_call else offer
        return self.offered


def _message_definition(shape: JsonShape) -> Definition:
    schema = dict(shape.schema)
    definitions = {"$defs": schema.pop("$defs")} if "$defs" in schema else {}
    parameters = {"type": "object", "properties": {"message": schema}, "required": ["message"], **definitions}
    function = {
        "name": WRITE_MESSAGE,
        "description": "Give the user your final answer.",
        "parameters": parameters,
    }
    return {"type": "function", "function": function}
