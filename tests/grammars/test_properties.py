"""Seeded property tests of the compilers, against jsonschema, `re`, and the two real matchers."""

import json
import re
from contextlib import suppress
from random import Random

import pytest
from jsonschema import Draft202012Validator

import drawing
from leadrope import LeadropeError, grammars
from leadrope.backends.llama.matchers import GuidanceMatcher
from leadrope.errors import DefinitionError, OutputError
from leadrope.grammars.quotes import spans
from leadrope.grammars.schema.document import SchemaDocument
from leadrope.shapes import shape_of
from schema_suite import outcomes


def compiled(seeds, **options):
    for seed in seeds:
        random = Random(seed)
        schema = drawing.schema(random, **options)
        try:
            yield random, schema, grammars.from_schema(schema)
        except DefinitionError as error:
            assert "No value can satisfy" in str(error)
            assert not any(is_valid(schema, drawing.value(random)) for _ in range(20)), schema


def is_valid(schema, value):
    return SchemaDocument(schema).problem(value) is None


def test_texts_of_a_grammar_are_valid():
    checked = 0
    for random, schema, grammar in compiled(range(500)):
        # Where ECMA-262's patterns and Python's differ, ours follow the former; patterns have their own test.
        independent = "pattern" not in json.dumps(schema).replace("patternProperties", "")
        for _ in range(0 if grammar.unenforced else 8):
            value = json.loads(text := drawing.text_of(grammar, random))
            assert is_valid(schema, value), (schema, text)
            if independent and "multipleOf" not in json.dumps(schema) and "patternP" not in json.dumps(schema):
                assert Draft202012Validator(schema).is_valid(value), (schema, text)
            checked += 1
    assert checked > 2000


def test_valid_values_are_accepted():
    valid = 0
    for random, schema, grammar in compiled(range(500), logic=False):
        document = SchemaDocument(schema)
        for value in (drawing.value(random) for _ in range(60)):
            if document.problem(value) is None:
                assert grammar.accepts(json.dumps(value, ensure_ascii=False)), (schema, value)
                valid += 1
    assert valid > 2000


def test_logic_loses_no_scalar():
    for random, schema, grammar in compiled(range(1000, 1400)):
        document = SchemaDocument(schema)
        for value in (drawing.value(random, 0) for _ in range(40)):
            if document.problem(value) is None:
                assert grammar.accepts(json.dumps(value, ensure_ascii=False)), (schema, value)


def test_both_matchers_agree_with_the_tree(judge):
    verdicts = set()
    for random, schema, grammar in compiled(range(2000, 2150)):
        for _ in range(3):
            whole = drawing.text_of(grammar, random, 30)
            for text in (whole, drawing.near(whole, random)):
                if judge.can_spell(text):
                    verdicts.add(verdict := grammar.accepts(text))
                    assert judge.llguidance(grammar, text) == verdict, (schema, text)
                    assert judge.llama_cpp(grammar, text) == verdict, (schema, text)
    assert verdicts == {True, False}


def test_patterns_match_what_re_matches(judge):
    for seed in range(300):
        random = Random(seed)
        source, searched = drawing.pattern(random), drawing.anchored_pattern(random)
        whole, within = grammars.from_regex(source), grammars.from_schema({"type": "string", "pattern": searched})
        for text in (drawing.word(random) for _ in range(20)):
            assert whole.accepts(text) == bool(re.fullmatch(source, text, re.ASCII)), (source, text)
            found = re.search(searched.replace("$", r"\Z"), text, re.ASCII)
            assert within.accepts(json.dumps(text, ensure_ascii=False)) == bool(found), (searched, text)
        assert judge.llama_cpp(whole, text) == judge.llguidance(whole, text) == whole.accepts(text), (source, text)


def test_number_ranges_are_exact():
    random = Random(0)

    def number():
        return round(random.uniform(-1, 1) * 10 ** random.randint(0, 4), random.randint(0, 3)) + 0.0

    for _ in range(200):
        low, high = sorted((number(), number()))
        grammar = grammars.from_schema({"type": "number", "minimum": low, "exclusiveMaximum": high + 0.5})
        for value in (low, high + 0.5, round(low - 0.001, 3) + 0.0, *(number() for _ in range(20))):
            assert grammar.accepts(repr(value)) == (low <= value < high + 0.5), (low, high, value)


