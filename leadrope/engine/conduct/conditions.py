"""The model states a request's condition as a test, and code evaluates it."""

import json
import operator
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

from leadrope import grammars
from leadrope.engine.conduct.questions import ask
from leadrope.engine.conduct.records import Record
from leadrope.engine.conduct.values import is_sourced, is_spelt_in
from leadrope.engine.events import Event
from leadrope.engine.writer import Writer
from leadrope.formatters.tool_free import show_call
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import Node, Terminal, lexeme, seq
from leadrope.grammars.quotes import spans
from leadrope.messages import ToolCall
from leadrope.text import words

_MAX_FACTS, _SHOWN_CHARACTERS, _MAX_REQUEST = 30, 60, 1500
_NOTHING, _SOMETHING_ELSE = "nothing", "something else"
_ORDERS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge}
_CONSTANTS = {"True": True, "False": False, "None": None, "true": True, "false": False, "null": None}
_NAME = r"[A-Za-z_\u00c0-\ud7ff][\w\u00c0-\ud7ff]{0,50}"
_LITERAL = r'-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,6})?|"[^"\\\x00-\x1f]{1,40}"'
# One comparison only: given an `and`, a small model goes on to invent more.
_REST = re.compile(
    rf"\nTest: ({_NAME}) (<|>|<=|>=|==|!=) ({_NAME}|{_LITERAL})"
    r"\nIf so: ([^\n]{1,70})\nIf not: ([^\n]{1,70})"
)
_IS_NOTHING = re.compile(r"(?:do )?(?:nothing|not?|don't|leave)\b", re.IGNORECASE)

_TEST = (
    "Find the condition in a request, and write it as a test. The test may name something that is not known yet.",
    (
        "Known: name='basil', bed, soil_moisture\nRequest: Give the basil 3 litres, unless its soil is over 40%.",
        "Condition: its soil is over 40%\nTest: soil_moisture > 40\nIf so: nothing\nIf not: give it 3 litres",
    ),
    (
        "Known: kind='crate', floor, height_cm\nRequest: Get rid of anything on floor 7 over half a metre tall.",
        "Condition: over half a metre tall\nTest: height_cm > 50\nIf so: get rid of it\nIf not: nothing",
    ),
    (
        "Known: sender='Ola', shelf\nRequest: Return those parcels that weigh 200 grams or more.",
        "Condition: weigh 200 grams or more\nTest: weight >= 200\nIf so: return it\nIf not: nothing",
    ),
    (
        "Known: read_sensor_inside\nRequest: Open the vents if it is above 28 inside, or else close the blinds.",
        "Condition: it is above 28 inside\nTest: read_sensor_inside > 28\nIf so: open the vents\n"
        "If not: close the blinds",
    ),
    (
        "Known: litres_needed\nRequest: Refill the pond, as long as the tank holds what that takes.",
        "Condition: the tank holds what that takes\nTest: tank_level >= litres_needed\nIf so: refill the pond\n"
        "If not: nothing",
    ),
    (
        "Known: size, owner='Lee Park', state='done'\nRequest: Kim wants all of her open notes deleted.",
        'Condition: open\nTest: state == "open"\nIf so: delete it\nIf not: nothing',
    ),
    (
        "Known: sender='Ola', stage='signed'\nRequest: Withdraw Ola's offer, unless it has been signed.",
        'Condition: it has been signed\nTest: stage == "signed"\nIf so: nothing\nIf not: withdraw it',
    ),
    (
        "Known: pages_printed, page_limit\nRequest: Replace the drums that are worn out.",
        "Condition: are worn out\nTest: pages_printed > page_limit\nIf so: replace it\nIf not: nothing",
    ),
    (
        "Known: uptime, open_jobs\nRequest: It's late. Shut it down unless any jobs are waiting; if so, list them.",
        "Condition: any jobs are waiting\nTest: open_jobs > 0\nIf so: list them\nIf not: shut it down",
    ),
)
_BRANCH = (
    "Say which of the things a call does.",
    ("- open the vents\n- close the blinds\n\nCall: set_blinds(open=false)", "close the blinds"),
    ('- get rid of it\n\nCall: remove_item(item_id="K-8")', "get rid of it"),
    ("- give it 3 litres\n\nCall: sprinkler(on=false)", _SOMETHING_ELSE),
    ("- list them\n- shut it down\n\nCall: power_off(machine=4)", "shut it down"),
    ("- give it 5 litres\n- only 2\n\nCall: water_bed(bed=5, litres=2)", "only 2"),
)


