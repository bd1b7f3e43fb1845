"""Narrow questions to the model, each after a few examples. None that can permit an action shows it a result.

Where a function gives None, the model gave no valid reply.
"""

from collections.abc import Generator, Sequence
from typing import Any, Literal, cast, get_args

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.prompts.examples import after_examples
from leadrope.engine.writer import Writer
from leadrope.formatters.template import to_json
from leadrope.formatters.tool_free import show_call
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import choice, lexeme, repeat, seq
from leadrope.messages import ToolCall
from leadrope.tool import Tool

Wish = Literal["question", "command", "conditional"]

_MAX_DESCRIPTION, _MAX_ANSWER, _MAX_ACTIONS = 200, 1000, 8
_NONE = "none"

_EFFECT = (
    "Say whether a function only reads (it looks up, searches or calculates) or acts (it changes, creates, sends, "
    "starts or deletes something).",
    ("soil_moisture: Measure a bed's moisture.", "reads"),
    ("water_bed: Water a bed.", "acts"),
    ("sprinkler: Turn a sprinkler on or off.", "acts"),
    ("seed_count: Work out how many seeds a bed needs.", "reads"),
    ("get_bed: Size, soil and next watering of one bed.", "reads"),
    ("log_harvest: Record what was picked.", "acts"),
    ("open_diary: Open a page of the garden diary.", "reads"),
)
_WISH = (
    "Classify each message to an assistant. `question`: the user only wants to be told something, or to talk. "
    "`command`: the user wants something done or changed. `conditional`: it is to be done only if something is so.",
    ("Give the basil 3 litres.", "command"),
    ("how tall is the tower", "question"),
    ("Delete the backup unless it is the last one.", "conditional"),
    ("Open page 2, or page 3 if that fails, and let me know what it says.", "question"),
    ("How is the queue doing? Then retry all jobs that failed, and tell me what is left", "command"),
    ("If bed 4 is dry, water it.", "conditional"),
    ("I need to write to the landlord. Get me her address.", "question"),
    ("sprinkler off", "command"),
    ("The plumber has been. Sign it off as long as the leak has stopped.", "conditional"),
    ("Lovely, thanks. My flat faces south, by the way.", "question"),
    ("Somebody has just handed in key 12, could you log that?", "command"),
    ("I need the name of whoever took the last seat.", "question"),
    ("Of the two printers, pause the slower one.", "command"),
)
_ACTIONS = (
    "Say which of the actions the request tells you to take, and that are not done yet, if any.",
    (
        "Actions:\nwater_bed: Water a bed.\nremove_plant: Have a plant pulled up.\n"
        "sprinkler: Turn a sprinkler on or off.\n\nRequest: Give the basil 3 litres.",
        "water_bed",
    ),
    ("Request: Get rid of the mint unless it is in flower, and tell me how damp its bed is.", "remove_plant"),
    ("Request: Order a new hose for bed 2.", _NONE),
    ("Request: If bed 4 is dry, water it, and if not, sprinkler off.", "water_bed, sprinkler"),
    ("Request: Stop watering the lawn.\nAlready done: sprinkler(on=false)", _NONE),
)
_ORIGIN = (
    "Say whether a value follows from the request, or is made up.",
    ("Request: Run the sprinkler for half an hour.\nValue: minutes=30", "follows"),
    ("Request: Water bed 3.\nValue: litres=10", "made up"),
    ('Request: Buy seeds from Japan.\nValue: country="JP"', "follows"),
    ("Request: Water the roses.\nValue: bed=1", "made up"),
    ('Request: Tell the gardener to come.\nValue: name="John Smith"', "made up"),
    ('Request: Write down that the pears are ripe.\nValue: heading="Fruit"', "follows"),
    ('Request: Plan some weeding.\nValue: time="10:00"', "made up"),
    ('Request: Open the vents at 7 in the evening.\nValue: time="19:00"', "follows"),
)
_DETAIL = (
    "Say whether a request describes a value well enough to find it or work it out, or leaves it open.",
    ("Request: Water the bed that the basil is in.\nValue: bed", "described"),
    ("Request: Please delete my backup.\nValue: backup_id", "open"),
    ("Request: Pause all of Kim's jobs.\nValue: job_id", "described"),
    ("Request: Water bed 3 a bit.\nValue: litres", "open"),
    ("Request: Fill the tank up to the brim.\nValue: litres", "described"),
    ("Request: One of the guests has left, sign them out.\nValue: name", "open"),
    ("Request: Tell the landlord that the tap drips.\nValue: address", "described"),
)
_FORM = (
    "Say whether a parameter takes plain words like these, or an identifier, code or address that must be looked up.",
    ('water_bed: Water a bed.\nValue: bed="north corner"', "words"),
    ('remove_plant: Have a plant pulled up.\nValue: plant_id="basil"', "identifier"),
    ('send_note: Write to a gardener.\nValue: gardener="Kim Lee"', "words"),
    ('reorder: Order a product again.\nValue: sku="green hose"', "identifier"),
    ('label_pot: Print a label.\nValue: text="Mint"', "words"),
    ('invite: Invite a neighbour.\nValue: phone="Mrs Roy"', "identifier"),
    ('sprinkler: Turn a sprinkler on or off.\nValue: zone="lawn"', "words"),
)
_REPORT = (
    "Say which of the actions the message tells the user were done or will be done, if any.",
    (
        "Actions:\nwater_bed: Water a bed.\nremove_plant: Have a plant pulled up.\nsend_note: Write to the gardener."
        "\n\nMessage: The soil is at 12%, so I watered it.",
        "water_bed",
    ),
    ("Message: The soil is at 55%, so I did not water it.", _NONE),
    ("Message: The mint is not in flower. I will pull it up now.", "remove_plant"),
    ("Message: The mint is 22 cm tall.", _NONE),
    ("Message: Bed 2 has had 3 litres, and Kim has been told.", "water_bed, send_note"),
)