def test_every_cut_can_be_closed():
    for random, schema, grammar in compiled(range(3000, 3100)):
        for kept, ending in grammar.closings(drawing.text_of(grammar, random, 25)):
            assert grammar.accepts(kept + ending), (schema, kept, ending)


def test_printed_gbnf_reads_back_as_the_same_language():
    for random, schema, grammar in compiled(range(4000, 4100)):
        again = grammars.from_gbnf(grammar.gbnf)
        whole = drawing.text_of(grammar, random, 30)
        for text in (whole, drawing.near(whole, random)):
            assert again.accepts(text) == grammar.accepts(text), (schema, text)


def test_matchers_agree_on_quotes(judge):
    source = 'He said: "naïve\\n café"\n\n東京は大きい 😀 and  so on, and so forth.'
    document = SchemaDocument({"type": "string", "format": "quote"})
    grammar = grammars.compile_schema(document, name="quote", closed=True, quotes=spans([source, "another text"]))
    random, accepted = Random(0), 0
    for _ in range(300):
        start = random.randrange(len(source))
        text = json.dumps(source[start : start + random.randint(0, 12)], ensure_ascii=False)
        accepted += (verdict := grammar.accepts(text))
        assert judge.llguidance(grammar, text) == judge.llama_cpp(grammar, text) == verdict, text
    assert 20 < accepted < 280


def test_damaged_input_is_refused_or_compiled_but_never_crashes():
    compiled_count = 0
    for seed in range(1500):
        random = Random(seed)
        text, source = json.dumps(drawing.schema(random)), drawing.pattern(random)
        junk = "".join(random.choices('()[]{}|*+?^$\\.-,:=!<>ab1dP"', k=random.randint(1, 8)))
        keyword = random.choice(re.findall(r'"(\w+)": ', text))
        damaged = json.loads(
            text.replace(f'"{keyword}": ', f'"{keyword}": {json.dumps(drawing.value(random))}, "x": ', 1)
        )
        for build, given in (
            (grammars.from_schema, damaged),
            (grammars.from_regex, source + junk),
            (grammars.from_gbnf, f"root ::= {junk}"),
        ):
            with suppress(DefinitionError):
                grammar = build(given)
                assert grammar.accepts(grammar.shortest()) and grammar.gbnf, given
                compiled_count += 1
    assert compiled_count > 500


def test_no_invalid_value_of_the_official_suite_gets_through(data):
    results = [outcome for file in (data / "json-schema-suite").glob("*.json") for outcome in outcomes(file)]
    assert "wrong" not in results
    assert results.count("by the grammar") > 0.8 * len(results)


@pytest.mark.parametrize("batch", range(4))
def test_random_weights_schemas_and_budgets_give_no_invalid_output(noise, batch):
    """A thousand generations in all."""
    written = cut = 0
    for random, schema, grammar in compiled(range(10_000 * (batch + 1), 10_000 * (batch + 2))):
        budget = noise.backend.count((grammar.shortest(),), continuation=True) + random.randint(0, 25)
        try:
            result = noise.complete("Go.", output=schema, max_tokens=budget, temperature=1, seed=written)
        except LeadropeError as error:  # A value may fail only on what the grammar could not say.
            assert grammar.unenforced or not isinstance(error, OutputError), (schema, error)
            continue
        assert is_valid(schema, json.loads(result.text)), (schema, result.text)
        assert noise.backend.count((result.text,), continuation=True) <= budget or not result.cut_short
        written, cut = written + 1, cut + result.cut_short
        if written == 250:
            break
    assert written == 250 and 0 < cut < written


def test_forced_tokens_never_rule_out_the_way_a_text_is_usually_tokenised(judge):
    unit = {"type": "object", "properties": {"unit": {"enum": ["kelvin", "celsius"]}}, "required": ["unit"]}
    grammar = shape_of(
        {"type": "array", "items": {"type": "object", "properties": {"a": unit}, "required": ["a"]}}
    ).outline
    for units in (["kelvin"], ["celsius", "kelvin"]):
        rest = judge.vocabulary.encode_text(json.dumps([{"a": {"unit": unit}} for unit in units]))
        matcher, choices = GuidanceMatcher(judge.vocabulary, grammar), 0
        while rest:
            forced = matcher.forced()
            assert rest[: len(forced)] == forced
            if rest := rest[len(forced) :]:
                assert matcher.mask()[rest[0]]
                matcher.accept(rest.pop(0))
                choices += 1
        assert choices <= 7 * len(units)