@dataclass(frozen=True)
class Condition:
    words: str
    """The user's own."""
    left: str
    comparison: str
    right: str
    branches: dict[bool, str]
    """What is to be done if it holds, and if it does not. Empty for nothing."""

    def __str__(self) -> str:
        return f"{self.left} {self.comparison} {self.right}"

    def lacking(self, facts: Record) -> list[str]:
        """The names in it that have not been read."""
        names = (side for side in (self.left, self.right) if re.fullmatch(_NAME, side))
        return [name for name in names if name not in facts and name not in _CONSTANTS]

    def holds(self, facts: Record) -> bool | None:
        """None if the two sides cannot be compared."""
        if self.lacking(facts):
            return None
        known: Record = _CONSTANTS | facts
        left, right = (known[side] if side in known else json.loads(side) for side in (self.left, self.right))
        is_comparable = isinstance(left, str) == isinstance(right, str)
        if self.comparison in _ORDERS:
            return _ORDERS[self.comparison](left, right) if is_comparable and None not in (left, right) else None
        return _is_same(left, right) == (self.comparison == "==") if is_comparable or None in (left, right) else None


def condition_of(
    writer: Writer, request: str, facts: Record, sought: Sequence[Any]
) -> Generator[Event, None, Condition | None]:
    """`sought` are the values by which the facts were looked up."""
    request = " ".join(request.split())[-_MAX_REQUEST:]
    known = ", ".join(_shown(name, value) for name, value in list(facts.items())[:_MAX_FACTS])
    question = f"Known: {known or _NOTHING}\nRequest: {request}"
    reply = yield from ask(writer, _TEST, question, _grammar(lexeme("quote", spans([request])), _NAME))
    if not (found := _REST.search(reply)):
        return None
    quote = reply[: found.start()].removeprefix("Condition: ")
    # Words that spell out a field's value, such as "has shipped", are about that field, unless they only say whose.
    named = [name for name, value in facts.items() if isinstance(value, str) and is_spelt_in(quote, value)]
    named = [name for name in named if not any(_is_same(facts[name], value) for value in sought)]
    if named and found[1] not in named:
        reply = yield from ask(writer, _TEST, question, _grammar(Terminal(quote), "|".join(named)))
        found = _REST.search(reply) or found
    left, right = _meant(found[1], facts), _meant(found[3], facts)
    # Where there is no condition the model makes one up, which often shows: the user's own words are not in it.
    if left == right or (right.startswith('"') and not is_sourced(json.loads(right), request)):
        return None
    so, otherwise = ("" if _IS_NOTHING.match(text) else text.strip() for text in found.groups()[3:])
    return Condition(quote, left, found[2], right, {True: so, False: otherwise})


def is_in_branch(writer: Writer, call: ToolCall, condition: Condition, case: bool) -> Generator[Event, None, bool]:
    """Whether the call is what the user wants in that case, rather than in the other or in any."""
    own, other = condition.branches[case], condition.branches[not case]
    if not own:
        return False
    signs = words.terms(" ".join(map(str, call.arguments.values()))), words.terms(call.name.replace("_", " "))
    for sign in map(set, signs):
        if lead := len(sign & {*words.keywords(own)}) - len(sign & {*words.keywords(other)}):
            return lead > 0
    # A small model favours the first, which here keeps a doubtful action from running.
    things = list(dict.fromkeys(filter(None, [own, other])))
    question = "".join(f"- {thing}\n" for thing in things) + f"\nCall: {show_call(call)}"
    return (yield from ask(writer, _BRANCH, question, grammars.from_choices([*things, _SOMETHING_ELSE]))) == own


def _grammar(quote: Node, names: str) -> Grammar:
    return Grammar(seq("Condition: ", quote, grammars.from_regex(_REST.pattern.replace(_NAME, names, 1)).root))


def _meant(name: str, facts: Record) -> str:
    """A model writes `lamp_on` for the lamp's `on`."""
    ending = [known for known in facts if name.endswith(f"_{known}")]
    return max(ending, key=len) if ending and name not in facts else name


def _shown(name: str, value: Any) -> str:
    """A model that sees a number writes a test that the number passes."""
    return name if type(value) in (int, float) else f"{name}={value!r:.{_SHOWN_CHARACTERS}}"


def _is_same(left: Any, right: Any) -> bool:
    """A user says "Kim" for "Kim Park"."""
    if not (isinstance(left, str) and isinstance(right, str)):
        return bool(left == right)
    shorter, longer = sorted((set(words.terms(left)), set(words.terms(right))), key=len)
    return left == right or (bool(shorter) and shorter <= longer)
