"""Why a call was not run, or an answer not taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Objection:
    reason: str
    """As the result of the call."""
    thought: str
    """As the start of the model's next step, where that is in our form. A small model heeds its own words best."""
    lookups: Sequence[str] = ()
    """If the thought names a value that is lacking: the tools that might give it."""
    then: Literal["anything", "sum", "answer"] = "anything"
    """Otherwise, what must follow the thought."""
    barred: str = ""
    """A tool that the next step may not call."""
    is_loss: bool = True
    """Whether something that the user wants stays undone, if the model stops here."""


def unasked(tool: str, *, may_insist: bool) -> Objection:
    thought = f"The user did not ask for {tool}, so I have not called it."
    return Objection(f"the user did not ask for {tool}.", thought, barred="" if may_insist else tool, is_loss=False)


def beside_the_point(tool: str, name: str) -> Objection:
    return Objection(f"that {name} is made up.", f"I do not need {tool}.", barred=tool, is_loss=False)


def made_up(tool: str, name: str, lookups: Sequence[str]) -> Objection:
    return Objection(f"that {name} is made up. Look it up, or ask the user.", f"{tool} needs {name}", lookups)


def misnamed(tool: str, name: str, lookups: Sequence[str]) -> Objection:
    return Objection(f"{name} takes an identifier, not a name. Look it up.", f"{tool} needs {name}", lookups)


def mixed_up(tool: str, name: str, lookups: Sequence[str]) -> Objection:
    return Objection(f"that is no {name}, but another thing's. Look it up.", f"{tool} needs {name}", lookups)


def uncomputed(name: str, value: object) -> Objection:
    """Without its own figure before it, the model writes another sum, and often a wrong one."""
    return Objection(f"that {name} is made up. Compute it.", f"I make {name} {value}, and check that.", then="sum")


def left_open(tool: str, name: str) -> Objection:
    thought = f"{tool} needs {name}, which only the user knows."
    return Objection(f"that {name} is made up. Ask the user for it.", thought, then="answer")


def unchecked(tool: str, what: str, lookups: Sequence[str]) -> Objection:
    return Objection(f"it depends on {what}. Look that up first.", f"Before {tool}, I must check {what}", lookups)


def unmet(finding: str) -> Objection:
    return Objection(finding, finding, is_loss=False)


def second_try(thought: str, lookups: Sequence[str] = ()) -> Objection:
    return Objection("", thought, lookups)
