"""Families whose calls are not JSON. These templates write calls as their namesakes' do, and are otherwise minimal."""

import datetime
import json
from random import Random
from typing import Literal

import pytest

import drawing
from leadrope import Agent, Tool, ToolCall
from leadrope.formatters import FAMILIES, Markers
from leadrope.formatters.families import detect
from leadrope.grammars import Grammar
from leadrope.testing import ScriptedModel


def template(call, text, value, gap="''"):
    argument = f"{{% if v is string %}}{text}{{% else %}}{value}{{% endif %}}{{{{ {gap} if not loop.last }}}}"
    arguments = f"{{% for k, v in c.function.arguments.items() %}}{argument}{{% endfor %}}"
    written = call.replace("NAME", "{{ c.function.name }}").replace("ARGUMENTS", arguments)
    written = written.replace("KEY", "{{ k }}").replace("TEXT", "{{ v }}").replace("JSON", "{{ v | tojson }}")
    return (
        "{% for m in messages %}<|im_start|>{{ m.role }}~{{ m.content }}"
        f"{{% for c in m.tool_calls or () %}}{written}{{% endfor %}}<|im_end|>~{{% endfor %}}"
        "{% if add_generation_prompt %}<|im_start|>assistant~{% endif %}"
    ).replace("~", "{{ '\\n' }}")


FAMILY = {
    "qwen3-coder": detect(
        template(
            "<tool_call>~<function=NAME>~ARGUMENTS</function>~</tool_call>",
            "<parameter=KEY>~TEXT~</parameter>~",
            "<parameter=KEY>~JSON~</parameter>~",
        )
    ),
    "glm": detect(
        template(
            "<tool_call>NAMEARGUMENTS</tool_call>",
            "<arg_key>KEY</arg_key><arg_value>TEXT</arg_value>",
            "<arg_key>KEY</arg_key><arg_value>JSON</arg_value>",
        )
    ),
    "gemma-4": detect(
        template("<|tool_call>call:NAME{{ '{' }}ARGUMENTS}<tool_call|>", 'KEY:<|"|>TEXT<|"|>', "KEY:JSON", "','")
    ),
    "lfm2": FAMILIES["lfm2"],
}
SPECIAL = Markers({text: n for n, text in enumerate(["<tool_call>", "</arg_value>", '<|"|>', "<|tool_call>"])})


def book(
    note: str,
    day: datetime.date,
    deck: Literal["upper", "lower"] = "upper",
    seats: int | None = None,
    names: list[str] = (),
    paid: bool = False,
):
    """Book a crossing."""
    return f"{note!r} {day:%A} {seats} {paid}"


TOOL = Tool(book)
CALL = ToolCall("book", {"note": '12 "<b>"\nok', "day": "2024-02-29", "seats": 2, "names": ["Ann"], "paid": True})


def grammar_of(syntax, markers, prose=False):
    arguments = syntax.arguments.grammar(TOOL.shape.outline.root, TOOL.parameters, markers)
    return Grammar(syntax.grammar({"book": arguments}, markers, prose=prose, message=False))


def test_each_is_read_from_its_template():
    assert [family.calls.write([ToolCall("f", {"a": "x", "n": 1})]) for family in FAMILY.values()] == [
        "<tool_call>\n<function=f>\n<parameter=a>\nx\n</parameter>\n<parameter=n>\n1\n</parameter>\n</function>\n</tool_call>",
        "<tool_call>f<arg_key>a</arg_key><arg_value>x</arg_value><arg_key>n</arg_key><arg_value>1</arg_value></tool_call>",
        '<|tool_call>call:f{a:<|"|>x<|"|>,n:1}<tool_call|>',
        '<|tool_call_start|>[f(a="x", n=1)]<|tool_call_end|>',
    ]


@pytest.mark.parametrize("name", FAMILY)
def test_the_loop_runs_their_calls(name):
    digits = ToolCall("book", {"note": "12", "day": "2024-03-01"})
    model = ScriptedModel([CALL, digits], "Booked.", "7", formatter=FAMILY[name])
    run = Agent(model, [book]).run("Book it", output=int)
    assert [step.call for step in run.steps[:2]] == [CALL, digits] and run.answer == 7
    assert run.steps[1].result == "'12' Friday None False"


@pytest.mark.parametrize("name", FAMILY)
def test_both_matchers_hold_them_to_the_schema(judge, name):
    syntax = FAMILY[name].calls
    grammar, good = grammar_of(syntax, judge.vocabulary.markers, prose=True), syntax.write([CALL, CALL])
    changes = ({"day": "soon"}, {"seats": "many"}, {"deck": "middle"}, {"extra": 1})
    bad = [syntax.write([ToolCall("book", {"note": "", "day": "2024-02-29"} | change)]) for change in changes]
    for text in (good, *bad, syntax.write([ToolCall("book", {"note": "a"})])):
        assert (
            grammar.accepts(text) == judge.llguidance(grammar, text) == judge.llama_cpp(grammar, text) == (text == good)
        )


@pytest.mark.parametrize("markers", [SPECIAL, Markers({})], ids=["special tokens", "plain text"])
@pytest.mark.parametrize("name", FAMILY)
def test_what_the_grammar_allows_is_parsed_into_valid_calls(name, markers):
    syntax, random, schemas = FAMILY[name].calls, Random(0), {"book": TOOL.parameters}
    grammar = grammar_of(syntax, markers)
    for _ in range(30):
        reply = syntax.parse(text := drawing.text_of(grammar, random, 150), schemas)
        assert reply.calls and not reply.unfinished
        assert all(TOOL.shape.parse(json.dumps(call.arguments), []) for call in reply.calls)
        cut = syntax.parse(text[: random.randrange(len(text))], schemas)
        assert cut.calls == reply.calls[: len(cut.calls)]
