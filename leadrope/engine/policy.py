"""How much help a model gets. This is the one place that says how capable a model is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Doubt:
    """The probabilities under which a model's hesitation counts against what it wrote."""

    call: float
    """A call whose first token is less likely than this is "no tool"."""
    guessed_call: float
    """So is one under this, if an argument is a guess."""
    word: float
    """An argument that the model was not given is a guess if one of its first words is under this."""
    argument: float
    """An optional argument under this is left out, if it is empty or in words that the model was not given."""
    next_call: float
    """Over this, a further call that the model did not write is asked for."""


@dataclass(frozen=True)
class Policy:
    """The defaults suit a capable model, and an unknown one gets them."""

    reads_transcript: bool = True
    """Whether it can go on from its own calls and their results. If not, it searches once, answers from a prompt
    that has only the results and the question, and is not asked to answer after a failure, which it would hide."""
    is_stepwise: bool = False
    """Whether it calls plain functions in our form, after worked examples and a thought, rather than in its own."""
    is_supervised: bool = True
    """Whether its calls are checked against the task before they run, and the task against them at the end."""
    judges: bool = True
    """Whether its word counts for a statement that words do not prove, for whether a page states a value, and for
    what a request asks."""
    is_guided: bool = False
    """Whether, if all its tools are sources, it is led from search to search and only answers what it is asked."""
    least_enough: float = 0.1
    """Under these odds that what it has read gives the answer, it is not asked for one. Where it judges its answers,
    that is the better test, and this applies only to the hops on the way."""
    plainly_relevant: float = 0.9965
    """From this relevance of a passage on, it is not asked whether it has read enough."""
    least_support: float | None = 0.5
    """The odds that it must give for an answer being supported, since most models lean to a yes. None: not asked."""
    needs_coaching: bool = False
    """Whether it writes a program only in a fence, after examples and when told to, with a fresh prompt for each
    repair. The program's output is then its answer."""
    needs_iso_dates: bool = False
    """Whether the dates in a task are spelt out for it as its tools take them."""
    short_answer_tokens: int | None = None
    """Past this, its answer to a narrow question over sources has begun to repeat itself, and it is asked again."""
    reading_tokens: int = 1200
    """About how much a search gives it to read."""
    page_bytes: int = 2600
    """How much of a page it reads for a record."""
    doubt: Doubt | None = None
    """Set if it makes too many calls or too few, so that its hesitation is worth heeding."""


_BY_FAMILY = {
    "granite-3": Policy(is_stepwise=True, is_guided=True, least_support=0.97, reading_tokens=600),
    # Chosen on the BFCL cases and questions of docs/benchmarks.md's "Data".
    "smollm2": Policy(
        reads_transcript=False,
        judges=False,
        is_guided=True,
        least_enough=0.14,
        least_support=None,  # Its verdicts on its own answers follow the wording, and not the facts.
        needs_coaching=True,
        needs_iso_dates=True,
        short_answer_tokens=160,
        reading_tokens=320,
        doubt=Doubt(call=0.5, guessed_call=0.96, word=0.7, argument=0.8, next_call=0.1),
    ),
}


def policy_for(family: str) -> Policy:
    return _BY_FAMILY.get(family, Policy())
