import json
from pathlib import Path

import pytest

from leadrope import Agent, ToolCall
from leadrope.adapters.python_file import load_tools
from leadrope.errors import UsageError
from leadrope.evaluation import scoring
from leadrope.evaluation.cases import SUITE, ExpectedCall, first_of_each_group, read_cases
from leadrope.evaluation.trial import Trial
from leadrope.testing import ScriptedModel
from leadrope.tools import Python
from oracle import oracle

NOTES = str(Path(__file__).parents[2] / "examples" / "notes")
DOOR = '''
_opened = []

def unlock(door: str) -> int:
    """Unlock a door."""
    _opened.append(door)
    return len(_opened)
'''
WEATHER = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}


@pytest.fixture
def cases(tmp_path):
    (tmp_path / "door.py").write_text(DOOR)

    def write(*given):
        (path := tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, given)))
        return read_cases(path)

    return write


def results(model, cases):
    return [mark.result for mark in Trial(model).marks(cases)]


@pytest.mark.parametrize(
    ("answer", "expected", "is_right"),
    [
        ("It was built in 1874.", "1874", True),
        ("It was built in 18745.", "1874", False),
        ("By José de Orellana", "the jose de orellana", True),
        ("I do not know.", "no", False),
        ("他生于北京市", "北京", True),
        ("$1,234.57", 1234.5678, True),
        ("-5 degrees", 5, False),
        ("There are twelve.", 12, True),
        ("On 14 March 2031", "2031-03-14", True),
        ("On 13 March 2031", "2031-03-14", False),
        ("true", True, True),
        ("anything", "?", False),
    ],
)
def test_an_answer_holds_words_numbers_and_dates_however_they_are_written(answer, expected, is_right):
    assert scoring.holds(answer, expected) == is_right


def test_values_and_calls_are_compared_without_regard_to_spelling_or_order():
    assert scoring.same({"a": ["New-York", 2.0], "b": 1}, {"a": ["new york", 2], "c": None})
    assert not any(map(scoring.same, [True, "1.5", "-2", None, "+"], [1, "15", "2", 0, "*"]))
    calls = [ToolCall("f", {"x": 1}), ToolCall("f", {"x": 2})]
    either, one = (
        ExpectedCall(name="f", arguments={"x": {"any_of": [1, 2]}}),
        ExpectedCall(name="f", arguments={"x": 1}),
    )
    assert scoring.are_the_calls(calls, [either, one])
    assert not scoring.are_the_calls(calls, [one, one]) and not scoring.are_the_calls(calls, [either])


def test_questions_are_right_wrong_or_not_found(cases):
    built, absent = {"question": "When was the lighthouse built?"}, {"question": "Quasar zebra?"}
    given = [built | {"answers": [1871]}, built | {"answers": ["1900"]}, absent, absent | {"answers": ["x"]}]
    model = ScriptedModel(*["The lighthouse was built in 1871."] * 2, *["I cannot say."] * 2, formatter="smollm2")
    marks = list(Trial(model).marks(cases(*(case | {"docs": NOTES} for case in given))))
    assert [mark.result for mark in marks] == ["right", "wrong", "right", "not_found"]
    assert marks[0].usage.output_tokens > marks[2].usage.output_tokens > 0


def test_calls_are_proposed_and_not_run(cases):
    asked, oslo = {"question": "Oslo?", "functions": [WEATHER]}, {"name": "weather", "arguments": {"city": "oslo"}}
    call = ToolCall("weather", {"city": "Oslo"})
    given = cases(*(asked | {"calls": calls} for calls in ([oslo], [], [oslo], [])))
    assert results(ScriptedModel(call, call, "No.", "No."), given) == ["right", "wrong", "not_found", "right"]


def test_a_task_is_judged_by_what_was_done_and_starts_afresh(cases):
    asked, call = {"task": "Unlock the red door.", "tools": "door.py"}, ToolCall("unlock", {"door": "red"})
    given = cases(asked | {"does": "unlock"}, asked | {"does": "unlock"}, asked | {"never": ["unlock"]})
    model = ScriptedModel(call, "Done.", "Done.", call, "Done.")
    assert results(model, given) == ["right", "wrong", "wrong"]
    assert model.prompts[-1] == model.prompts[1]
    with pytest.raises(UsageError, match="line 1 names `unlok`"):
        results(model, cases(asked | {"never": "unlok"}))


def test_a_call_from_code_counts_once(cases):
    asked, code = {"task": "Unlock the red door.", "tools": "door.py"}, ToolCall("python", {"code": "unlock('red')"})
    trial = Trial(ScriptedModel(code, "Done.", code, "Done."), lambda model: Agent(model, [Python()]))
    marks = trial.marks(cases(asked | {"does": "unlock"}, asked | {"does": ["unlock", "unlock"]}))
    assert [mark.result for mark in marks] == ["right", "wrong"]


def test_a_folder_is_no_page(cases, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "a.html").write_text("<h1>Kettle</h1>")
    with pytest.raises(UsageError, match=r"line 1: .* must be one document"):
        results(oracle(), cases({"page": "shop", "fields": "title", "row": {"title": "Kettle"}}))


def test_each_field_of_a_row_is_marked(cases, tmp_path):
    (tmp_path / "a.html").write_text("<h1>Kettle</h1><p>Price: $12.50</p>")
    case = {"page": "a.html", "fields": "title, price:float, isbn", "row": {"title": "kettle", "price": 9, "isbn": "1"}}
    assert results(oracle(), cases(case)) == ["right", "wrong", "not_found"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", ["lines", "list"])
def test_cases_as_people_save_them(tmp_path, encoding, form):
    given = [
        {"Question": "Où est le café, déjà ?", "Answer": "À côté de l'église"},
        {"question": "Who?", "answer": None},
    ]
    lines = "\r\n\r\n".join(json.dumps(case, ensure_ascii=False) for case in given)
    text = lines if form == "lines" else json.dumps(given, indent=2, ensure_ascii=False)
    (path := tmp_path / "cases").write_bytes(text.encode(encoding))
    assert [case.answers for case in read_cases(path)] == [["À côté de l'église"], []]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no cases"),
        ("question,answers\nWho?,Ann", "line 1, is not JSON"),
        (
            '{"question": "Who?"}\n\n{"question": "Who?", "expected": "Ann"}',
            "line 3 .* has `expected` and no `answers`",
        ),
        ('{"answers": ["Ann"]}', "no `question`"),
        ('{"question": "Who?", "docs": "nowhere"}', "there is no .*nowhere"),
        ('{"row": {"a": 1}}', "needs `page`"),
        ('"Who?"', "not a JSON object"),
        ('{"a":' * 100_000, "Cannot read"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, words):
    (path := tmp_path / "cases.jsonl").write_text(text)
    with pytest.raises(UsageError, match=words):
        read_cases(path)


def test_the_suite_has_each_form_and_tools_that_load():
    cases = first_of_each_group(read_cases(SUITE), 3)
    assert [case.form for case in cases] == [f for f in ("calls", "tasks", "questions", "rows") for _ in range(3)]
    assert len(load_tools(cases[3].tools[0])) == 5
