import json

import pytest

from leadrope import grammars
from leadrope.errors import DefinitionError


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def string(**keywords):
    return {"type": "string", **keywords}


TREE = {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#"}}}, "required": ["kids"]}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (string(pattern=r"^\w{2}-\d{4}$"), ["AB-1234"], ["AB-12x4", "AB-12345"]),
        (string(pattern="@"), ["a@b", "@", 'x\n"@'], ["ab"]),
        (string(pattern="^a|b$"), ["ax", "xb"], ["xa", "bx"]),
        (string(pattern=r"^(?=.*\d)(?!admin).{3,}$"), ["ab1"], ["abc", "admin1", "a1"]),
        (string(pattern="(?i)^straße$"), ["STRAßE"], ["strasse"]),
        (string(pattern=r"^\p{Lu}\p{Ll}+$"), ["Émile"], ["émile"]),
        (string(pattern="^a+b+$", minLength=3, maxLength=4), ["aab", "abbb"], ["ab", "aabbb"]),
        (string(minLength=1002, maxLength=2500), ["x" * 1002, "x" * 2500], ["x" * 1001, "x" * 2501]),
        (string(format="date"), ["2024-02-29", "2000-02-29"], ["2023-02-29", "1900-02-29", "2024-04-31", "0000-01-01"]),
        (string(format="date-time"), ["2024-01-01T23:59:59.5+01:00"], ["2024-01-01T24:00:00Z", "2024-01-01T10:00:00"]),
        (string(format="uuid"), ["123e4567-e89b-12d3-a456-426614174000"], ["123e4567"]),
        (string(format="email"), ["a.b+c@example.org"], ["a@b", "a..b@example.org"]),
        (string(format="uri"), ["https://example.org/a?b=c#d", "urn:isbn:1"], ["example.org", "http://a b"]),
        (string(format="ipv6"), ["::1", "fe80::1:2", "1:2:3:4:5:6:7:8"], ["1:2", "1::2::3"]),
        ({"type": "integer", "minimum": 1, "maximum": 5}, [1, 5], [0, 6, 1.5, 10]),
        ({"type": "integer", "multipleOf": 25}, [0, -25, 1075], [5, 1070]),
        ({"type": "number", "multipleOf": 0.01, "minimum": 0}, [19.99, 3], [0.001, -1]),
        ({"type": "number", "exclusiveMinimum": 0}, [1e-09, 6.02e23, 0.5], [0, 0.0, -1e-09]),
        ({"type": "integer", "minimum": 0, "exclusiveMinimum": True}, [1], [0]),
        ({"type": "array", "items": [{"type": "null"}], "additionalItems": False}, [[None]], [[None, None], [1]]),
        (TREE, [{"kids": [{"kids": []}]}], [{"kids": [{}]}]),
        ({"properties": {"a": string()}}, [{"x": 1, "a": "", "y": [2]}, 3], [{"a": 1}, {"x": 1, "a": 1}]),
        ({"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, [{"a": 1}, {"b": 1}], [{"a": 1, "b": 1}, {}]),
        ({"allOf": [{"type": "integer", "minimum": 2}, {"maximum": 3}]}, [2, 3], [1, 4]),
        ({"type": "string", "not": {"enum": ["no"]}}, ["n", "not"], ["no"]),
    ],
)
def test_schemas_are_enforced_by_the_grammar_alone(judge, schema, good, bad):
    grammar = grammars.from_schema(schema)
    assert not grammar.unenforced
    for verdict in (
        lambda text: grammar.accepts(text),
        *(lambda t, j=j: j(grammar, t) for j in (judge.llguidance, judge.llama_cpp)),
    ):
        assert [verdict(dumps(value)) for value in good + bad] == [True] * len(good) + [False] * len(bad)


def test_what_a_grammar_cannot_say_is_listed_with_its_place():
    schema = {"properties": {"tags": {"type": "array", "uniqueItems": True}, "twin": string(pattern=r"^(.)\1$")}}
    assert grammars.from_schema(schema).unenforced == (
        "uniqueItems at #/properties/tags",
        "pattern at #/properties/twin",
    )


def test_gbnf_is_readable():
    schema = {"type": "object", "properties": {"unit": {"enum": ["c", "f"]}}, "required": ["unit"]}
    assert grammars.from_schema(schema | {"additionalProperties": False}).gbnf.splitlines() == [
        "root ::= json",
        r'json ::= "{\"unit\": " unit "}"',
        r'unit ::= "\"c\"" | "\"f\""',
    ]


def nested(depth):
    return {"items": nested(depth - 1)} if depth else {}


def chain(length):
    links = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": links | {f"d{length}": {}}}


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"properties": {"code": string(pattern="^(ab$")}}, r"#/properties/code.*never closed"),
        ({"properties": {"a": {"type": "text"}}}, r"#/properties/a.*`type` must be"),
        ({"properties": {"a": {"$ref": "https://example.org/a.json"}}}, "never fetched"),
        ({"$dynamicRef": "#a"}, "not supported"),
        ({"type": "integer", "minimum": 3, "maximum": 2}, "No value can satisfy"),
        ({"$ref": "#"}, "defined as itself"),
        ({"type": "object", "properties": {"me": {"$ref": "#"}}, "required": ["me"]}, "no finite value"),
        (nested(100), "nested over 64"),
        (chain(2000), "over 64"),
        ({"enum": list(range(200_000))}, "over 100,000 values"),
        (string(minLength=10**9), "shortest valid value"),
        (string(pattern="(" * 100 + ")" * 100), "nested over 32"),
        ({"allOf": [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]}, "multiply"),
        ({"const": {1, 2}}, "not JSON"),
    ],
)
def test_schemas_that_cannot_be_honoured_are_refused(schema, message):
    with pytest.raises(DefinitionError, match=message):
        grammars.from_schema(schema)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("root ::= missing", "`missing` is not defined"),
        ('item ::= "a"', "`root` is not defined"),
        ('root ::= root "a" | "b"', "begins with itself"),
        ('root ::= ("a"?)*', "can be empty"),
        ('root ::= "a"\nb ::= "c', "line 2"),
        ('root ::= "a"{0,2001}', "2,000"),
    ],
)
def test_mistakes_in_handwritten_gbnf_are_named(source, message):
    with pytest.raises(DefinitionError, match=message):
        grammars.from_gbnf(source)


def test_handwritten_gbnf_is_not_read_greedily(judge):
    grammar = grammars.from_gbnf('# A comment\nroot ::= a x\na ::= [a-z]+\nx ::= "b" |\n  "(" x ")"\n')
    assert grammar.accepts("aab") and judge.llama_cpp(grammar, "aab")
    assert not grammar.accepts("aa(")


def test_a_cut_off_text_gets_its_shortest_ending():
    assert next(grammars.from_schema(TREE).closings('{"kids": [{"kids": [')) == ('{"kids": [{"kids": [', "]}]}")
