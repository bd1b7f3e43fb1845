"""What a model is asked about a question itself, after a few examples and without any passage."""

import re
from collections.abc import Generator, Sequence

from leadrope import grammars
from leadrope.engine.events import Event
from leadrope.engine.writer import NO_TASK, Writer
from leadrope.grammars import Grammar
from leadrope.messages import Message
from leadrope.text import words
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
_LINE = grammars.from_regex(r"[^\n]{1,300}")
_EARLIER_MESSAGES, _EARLIER_CHARACTERS, _ARGUMENT_WORDS = 4, 300, 8


def split(writer: Writer, question: str) -> Generator[Event, None, list[str]]:
    """The simple questions that lead to its answer, in which `#1` is the first one's; none if it is simple."""
    plan = yield from _ask(writer, _SPLIT, _SPLITS, question, _PLAN)
    return re.findall(r"^\d\. (.+)", plan, re.MULTILINE)


def standing_alone(writer: Writer, earlier: Sequence[Message], task: str) -> Generator[Event, None, str]:
    """A follow-up, with what its "it" stands for. The model may add only words of the conversation."""
    said = [
        " ".join(one.content.split())[:_EARLIER_CHARACTERS] for one in earlier if one.role != "tool" and not one.calls
    ]
    request = "\n".join([*said[-_EARLIER_MESSAGES:], f"Last message: {task}"])
    restated = yield from _ask(writer, _RESTATE, _RESTATED, request, _LINE)
    adds_only_known = words.names(restated) | words.numbers(restated) <= set(words.terms(request))
    keeps_subject = words.names(task) | words.numbers(task) <= set(words.terms(restated))
    return restated if restated and adds_only_known and keeps_subject else task


def argument_for(writer: Writer, tool: Tool, question: str) -> Generator[Event, None, str]:
    """The words of the question that the tool should be given, if the question is one for that tool."""
    cuts = words.spans(question)
    spans = (question[first[0] : last[1]] for n, first in enumerate(cuts) for last in cuts[n : n + _ARGUMENT_WORDS])
    choices = grammars.from_choices([_NO, *dict.fromkeys(_YES + span for span in spans)])
    examples = [(asked, _YES + argument if argument else _NO) for asked, argument in tool.examples]
    instructions = (
        f'A tool can do this: {tool.description}\nDoes the user ask for just that? Reply "No", or "Yes:" and the words.'
    )
    reply = yield from _ask(writer, instructions, examples, question, choices)
    return reply.removeprefix(_YES) if reply.startswith(_YES) else ""


def _ask(
    writer: Writer, instructions: str, examples: Sequence[tuple[str, str]], request: str, grammar: Grammar
) -> Generator[Event, None, str]:
    turns = (one for asked, reply in examples for one in (Message("user", asked), Message("assistant", reply)))
    opening = [Message("system", instructions), *turns]
    writer.keep_as_told([*opening, Message("user", NO_TASK)])
    return (yield from writer.judge([*opening, Message("user", request)], grammar))
