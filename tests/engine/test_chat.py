import io
import shutil
import sys
from pathlib import Path

import pytest

import leadrope
from leadrope import Agent, Chat, ToolCall, cli, events
from leadrope.errors import UsageError
from leadrope.testing import ScriptedModel

STORED = Path(__file__).parents[1] / "stored"


def add(a: int, b: int) -> int:
    return a + b


def test_a_long_chat_keeps_its_reminder_and_recalls_what_it_dropped(tmp_path):
    model = ScriptedModel(*["Noted, and nothing more to say. " * 3] * 51, window=512)
    chat = Chat(Agent(model, reminder="Speak French."), tmp_path / "chat")
    for message in ["My boat is called Aurora.", *(f"Count to {n}." for n in range(49))]:
        chat.send(message)
    Chat(Agent(model), tmp_path / "chat").send("What is my boat called?")
    assert all(prompt.count("Speak French.") == 1 for prompt in model.prompts)
    assert "Aurora" not in model.prompts[-2] and "Earlier I said: My boat is called Aurora." in model.prompts[-1]


def test_it_resumes_as_if_it_had_not_stopped_even_after_a_kill(tmp_path):
    model = ScriptedModel(ToolCall("add", {"a": 1, "b": 2}), "3 é", "Yes.", "Yes.")
    chat = Chat(Agent(model, [add], instructions="Be brief."), tmp_path / "chat")
    chat.send("1 + 2?")
    (tmp_path / "killed").write_bytes((tmp_path / "chat").read_bytes() + b'{"task": "Half a li')
    chat.send("Sure?")
    Chat(Agent(model, [add]), tmp_path / "killed").send("Sure?")
    assert model.prompts[-1] == model.prompts[-2]
    assert Chat(Agent(model), tmp_path / "killed").history == Chat(Agent(model), tmp_path / "chat").history


def test_a_stopped_reply_keeps_what_had_happened(tmp_path):
    model = ScriptedModel(ToolCall("add", {"a": 1, "b": 2}), "It is three, or so.", "Ok.")
    stream = Chat(Agent(model, [add]), tmp_path / "chat").stream("1 + 2?")
    next(event for event in stream if isinstance(event, events.Text))
    stream.close()
    Chat(Agent(model, [add]), tmp_path / "chat").send("Go on")
    assert "\n3\n" in model.prompts[-1] and "It…" in model.prompts[-1]


@pytest.mark.parametrize(
    ("text", "reason"),
    [("My notes\n", "not a saved chat"), ('{"leadrope_chat": 2}\n', "later"), ('{"leadrope_chat": 1}\n{\n', "Line 2")],
)
def test_another_file_is_left_alone(text, reason, tmp_path):
    (tmp_path / "chat").write_text(text)
    with pytest.raises(UsageError, match=reason):
        Chat(Agent(ScriptedModel()), tmp_path / "chat")
    assert (tmp_path / "chat").read_text() == text


def test_two_chats_do_not_mix_in_one_file(tmp_path):
    one, other = (Chat(Agent(ScriptedModel("Hi.")), tmp_path / "chat") for _ in range(2))
    one.send("Hello")
    with pytest.raises(UsageError, match="another chat"):
        other.send("Hello")


def test_format_1_opens(tmp_path):
    chat = Chat(Agent(ScriptedModel()), shutil.copy(STORED / "chat-1.jsonl", tmp_path))
    context = chat.history.context
    assert (chat.agent.reminder, context.tasks, len(chat.history.messages)) == ("Be brief.", ("1 + 2?",), 4)
    assert context.steps[0].passages[0].text == "3"


def test_format_1_opens_with_times_and_results(tmp_path):
    [turn] = Chat(Agent(ScriptedModel()), shutil.copy(STORED / "chat-1-results.jsonl", tmp_path)).turns
    assert (turn.time.year, turn.run.answer, turn.run.citations[0].source) == (2027, "At noon.", "ferry.md")


@pytest.mark.parametrize(("reading", "answer"), [("Marigold.", "Marigold."), ("A Dutch barge.", "I cannot know.")])
def test_a_weak_model_reads_what_it_was_told_as_a_text(reading, answer):
    chat = Chat(Agent(ScriptedModel("Nice.", reading, "I cannot know.", formatter="smollm2")))
    chat.send("My boat is called Marigold.")
    assert chat.send("What is my boat called?").answer == answer


def test_the_command_goes_on_after_ctrl_c(monkeypatch, capsys):
    model = ScriptedModel("One.", "Three.")
    stream = model.backend.stream

    def interrupted(request):
        if request.prompt[-5].endswith("second"):
            raise KeyboardInterrupt
        return stream(request)

    model.backend.stream = interrupted
    monkeypatch.setattr(leadrope, "load", lambda *_, **__: model)
    monkeypatch.setattr(sys, "argv", ["leadrope", "chat"])
    monkeypatch.setattr(sys, "stdin", io.StringIO("first\n\nsecond\nthird\n"))
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    out, err = capsys.readouterr()
    assert (stopped.value.code, out) == (0, "One.\nThree.\n") and "Stopped." in err
