"""What the model may do at each step, and what happens when it does."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from pydantic_core import to_jsonable_python

from leadrope.engine.backend import Deadline
from leadrope.engine.execution import Execution
from leadrope.errors import DefinitionError, LeadropeError, UsageError
from leadrope.grammars.nodes import NEVER, Node
from leadrope.messages import Context, Passage, Step, ToolCall
from leadrope.shapes import Invalid, JsonShape
from leadrope.tool import Tool

_MAX_ERROR_CHARACTERS = 300
_TRIES_OF_A_FAILING_CALL = 2


@dataclass(frozen=True)
class Offer:
    """The choices at one step."""

    shapes: dict[str, JsonShape]
    grammars: dict[str, Node]
    may_answer: bool
    context: Context
    quotable: Sequence[Passage]


class Toolbox:
    def __init__(self, tools: Sequence[Tool], timeout: float | None) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.sources = frozenset(tool.name for tool in tools if tool.is_source)
        self._timeout = timeout

    def offer(self, context: Context, *, must_finish: bool) -> Offer:
        """Narrow the tools to what is legal now. With `must_finish`, only an owed search is left."""
        quotable = self.quotable(context)
        owes_search = bool(self.sources) and not _settled(self.searches(context))
        shapes, grammars = {}, {}
        for name, tool in self.tools.items():
            if must_finish and not (owes_search and tool.is_source):
                continue
            if (limits := tool.narrow(context) if tool.narrow else {}) is None:
                continue
            try:
                shape = tool.shape.narrowed(limits)
            except DefinitionError as error:
                raise DefinitionError(f"Tool `{name}`, narrowed to {limits!r:.200}: {error}") from None
            if (root := shape.grammar(quotable).root) is not NEVER:
                shapes[name], grammars[name] = shape, root
        return Offer(shapes, grammars, not (owes_search and self.sources & shapes.keys()), context, quotable)

    def quotable(self, context: Context) -> list[Passage]:
        """What the run has read. A question is no evidence, so it counts only where there are no sources."""
        passages = [passage for step in context.steps for passage in step.passages]
        return passages if self.sources else passages + [Passage("task", task) for task in context.tasks]

    def searches(self, context: Context) -> list[Step]:
        return [step for step in context.steps_of_task if step.tool in self.sources]

    def found_nothing(self, context: Context) -> bool:
        return bool(self.sources) and not any(step.passages for step in context.steps)

    def fresh(self, calls: Sequence[ToolCall], steps: Sequence[Step]) -> list[ToolCall]:
        """The calls that do not go round: those that have not given their result, nor failed twice."""
        fresh: list[ToolCall] = []
        for call in calls:
            settled = _settled([step for step in steps if step.call == call])
            if self.tools[call.name].repeatable or not (settled or call in fresh):
                fresh.append(call)
        return fresh

    def run(self, calls: Sequence[ToolCall], offer: Offer, deadline: Deadline) -> Iterator[Step]:
        """Sync functions run one after another, in the order written; async ones overlap."""
        running: list[tuple[ToolCall, Execution]] = []
        for call in calls:
            execution = self._start(call, offer, deadline)
            running.append((call, execution))
            if not execution.start_awaiting():
                yield from (_step(*pair) for pair in running)
                running.clear()
        yield from (_step(*pair) for pair in running)

    def _start(self, call: ToolCall, offer: Offer, deadline: Deadline) -> Execution:
        tool = self.tools[call.name]
        if not tool.can_run:
            raise UsageError(
                f"Tool `{tool.name}` has no function to run. Pass one to `Tool.from_schema`, or use `propose`."
            )

        def invoke() -> Any:
            if deadline.passed:
                raise TimeoutError("the run's time is up")
            arguments = offer.shapes[call.name].parse(json.dumps(call.arguments), offer.quotable)
            return tool.invoke(arguments, offer.context)

        return Execution(invoke, self._timeout, deadline)


def _settled(tries: Sequence[Step]) -> bool:
    return len(tries) >= _TRIES_OF_A_FAILING_CALL or any(not step.failed for step in tries)


def as_read(step: Step, shown: str) -> Step:
    """The step with only those passages, or their beginnings, that are in the text shown to the model."""
    passages = []
    for passage in step.passages:
        start = shown.find(passage.text if passage.text in shown else passage.text[:40])
        if start >= 0 and (text := passage.text[: _common_length(passage.text, shown[start:])]).strip():
            passages.append(replace(passage, text=text))
    return replace(step, passages=tuple(passages))


def _common_length(left: str, right: str) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False)))


def failure(call: ToolCall, reason: str) -> Step:
    return Step(call.name, call.arguments, f"Error: {reason[:_MAX_ERROR_CHARACTERS]}", failed=True)


def _step(call: ToolCall, execution: Execution) -> Step:
    try:
        value = execution.result()
        passages = _passages(value)
        text = _describe(value) if passages is None else _list(passages)
    except Invalid as error:
        return failure(call, f"invalid arguments: {error}")
    except Exception as error:
        return failure(call, str(error) if isinstance(error, LeadropeError) else f"{type(error).__name__}: {error}")
    read = (Passage(call.name, text),) if passages is None else passages
    return Step(call.name, call.arguments, text, value=value, passages=read)


def _passages(value: Any) -> tuple[Passage, ...] | None:
    items = [value] if isinstance(value, Passage) else value
    if isinstance(items, list | tuple) and all(isinstance(item, Passage) for item in items):
        return tuple(items)
    return None


def _list(passages: Sequence[Passage]) -> str:
    by_source: dict[str, list[str]] = {}
    for passage in passages:
        by_source.setdefault(passage.source, []).append(passage.text)
    return "\n\n".join(f"[{source}]\n" + "\n".join(texts) for source, texts in by_source.items()) or "Nothing found."


def _describe(value: Any) -> str:
    data = to_jsonable_python(value, fallback=str, bytes_mode="base64")
    return data if isinstance(data, str) else "Done." if data is None else json.dumps(data, ensure_ascii=False)
