import dataclasses
import datetime
import decimal
import enum
import functools
import json
import re
import typing
import uuid
from random import Random
from typing import Annotated, Literal

import pytest
from pydantic import AwareDatetime, BaseModel, EmailStr, Field, HttpUrl, RootModel

import drawing
import leadrope.tools
from leadrope import Agent, Context, Passage, Quote, Tool, ToolCall
from leadrope.errors import DefinitionError
from leadrope.shapes import shape_of
from leadrope.testing import ScriptedModel


def accepts(tool, **arguments):
    return tool.shape.outline.accepts(json.dumps(arguments, ensure_ascii=False))


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Node(BaseModel):
    title: str
    children: list["Node"] = []


@dataclasses.dataclass
class Point:
    x: int
    y: float = 0.0


class Movie(typing.TypedDict):
    title: str
    year: typing.NotRequired[int]


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: int


class Settings(BaseModel):
    at: tuple[int, int]
    limit: float = float("inf")
    cart: dict[str, list[int]] = {"items": []}
    pet: RootModel[Dog] | None = None


TYPES = [
    (Settings, {"at": [1, 2]}, Settings(at=(1, 2))),
    (Node, {"title": "a", "children": [{"title": "b"}]}, Node(title="a", children=[Node(title="b")])),
    (Point, {"x": 1}, Point(1)),
    (list[Movie], [{"title": "M", "year": 1931}], [{"title": "M", "year": 1931}]),
    (Colour, "red", Colour.RED),
    (Literal[1, "a", None], None, None),
    (int | list[str] | None, ["a"], ["a"]),
    (Annotated[Cat | Dog, Field(discriminator="kind")], {"kind": "cat"}, Cat(kind="cat")),
    (tuple[int, bool], [1, True], (1, True)),
    (tuple[int, ...], [1, 2], (1, 2)),
    (dict[int, Colour], {"7": "blue"}, {7: Colour.BLUE}),
    (dict[Colour, float], {"red": 0.5}, {Colour.RED: 0.5}),
    (Annotated[float, Field(gt=0, lt=1)], 0.25, 0.25),
    (Annotated[decimal.Decimal, Field(ge=0, max_digits=5, decimal_places=2)], 19.99, decimal.Decimal("19.99")),
    (Annotated[list[int], Field(min_length=1, max_length=2)], [4], [4]),
    (Annotated[str, Field(pattern=r"^[a-z]+\d$", max_length=5)], "ab1", "ab1"),
    (datetime.date, "1815-12-10", datetime.date(1815, 12, 10)),
    (datetime.time, "09:30:00", datetime.time(9, 30)),
    (datetime.datetime, "2020-01-02T03:04:05", datetime.datetime(2020, 1, 2, 3, 4, 5)),
    (AwareDatetime, "2020-01-02T00:00:00Z", datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC)),
    (datetime.timedelta, "PT90M", datetime.timedelta(minutes=90)),
    (uuid.UUID, str(uuid.UUID(int=5)), uuid.UUID(int=5)),
]
# Their validators know more than a grammar can.
CHECKED_TYPES = [
    (set[int], [1, 2], {1, 2}),
    (HttpUrl, "https://example.org/a", HttpUrl("https://example.org/a")),
    (EmailStr, "ada@example.org", "ada@example.org"),
    (Annotated[str, Field(pattern=r"^\w+$")], "José", "José"),
    (re.compile(r"\w+ [a-z]", re.IGNORECASE), None, "Zoë B"),
]


@pytest.mark.parametrize(("annotation", "data", "expected"), TYPES + CHECKED_TYPES)
def test_types_become_real_objects(annotation, data, expected):
    shape = shape_of(annotation)
    text = expected if isinstance(annotation, re.Pattern) else json.dumps(data, ensure_ascii=False)
    assert shape.grammar([]).accepts(text)
    assert shape.parse(text, []) == expected


@pytest.mark.parametrize("annotation", [annotation for annotation, _, _ in TYPES])
def test_pydantic_accepts_whatever_the_grammar_does(annotation):
    shape, random = shape_of(annotation), Random(0)
    values = [shape.parse(drawing.text_of(shape.grammar([]), random), []) for _ in range(25)]
    assert len(set(map(repr, values))) > 1


def test_a_decimal_keeps_every_digit():
    assert shape_of(decimal.Decimal).parse("12345678901234567.89", []) == decimal.Decimal("12345678901234567.89")


def test_a_signature_is_enforced():
    def forecast(
        unit: Literal["c", "f"], days: Annotated[int, Field(ge=1, le=5)], day: datetime.date, terse: bool = False
    ): ...

    tool, good = Tool(forecast), {"unit": "c", "days": 5, "day": "2024-02-29"}
    assert accepts(tool, **good) and accepts(tool, **good, terse=True)
    for change in ({"unit": "k"}, {"days": 6}, {"day": "2023-02-29"}, {"other": 1}):
        assert not accepts(tool, **good | change)


def test_fields_come_in_declared_order():
    def judge(why: str, answer: bool): ...

    assert accepts(Tool(judge), why="x", answer=True)
    assert not accepts(Tool(judge), answer=True, why="x")


