"""With a memory, not every message is a question for the sources: some tell, and some ask what any model knows."""

from collections.abc import Generator
from dataclasses import replace

from leadrope.engine.calls.runner import Runner
from leadrope.engine.events import Called, Event, Returned
from leadrope.engine.research import prompts
from leadrope.engine.research.steps import MAX_QUERY
from leadrope.engine.state import RunState
from leadrope.messages import ToolCall, any_relevant, passages_of


def with_needed_sources(state: RunState, runner: Runner) -> Generator[Event, None, RunState]:
    """The state to begin with, in which only those sources are left that the answer must rest on."""
    toolbox, task = state.toolbox, state.context.task
    if not (toolbox.memories and state.policy.is_supervised):
        return state
    kind = yield from prompts.kind_of_message(state.writer, task[-MAX_QUERY:])
    if kind == prompts.TELLS:
        return replace(state, toolbox=toolbox.without(toolbox.sources))
    if toolbox.sources != toolbox.memories or (kind == prompts.RECALLS and toolbox.memories == toolbox.tools.keys()):
        return state

    calls = [ToolCall(name, {"query": task[:MAX_QUERY]}) for name in sorted(toolbox.memories)]
    steps = list(runner.run(calls, state.offer()))
    if any_relevant(passages_of(steps)):
        yield Called(tuple(calls))
        yield from map(Returned, steps)
        state.transcript.add("", steps, (), ())
    return replace(state, toolbox=toolbox.without(toolbox.memories))