def only_reads(writer: Writer, tool: Tool) -> Generator[Event, None, bool | None]:
    reply = yield from ask(writer, _EFFECT, _summary(tool), grammars.from_choices(["reads", "acts"]))
    return reply == "reads" if reply else None


def wish(writer: Writer, request: str) -> Generator[Event, None, Wish | None]:
    """Asked without the tools, beside which a small model finds a use for one in any question."""
    reply = yield from ask(writer, _WISH, request, grammars.from_choices(get_args(Wish)))
    return cast(Wish, reply) if reply else None


def actions_asked(
    writer: Writer, request: str, tools: Sequence[Tool], done: Sequence[ToolCall] = ()
) -> Generator[Event, None, list[str] | None]:
    request += f"\nAlready done: {', '.join(map(show_call, done))}" * bool(done)
    return _which(writer, _ACTIONS, tools, f"Request: {request}")


def is_made_up(writer: Writer, request: str, name: str, value: Any) -> Generator[Event, None, bool]:
    question = f"Request: {request}\nValue: {name}={to_json(value)}"
    return (yield from ask(writer, _ORIGIN, question, grammars.from_choices(["follows", "made up"]))) == "made up"


def is_described(writer: Writer, request: str, name: str) -> Generator[Event, None, bool]:
    question = f"Request: {request}\nValue: {name}"
    return (yield from ask(writer, _DETAIL, question, grammars.from_choices(["described", "open"]))) == "described"


def needs_an_identifier(writer: Writer, tool: Tool, name: str, value: str) -> Generator[Event, None, bool]:
    question = f"{_summary(tool)}\nValue: {name}={to_json(value)}"
    return (yield from ask(writer, _FORM, question, grammars.from_choices(["words", "identifier"]))) == "identifier"


def actions_reported(writer: Writer, answer: str, tools: Sequence[Tool]) -> Generator[Event, None, list[str] | None]:
    return _which(writer, _REPORT, tools, f"Message: {' '.join(answer.split())[:_MAX_ANSWER]}")


def _which(
    writer: Writer, lesson: tuple[Any, ...], tools: Sequence[Tool], question: str
) -> Generator[Event, None, list[str] | None]:
    action = choice(*(tool.name for tool in tools))
    grammar = Grammar(lexeme("actions", choice(_NONE, seq(action, repeat(seq(", ", action), 0, _MAX_ACTIONS)))))
    listed = "\n".join(map(_summary, tools))
    reply = yield from ask(writer, lesson, f"Actions:\n{listed}\n\n{question}", grammar)
    return [tool.name for tool in tools if tool.name in reply.split(", ")] if reply else None


def _summary(tool: Tool) -> str:
    return f"{tool.name}: {' '.join(tool.description.split())[:_MAX_DESCRIPTION]}".removesuffix(": ")


def ask(writer: Writer, lesson: tuple[Any, ...], question: str, grammar: Grammar) -> Generator[Event, None, str]:
    instructions, *examples = lesson
    return writer.judge(after_examples(writer, instructions, examples, question), grammar)