@pytest.mark.parametrize(
    "docstring",
    [
        "Get a report.\n\nArgs:\n    period: q1 is winter, q2 is spring.",
        "Get a report.\n\n:param period: q1 is winter, q2 is spring.",
        "Get a report.\n\nParameters\n----------\nperiod : str\n    q1 is winter, q2 is spring.",
        "Get a report.\n\nArgs:\n    period: The quarter.\n\nAs for it, q1 is winter, q2 is spring.",
        "Get a report. For period, q1 is winter, q2 is spring.",
    ],
)
def test_the_docstring_reaches_the_prompt(docstring):
    def report(period: Literal["q1", "q2"]): ...

    report.__doc__ = docstring
    model = ScriptedModel("Hello.")
    Agent(model, [report]).run("Hi")
    assert "Get a report." in model.prompts[0] and "q1 is winter, q2 is spring." in model.prompts[0]


def test_schemas_as_people_write_them():
    properties = {
        "tags": {"type": "array", "items": {"type": "string"}},
        "name": {"type": "str", "required": True},
        "extra": {"type": "dict"},
        "ratio": {"type": "float", "nullable": True},
        "type": {"type": "any"},
    }
    function = {"name": "math.do.it", "parameters": {"type": "dict", "properties": properties}}
    tool = Tool.from_schema({"type": "function", "function": function}, lambda **arguments: sorted(arguments))
    arguments = {"tags": ["a"], "name": "n", "extra": {"k": [1]}, "ratio": None, "type": 3}
    run = Agent(ScriptedModel(ToolCall("math.do.it", arguments), "Done."), [tool]).run("Go")
    assert run.steps[0].value == sorted(arguments)
    assert not accepts(tool, tags=["a"])
    assert properties["name"]["type"] == "str"


def test_a_tool_without_parameters_takes_only_an_empty_object():
    def now(): ...

    for tool in (Tool(now), Tool.from_schema({"name": "now"})):
        assert accepts(tool) and not accepts(tool, zone="UTC")


def test_any_callable_is_a_tool():
    class Counter:
        """Count up."""

        def __call__(self, by: int, /, schema: str = "s", *, _private: int = Field(7), context: Context):
            return [by, schema, _private, context.task]

    def fetch(key: str, path: str):
        return key + path

    tools = [Counter(), functools.partial(fetch, key="secret"), Tool(lambda: 1, name="one")]
    calls = [ToolCall("Counter", {"by": 2}), ToolCall("fetch", {"path": "/a"}), ToolCall("one", {})]
    model = ScriptedModel(calls, "Done.")
    assert [step.value for step in Agent(model, tools).run("Go").steps[:3]] == [[2, "s", 7, "Go"], "secret/a", 1]
    assert "Count up." in model.prompts[0]
    assert "secret" not in model.prompts[0] and "context" not in model.prompts[0]


def untyped(when): ...
def unknown(thing: "Missing"): ...  # noqa: F821
def opaque(random: Random): ...
def lookup(code: Annotated[str, Field(pattern="^(ab$")]): ...


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (untyped, "Tool `untyped`: parameter `when` has no type. Add one, such as `when: str`."),
        (unknown, "Tool `unknown`: parameter `thing`.*Missing"),
        (opaque, "Tool `opaque`: parameter `random`.*cannot be written as JSON"),
        (lookup, "Tool `lookup`: parameter `code`"),
        ({"name": "f", "parameters": {"properties": {"code": {"pattern": "^(ab$"}}}}, "Tool `f`.*code.*never closed"),
        ({"name": "f", "parameters": {"city": {"type": "string"}}}, "must be an object's schema"),
        ("search", "is not a tool"),
        ({"parameters": {}}, "with a `name`"),
        (lambda: 1, "Give it one"),
        (leadrope.tools.Web, "Pass an instance"),
    ],
)
def test_a_bad_tool_is_named_at_definition(thing, message):
    with pytest.raises(DefinitionError, match=message):
        Agent(ScriptedModel(), [thing])


def test_two_tools_cannot_share_a_name():
    with pytest.raises(DefinitionError, match="`f` is taken"):
        Agent(ScriptedModel(), [{"name": "f"}, {"name": "f"}])


class Claim(BaseModel):
    evidence: list[Quote] = Field(min_length=1)


@pytest.mark.parametrize(
    "text", ["Le café de Zoë 😀 est « fermé ».\nDemain aussi.", "東京は日本の首都です。大阪は違います。"]
)
def test_quotes_are_verbatim_with_offsets(noise, text):
    for seed in range(10):
        claim = noise.complete(
            "Quote.", output=Claim, sources={"a.txt": text}, temperature=1, seed=seed, max_tokens=40
        ).value
        assert all(quote.source == "a.txt" and text[quote.start : quote.end] == quote for quote in claim.evidence)


def test_quotes_work_over_thousands_of_words(judge):
    random = Random(0)
    words = [f"w{random.randrange(3000)}" for _ in range(8000)]
    grammar = shape_of(Quote).grammar([Passage("long", " ".join(words))])
    assert judge.llguidance(grammar, json.dumps(" ".join(words[7000:7020])))
    assert not judge.llguidance(grammar, json.dumps(" ".join(words[7000:7020:2])))


def test_a_quote_is_placed_at_a_whole_word_and_is_still_a_string():
    quote = Quote.locate("art", [Passage("p", "a party of art", start=100)])
    assert (quote.start, quote.end, quote.find("r")) == (111, 114, 1)
    assert Claim(evidence=[quote]).model_copy(deep=True).evidence[0].start == 111
