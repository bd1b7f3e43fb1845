"""Runs calls: the model's, and those that a running tool makes of the others."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from leadrope.engine.calls.execution import Execution
from leadrope.engine.calls.results import failure, step_of
from leadrope.engine.calls.toolbox import Offer, Toolbox
from leadrope.errors import LeadropeError, UsageError
from leadrope.messages import Context, Step, ToolCall
from leadrope.shapes import Invalid, JsonShape
from leadrope.system.deadline import Deadline

Approve = Callable[[ToolCall], bool]

_REFUSED = "the user did not allow this call."


@dataclass(frozen=True)
class Runner:
    toolbox: Toolbox
    timeout: float | None
    approve: Approve | None
    folder: Path
    deadline: Deadline

    def run(self, calls: Sequence[ToolCall], offer: Offer) -> Iterator[Step]:
        """Sync functions run one after another, in the order written; async ones overlap."""
        context, running = offer.context, list[_Running]()
        for call in calls:
            running.append(self.start(call, offer.shapes[call.name], context))
            if running[-1].execution.start_awaiting():
                continue
            for step in [one.step() for one in running]:
                context = _with(context, step) if step.outcome else context  # A program starts where the last ended.
                yield step
            running.clear()
        yield from (one.step() for one in running)

    def start(self, call: ToolCall, shape: JsonShape, context: Context, *, needs_approval: bool = False) -> "_Running":
        tool, caller = self.toolbox.tools[call.name], _Caller(self, call.name, context)
        if not tool.can_run:
            raise UsageError(
                f"Tool `{tool.name}` has no function to run. Pass one to `Tool.from_schema`, or use `propose`."
            )

        def arguments() -> Any:
            return shape.parse(json.dumps(call.arguments), self.toolbox.quotable(context))

        refusal: str | None = None
        if needs_approval or tool.needs_approval:  # Here, so that the user's time to think is not the tool's.
            refusal = "it is invalid."
            with suppress(Invalid):
                arguments()
                refusal = self._refusal(call, context)

        def invoke() -> Any:
            if self.deadline.passed:
                raise TimeoutError("the run's time is up")
            valid = arguments()
            if refusal:
                raise LeadropeError(refusal)
            return tool.invoke(valid, replace(context, caller=caller))

        execution = Execution(invoke, self.timeout, self.deadline, is_timed=not tool.times_itself)
        return _Running(call, execution, caller)

    def _refusal(self, call: ToolCall, context: Context) -> str | None:
        if self.approve is None:
            return "this call needs the user's approval, and there is no way to ask for it."
        was_refused = any(step.call == call and step.result.endswith(_REFUSED) for step in context.steps_of_task)
        return None if not was_refused and self.approve(call) else _REFUSED


@dataclass
class _Caller:
    runner: Runner
    name: str
    context: Context
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def definitions(self) -> list[dict[str, Any]]:
        return [tool.definition for name, tool in self.runner.toolbox.tools.items() if name != self.name]

    @property
    def seconds_left(self) -> float:
        return self.runner.deadline.seconds_left

    def note(self, text: str) -> None:
        self.notes.append(text)

    def __call__(self, call: ToolCall, *, needs_approval: bool = False) -> Step:
        if call.name == self.name or not (shape := self.runner.toolbox.shape_now(call.name, self.context)):
            step = failure(call, f"`{call.name}` cannot be used now.")
        else:
            running = self.runner.start(call, shape, self.context, needs_approval=needs_approval)
            running.execution.start_awaiting()
            step = running.step()
        self.steps += [*step.inner, replace(step, inner=())]
        self.context = _with(self.context, step)
        return step


@dataclass(frozen=True)
class _Running:
    call: ToolCall
    execution: Execution
    caller: _Caller

    def step(self) -> Step:
        step = step_of(self.call, self.execution, self.caller.runner.folder)
        return replace(step, inner=tuple(self.caller.steps), notes=tuple(self.caller.notes))


def _with(context: Context, step: Step) -> Context:
    steps = (*step.inner, step)
    return replace(context, steps=context.steps + steps, steps_of_task=context.steps_of_task + steps)
