"""A second answer, in the sources' own sentences, for when the first said more than they support."""

from collections.abc import Generator, Sequence

from leadrope.engine.events import Event
from leadrope.engine.run import Claim
from leadrope.engine.state import RunState
from leadrope.engine.verdict import Accepted
from leadrope.errors import BudgetError, OutputError
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import choice, optional, seq
from leadrope.messages import Passage, any_relevant, passages_of
from leadrope.shapes import Quote
from leadrope.shapes.shape import TextShape

_REQUEST = "Request: {}\nReply only with the sentences above that answer this, copied exactly."
# Between two sentences of one paragraph or list, there is no more than this.
_MAX_GAP = 3


def answer_by_quoting(state: RunState, *, at_length: bool) -> Generator[Event, None, Accepted | None]:
    """One sentence; or `at_length`, whole runs of neighbouring sentences, so that no step can be left out of one."""
    passages = passages_of(state.toolbox.searches(state.context) or state.context.steps)
    read = list({(passage.source, passage.start): passage for passage in passages}.values())
    runs = _runs(read) if at_length else [[passage] for passage in read]
    runs = [run for run in runs if not run[-1].text.endswith((":", "："))] or runs  # That only leads in.
    offered = {" ".join(" ".join(one.text for one in run).split()): run for run in runs if any_relevant(run)}
    texts = list(offered)
    later = [optional(f"\n\n{text}") for text in texts] if at_length else []
    grammar = Grammar(choice(*(seq(text, *later[n + 1 :]) for n, text in enumerate(texts))))
    told = yield from state.transcript.fitted(request=_REQUEST.format)
    try:
        completion = yield from state.writer.write_checked(told, TextShape(grammar, "", str.strip), (), None)
    except (OutputError, BudgetError):
        return None
    written = completion.text.split("\n\n")[: -1 if completion.cut_short else None]  # That one was not its choice.
    chosen = {text: offered[text] for text in written if text in offered}
    if not chosen:
        return None
    claims = tuple(Claim(text, tuple(map(Quote.of, run))) for text, run in chosen.items())
    relevance = min(max(passage.relevance for passage in run) for run in chosen.values())
    text = "\n\n".join(chosen)
    return Accepted(text, text, completion.confidence and completion.confidence * relevance, claims)


def _runs(passages: Sequence[Passage]) -> list[list[Passage]]:
    runs: list[list[Passage]] = []
    for passage in passages:
        last = runs[-1][-1] if runs else None
        if last and last.source == passage.source and 0 <= passage.start - last.start - len(last.text) <= _MAX_GAP:
            runs[-1].append(passage)
        else:
            runs.append([passage])
    return runs
