"""What the model may do at each step."""

import json
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from leadrope.errors import DefinitionError
from leadrope.grammars.nodes import NEVER, Node
from leadrope.messages import Context, Passage, Step, ToolCall, any_relevant, passages_of
from leadrope.shapes import JsonShape
from leadrope.tool import Tool

_TRIES_OF_A_FAILING_CALL = 2


@dataclass(frozen=True)
class Offer:
    """The choices at one step."""

    shapes: dict[str, JsonShape]
    grammars: dict[str, Node]
    may_answer: bool
    context: Context
    quotable: Sequence[Passage]

    def only(self, names: Collection[str]) -> Self:
        return replace(self, grammars={name: root for name, root in self.grammars.items() if name in names})


class Toolbox:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self.tools = {tool.name: tool for tool in tools}
        self.sources = frozenset(tool.name for tool in tools if tool.is_source)
        self.memories = frozenset(tool.name for tool in tools if tool.remembers)
        self.finals = frozenset(tool.name for tool in tools if tool.final)
        self._queried = [t.name for t in tools if t.is_source and "query" in t.parameters.get("properties", ())]
        self.scripts = {tool.name: tool.script for tool in tools if tool.script}
        self.holds_data = any(tool.holds_data for tool in tools)

    def without(self, names: Collection[str]) -> Self:
        return type(self)([tool for name, tool in self.tools.items() if name not in names])

    def offer(self, context: Context, *, must_finish: bool = False, must_search: bool = False) -> Offer:
        """Narrow the tools to what is legal now.

        With `must_finish`, only an owed search is left; with `must_search`, only those not yet tried.
        """
        quotable = self.quotable(context)
        owed = self.untried(context) if must_search else () if _settled(self.searches(context)) else self.sources
        # While a search is owed, nothing else is offered: a function's arguments could only be invented.
        searches = self._narrowed(owed, context, quotable)
        usable = searches or self._narrowed(() if must_finish else self.tools, context, quotable)
        shapes = {name: shape for name, (shape, _) in usable.items()}
        return Offer(shapes, {name: root for name, (_, root) in usable.items()}, not searches, context, quotable)

    def shape_now(self, name: str, context: Context) -> JsonShape | None:
        """What a tool's arguments must be at this point; None if it cannot be used."""
        usable = self._narrowed([name], context, self.quotable(context))
        return usable[name][0] if usable else None

    def _narrowed(
        self, names: Collection[str], context: Context, quotable: Sequence[Passage]
    ) -> dict[str, tuple[JsonShape, Node]]:
        usable = {}
        for name, tool in self.tools.items():
            if name not in names or (limits := tool.narrow(context) if tool.narrow else {}) is None:
                continue
            try:
                shape = tool.shape.narrowed(limits)
            except DefinitionError as error:
                raise DefinitionError(f"Tool `{name}`, narrowed to {limits!r:.200}: {error}") from None
            if (root := shape.grammar(quotable).root) is not NEVER:
                usable[name] = shape, root
        return usable

    def first_calls(self, offer: Offer) -> list[ToolCall]:
        tools = () if offer.context.steps_of_task else (self.tools[name] for name in offer.shapes)
        asked = {tool.name: tool.first_call(offer.context) for tool in tools if tool.first_call}
        return [ToolCall(name, arguments) for name, arguments in asked.items() if arguments is not None]

    def without_spent_sources(self, offer: Offer) -> Offer:
        """The offer less every source, except for untried searches while nothing has been found."""
        is_wanting = not offer.may_answer or self.found_nothing(offer.context)
        tried = {step.tool for step in self.searches(offer.context) if not step.failed}
        wanted = set(self._queried) - tried if is_wanting else set()
        kept = {name: root for name, root in offer.grammars.items() if name in wanted or name not in self.sources}
        return replace(
            offer, grammars=kept, may_answer=offer.may_answer and not kept.keys() & self.untried(offer.context)
        )

    def open_searches(self, offer: Offer) -> list[str]:
        """The searches that may now be given any query."""
        example = json.dumps({"query": "Why?"})
        return [name for name in self._queried if name in offer.shapes and offer.shapes[name].outline.accepts(example)]

    def untried(self, context: Context) -> list[str]:
        return [name for name in self._queried if all(step.tool != name for step in context.steps_of_task)]

    def quotable(self, context: Context) -> list[Passage]:
        """What the run has read. A question is no evidence, so it counts only where there are no sources."""
        passages = passages_of(context.steps)
        return passages if self.sources else passages + [Passage("task", task) for task in context.tasks]

    def searches(self, context: Context) -> list[Step]:
        return [step for step in context.steps_of_task if step.tool in self.sources]

    def found_nothing(self, context: Context) -> bool:
        return bool(self.sources) and not any_relevant(passages_of(context.steps))

    def fresh(self, calls: Sequence[ToolCall], steps: Sequence[Step], reads: Callable[[str], bool]) -> list[ToolCall]:
        """The calls that do not go round: not those that gave their result or failed twice, or that echo a receipt.

        What was read before an action may have changed, so it may be read again.
        """
        since = max((n for n, step in enumerate(steps, 1) if not (step.failed or reads(step.tool))), default=0)
        receipts = [step.result for step in steps if step.files]
        fresh: list[ToolCall] = []
        for call in calls:
            settled = _settled([step for step in steps[since * reads(call.name) :] if step.call == call])
            settled |= any(value in receipts for value in call.arguments.values())
            if self.tools[call.name].repeatable or not (settled or call in fresh):
                fresh.append(call)
        return fresh


def _settled(tries: Sequence[Step]) -> bool:
    return len(tries) >= _TRIES_OF_A_FAILING_CALL or any(not step.failed for step in tries)
