"""With a memory, not every message is a question for the sources: some tell, and some ask what any model knows."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from leadrope.engine.calls.runner import Runner
from leadrope.engine.events import Called, Event, Returned
from leadrope.engine.research import prompts
from leadrope.engine.research.steps import MAX_QUERY, odds_of_enough
from leadrope.engine.state import RunState
from leadrope.messages import Passage, Step, ToolCall, any_relevant, passages_of
from leadrope.text import words
from leadrope.text.questions import only_asks

CLOSE = 0.8  # A memory always gives its nearest. From this relevance on, a statement is about the same thing.
_LEAST_RECALL = 0.3  # The odds that what is remembered answers a message, from which it is put to memory alone.


def with_needed_sources(state: RunState, runner: Runner) -> Generator[Event, None, RunState]:
    """The state to begin with, in which only those sources are left that the answer must rest on."""
    toolbox, task = state.toolbox, state.context.task
    if not (toolbox.memories and state.policy.is_supervised):
        return state
    kind = yield from prompts.kind_of_message(state.writer, task[-MAX_QUERY:])
    # A question that is taken for a remark would be answered with no look at the documents.
    if kind == prompts.TELLS and (state.policy.judges or toolbox.sources == toolbox.memories):
        return replace(state, toolbox=toolbox.without(toolbox.sources))
    if kind == prompts.RECALLS and toolbox.memories == toolbox.tools.keys() and only_asks(task):
        return _for_recall(state)

    return (yield from _after_a_look(state, runner, is_personal=kind == prompts.RECALLS))


def _after_a_look(state: RunState, runner: Runner, *, is_personal: bool) -> Generator[Event, None, RunState]:
    """What is remembered may be the answer, one source among others, background to the task, or of no use."""
    toolbox, task = state.toolbox, state.context.task
    has_other_sources, has_functions = toolbox.sources != toolbox.memories, toolbox.sources != toolbox.tools.keys()
    calls = [ToolCall(name, {"query": task[:MAX_QUERY]}) for name in sorted(toolbox.memories)]
    steps = list(runner.run(calls, state.offer()))
    may_recall = not has_functions and (is_personal or (only_asks(task) and not has_other_sources))
    if may_recall and (yield from _answer_it(steps, state)):
        return _for_recall(state)
    found = passages_of(steps)
    close = found if is_personal else _bearing_on(task, found, for_functions=has_functions and not has_other_sources)
    if close and has_other_sources:
        return state
    if close:
        yield Called(tuple(calls))
        yield from map(Returned, steps)
        state.transcript.bear_in_mind([passage.text for passage in close], steps)
    return replace(state, toolbox=toolbox.without(toolbox.memories))


def _bearing_on(task: str, found: Sequence[Passage], *, for_functions: bool) -> list[Passage]:
    """A model makes up an argument that it was not told, so for functions one word in common is enough."""
    named = set(words.keywords(task)) if for_functions else set()
    return [one for one in found if one.relevance >= CLOSE or named.intersection(words.terms(one.text))]


def _for_recall(state: RunState) -> RunState:
    """Unlike documents, a person's remarks are not full of near misses, so an answer is given at even odds."""
    policy = replace(state.policy, least_support=state.policy.least_support and 0.5)
    toolbox = state.toolbox.without(state.toolbox.sources - state.toolbox.memories)
    recalling = replace(state, policy=policy, toolbox=toolbox)
    recalling.inquiry.hops = []  # Splitting such a question only asks it again.
    return recalling


def _answer_it(steps: Sequence[Step], state: RunState) -> Generator[Event, None, bool]:
    """A model sorts a question better once it sees what is remembered."""
    if not any_relevant(passages_of(steps)):
        return False
    trial = replace(state, transcript=state.transcript.branch())
    trial.transcript.add("", steps, (), ())
    return ((yield from odds_of_enough(trial)) or 0) >= _LEAST_RECALL
