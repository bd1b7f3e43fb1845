import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import leadrope
import leadrope.loading
from leadrope import ToolCall, cli, grammars
from leadrope.sources import database
from leadrope.testing import ScriptedModel

ROOT = Path(__file__).parents[2]
TOOLS = '''
from os.path import join
from pydantic import BaseModel

class Total(BaseModel):
    amount: int

def add(a: int, b: int) -> str:
    """Add."""
    print("adding")
    return f"{a + b}\\x1b[2J [red]"

def _helper(x): ...
'''


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS)
    monkeypatch.chdir(tmp_path)

    def run(*arguments, model=None):
        monkeypatch.setattr(sys, "argv", ["leadrope", *arguments])
        monkeypatch.setattr(leadrope, "load", lambda *_, **__: model or pytest.fail("loaded a model"))
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_ask_over_documents_with_a_real_model(small_path):
    arguments = ["When does the first ferry leave?", "--docs", str(ROOT / "examples" / "notes"), "--max-tokens", "80"]
    command = [
        sys.executable,
        "-m",
        "leadrope",
        "ask",
        *arguments,
        "--model",
        "smollm2-135m",
        "--max-steps",
        "3",
        "--json",
    ]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert list(report) == ["answer", "stop_reason", "confidence", "citations", "steps", "usage"]
    assert list(report["usage"]) == ["prompt_tokens", "cached_tokens", "output_tokens", "forward_passes", "seconds"]
    assert report["steps"][0]["tool"] == "search_documents" and "6:40" in report["steps"][0]["result"]
    assert report["steps"][-1] == {
        "tool": "write_message_to_user",
        "arguments": {"message": report["answer"]},
        "result": "",
    }


def test_only_the_answer_goes_to_stdout(command):
    model = ScriptedModel(ToolCall("add", {"a": 1, "b": 2}), "Three.")
    code, out, err = command("ask", "1+2?", "--tools", "mine.py", model=model)
    assert (code, out) == (0, "Three.\n")
    assert "→ add(a=1, b=2)" in err and "adding" in err and "[red]" in err and "\x1b[2J" not in err
    assert "join" not in model.prompts[0] and "_helper" not in model.prompts[0]


def test_citations_are_shown_and_saved_and_so_is_not_found(command):
    Path("notes").mkdir()
    Path("notes/ferry.md").write_text("The first ferry leaves at 6:40.")
    assert command("index", "notes")[1] == "Documents indexed: 1\n"
    question = ["ask", "When does the ferry leave?", "--docs", "notes"]
    code, out, _ = command(*question, "-o", "answer.md", model=ScriptedModel("At 6:40."))
    assert (code, out) == (0, "At 6:40. [1]\n\n[1] notes/ferry.md\n    The first ferry leaves at 6:40.\n")
    assert "At 6:40. [1]" in Path("answer.md").read_text()
    code, out, _ = command(*question, model=ScriptedModel("At 7:15.", formatter="smollm2"))
    assert code == 0 and out.startswith("Not found.") and "6:40" in out
    assert "Deleted" in command("clear")[2] and not any(file.stat().st_size for file in database.folder().iterdir())


def test_a_typed_answer_with_prompt_and_grammar_shown(command):
    _, out, err = command("ask", "Sum?", "--schema", "mine.py:Total", "--verbose", model=ScriptedModel('{"amount": 3}'))
    assert json.loads(out) == {"amount": 3}
    assert "<|im_start|>user\nSum?" in err and "root ::=" in err


@pytest.mark.parametrize(
    ("reference", "text"),
    [
        ("mine.py", '{"name": "add", "arguments": {"a": 1, "b": 2}}'),
        ("mine.py:Total", '{"amount": 3}'),
        ("schema.json", "[1, 1]"),
        ("tools.json", '{"name": "now", "arguments": {}}'),
    ],
)
def test_grammar_prints_gbnf(command, reference, text):
    Path("schema.json").write_text('{"type": "array", "uniqueItems": true}', encoding="utf-8-sig")
    Path("tools.json").write_text('[{"type": "function", "function": {"name": "now"}}]')
    code, out, _ = command("grammar", reference)
    assert code == 0 and grammars.from_gbnf(out).accepts(text)
    assert ("Checked after decoding: uniqueItems" in out) == (reference == "schema.json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "Hi", "--docs", "absent"], "no folder or file `absent`"),
        (["ask", "Hi", "--tools", "broken.py"], "failed at line 2: ZeroDivisionError"),
        (["ask", "Hi", "--schema", "mine.py:Absent"], "defines no `Absent`"),
        (["ask", "Hi", "-o", "broken.py"], "exists, and is left as it is"),
        (["ask", "Hi", "--searxng", "http://127.0.0.1:1"], "need `--web`"),
        (["ask", " "], "question is empty"),
        (["grammar", "broken.json"], "not valid JSON"),
        (["pull", "nothing"], "not a model's name"),
    ],
)
def test_mistakes_get_one_line_before_any_model_is_loaded(command, arguments, message):
    Path("broken.py").write_text("\n1 / 0")
    Path("broken.json").write_text("{")
    code, out, err = command(*arguments)
    assert (code, out, err.count("\n")) == (1, "", 1) and message in err


def test_models_pull_and_doctor(command, small_path):
    assert "yes" in next(line for line in command("models")[1].splitlines() if line.startswith("smollm2-135m"))
    assert small_path.samefile(command("pull", "smollm2-135m")[1].removesuffix("\n"))
    facts = dict(
        line.split(maxsplit=1) for line in command("doctor", model=leadrope.loading.load(small_path))[1].splitlines()
    )
    assert {"build", "devices", "threads", "cache"} <= facts.keys()
    assert re.search(r"reads [1-9][\d,]* tokens a second and writes [1-9]", facts["speed"])


def test_a_schema_as_an_editor_or_a_chat_leaves_it(command):
    Path("clean.json").write_text('{"type": "array", "items": {"type": "integer"}}')
    Path("loose.json").write_text('```json\n// Counts\n{"type": "array", "items": {"type": "integer",},}\n```')
    assert command("grammar", "loose.json") == command("grammar", "clean.json")


def test_eval_compares_models_and_shows_the_failures(command, tmp_path):
    (tmp_path / "cases.jsonl").write_text('{"question": "1 + 2?", "answers": [3]}\n{"question": "Unasked?"}')
    arguments = ["eval", "cases.jsonl", "--tools", "mine.py", "--limit", "1", "-m", "a", "-m", "b"]
    script = [ToolCall("add", {"a": 1, "b": 2}), "It is 3.", "It is 4."]
    code, out, _ = command(*arguments, model=ScriptedModel(*script))
    assert code == 0 and out.startswith("b, line 1: 1 + 2?\n  expected: 3\n  got:      It is 4.")
    assert [line.split()[:5] for line in out.splitlines()[-2:]] == [
        ["a", "questions", "1", "0", "0"],
        ["b", "questions", "0", "1", "0"],
    ]
    first, second = map(json.loads, command(*arguments, "--json", model=ScriptedModel(*script))[1].splitlines())
    assert first["total"]["right"] == 1 and first["total"]["output_tokens"] > 0
    assert second["failures"][0]["got"] == "It is 4."
