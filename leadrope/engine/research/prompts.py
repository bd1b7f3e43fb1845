"""What a model is asked about a question itself, after a few examples and without any passage."""

import re
from collections.abc import Generator, Sequence

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.prompts.examples import after_examples
from leadrope.engine.writer import Writer
from leadrope.messages import Message
from leadrope.text import words
from leadrope.text.questions import only_asks
from leadrope.tool import Tool

_ONE, _NO, _YES = "One fact.", "No", "Yes: "
_SPLIT = (
    f'You plan searches. If a question asks for one fact, list or procedure, reply "{_ONE}" If it describes something '
    "that must be looked up first, or compares things, split it into simple questions, in which #1 stands for the "
    "answer to the first."
)
_SPLITS = [
    ("When was the Bergen tram opened?", _ONE),
    (
        "Who is the mother of the author of Silent Spring?",
        "1. Who is the author of Silent Spring?\n2. Who is the mother of #1?",
    ),
    ("who sang the theme song of the film goldfinger", _ONE),
    ("Which is heavier, the K2 pump or the K5?", "1. How heavy is the K2 pump?\n2. How heavy is the K5 pump?"),
    ("In the Acme router, how do I reset the password if I have lost it?", _ONE),
    (
        "What river runs through the capital of the country where Ola Brandt was born?",
        "1. In which country was Ola Brandt born?\n2. What is the capital of #1?\n3. What river runs through #2?",
    ),
    ("Who was the head of the Lisbon zoo in 1990?", _ONE),
    (
        "When did the firm that makes the Tern kayak move to Leeds?",
        "1. Which firm makes the Tern kayak?\n2. When did #1 move to Leeds?",
    ),
]
EARLIER_ANSWER = re.compile(r"#([1-3])(?!\d)")
_HOP = r"[^\n?？()]{5,140}[?？]"
_PLAN = grammars.from_regex(rf"{re.escape(_ONE)}|1\. {_HOP}\n2\. {_HOP}(\n3\. {_HOP}(\n4\. {_HOP})?)?")

_RESTATE = "Rewrite the last message so that it can be understood alone. If it already can, repeat it."
_RESTATED = [
    ("Who wrote Silent Spring?\nRachel Carson.\nLast message: Where was she born?", "Where was Rachel Carson born?"),
    (
        "When was the tram opened?\nIn 1897.\nLast message: Who keeps the key of the shed?",
        "Who keeps the key of the shed?",
    ),
    ("How heavy is the K2 pump?\n4 kg.\nLast message: And the K5?", "How heavy is the K5 pump?"),
    ("Where is the old mill?\nOn the Elbe.\nLast message: who built it", "who built the old mill"),
]
_IS_FOR_TOOL = 'A tool can do this: {}\nDoes the user ask for just that? Reply "No", or "Yes:" and the words.'
TELLS, RECALLS, ASKS = "Tells", "Personal", "Other"
_SORT = (
    f'You sort messages. Reply "{TELLS}" if the user only tells you something; "{RECALLS}" if they ask about their own '
    f'life, or about something that they may have told you before; and "{ASKS}" for any other question or request.'
)
_SORTED = [
    ("I have started learning the cello.", TELLS),
    ("Which floor is my office on?", RECALLS),
    ("What is the capital of Peru?", ASKS),
    ("fyi the spare key is now with Tom", TELLS),
    ("when is the plumber coming", RECALLS),
    ("What time is our club's meeting?", RECALLS),
    ("Write two lines for my aunt's birthday card.", ASKS),
    ("Remind me what I paid for the tent.", RECALLS),
    ("Thanks! And remember that I can't drive.", TELLS),
    ("I'm off to Oslo in May. What should I pack?", ASKS),
    ("Who has the spare key?", RECALLS),
    ("Born in Leeds, so I don't mind the rain.", TELLS),
    ("What was the name of the hotel that I booked?", RECALLS),
    ("How do I get wine out of a shirt?", ASKS),
]
_IS_REQUEST = (
    'You sort messages. Reply "Yes" if the user asks a question or asks you to do something. Reply "No" if they only '
    "tell you something."
)
_REQUESTS = [(message, _NO if kind == TELLS else "Yes") for message, kind in _SORTED if not only_asks(message)]
_LINE = grammars.from_regex(r"[^\n]{1,300}")
_EARLIER_MESSAGES, _EARLIER_CHARACTERS = 4, 300


def split(writer: Writer, question: str) -> Generator[Event, None, list[str]]:
    """The simple questions that lead to its answer, in which `#1` is the first one's; none if it is simple."""
    plan = yield from writer.judge(after_examples(writer, _SPLIT, _SPLITS, question), _PLAN)
    hops = re.findall(r"^\d\. (.+)", plan, re.MULTILINE)
    if EARLIER_ANSWER.search(plan):
        return hops
    # It will split anything. In a true comparison, each part has words of the question that no other has.
    shares = [set(words.keywords(question)).intersection(words.terms(hop)) for hop in hops]
    own = [hop for n, hop in enumerate(hops) if shares[n].difference(*shares[:n], *shares[n + 1 :])]
    return own if len(own) > 1 else []


def standing_alone(writer: Writer, earlier: Sequence[Message], task: str) -> Generator[Event, None, str]:
    """A follow-up, with what its "it" stands for. The model may add only words of the conversation."""
    said = [
        " ".join(one.content.split())[:_EARLIER_CHARACTERS] for one in earlier if one.role != "tool" and not one.calls
    ]
    request = "\n".join([*said[-_EARLIER_MESSAGES:], f"Last message: {task}"])
    restated = yield from writer.judge(after_examples(writer, _RESTATE, _RESTATED, request), _LINE)
    adds_only_known = words.names(restated) | words.numbers(restated) <= set(words.terms(request))
    keeps_subject = words.names(task) | words.numbers(task) <= set(words.terms(restated))
    return restated if restated and adds_only_known and keeps_subject else task


def kind_of_message(writer: Writer, task: str) -> Generator[Event, None, str]:
    kinds = [RECALLS, ASKS] if only_asks(task) else [TELLS, RECALLS, ASKS]
    kind = yield from writer.judge(after_examples(writer, _SORT, _SORTED, task), grammars.from_choices(kinds))
    if kind == RECALLS and task.endswith((".", "!", "。")):  # A remark about the user's life is often taken for one.
        odds = yield from writer.odds(after_examples(writer, _IS_REQUEST, _REQUESTS, task))
        return TELLS if odds is not None and odds < 0.5 else kind
    return kind


def argument_for(writer: Writer, tool: Tool, question: str) -> Generator[Event, None, str]:
    """The words of the question that the tool should be given, if the question is one for that tool."""
    if not (tool.speciality and (possible := tool.speciality.arguments(question))):
        return ""
    examples = [(asked, _YES + argument if argument else _NO) for asked, argument in tool.speciality.examples]
    messages = after_examples(writer, _IS_FOR_TOOL.format(tool.description), examples, question)
    if ((yield from writer.odds(messages)) or 0) < 0.5:
        return ""
    choices = [_YES + question[start:end] for start, end in words.phrases(question)]
    argument = (yield from writer.judge(messages, grammars.from_choices(choices))).removeprefix(_YES)
    return argument if argument in possible else ""
