"""What is said in one conversation, and known in another."""

import subprocess
import sys
import time
from dataclasses import replace
from datetime import date
from pathlib import Path
from random import Random

import pytest

from leadrope import Agent, Chat, Context, Tool, ToolCall
from leadrope.errors import UsageError
from leadrope.models.reranker import Reranker
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents, Memory, Web

BOAT, WHAT = "My boat is called Marigold.", "What is my boat called?"


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path / "chats", rerank=False)


def tell(memory, message, reply="Noted.", name=None):
    file = memory.folder / name if name else memory.new_file()
    Chat(Agent(ScriptedModel(reply)), file).send(message)
    return file


def found(memory, question):
    return [passage.text for passage in memory.search_memory(question, Context((question,)))]


def sorting(*replies):
    """A model that is asked what kind of message it has."""
    model = ScriptedModel(*replies)
    model.policy = replace(model.policy, is_supervised=True)
    return model


def test_the_users_words_are_cited_with_their_date(memory):
    file = tell(memory, BOAT)
    [quote] = Agent(ScriptedModel("Marigold."), [memory]).run(WHAT).citations
    assert (quote, quote.place) == (BOAT, f"{file}#turn=1, as saved on {date.today()}")


def test_neither_a_reply_nor_a_question_is_evidence(memory):
    tell(memory, "Hello there.", "Your boat is called Zephyr.")
    tell(memory, "Is my boat called Zephyr?")
    assert found(memory, WHAT) == []


def test_the_later_statement_is_shown_as_an_update_whatever_its_files_name_and_time(memory):
    earlier = tell(memory, BOAT, name="z.chat")
    tell(memory, "My boat is now called Tern.", name="a.chat")
    earlier.touch()
    Agent(model := ScriptedModel("Tern."), [memory]).run(WHAT)
    assert model.prompts[0].index(BOAT) < model.prompts[0].index("Later update") < model.prompts[0].index("Tern")


def test_a_chats_file_name_takes_no_part_in_a_search(tmp_path, monkeypatch):
    memory, reranked = Memory(tmp_path), []
    monkeypatch.setattr(Reranker, "scores", lambda _, question, texts: reranked.extend(texts) or [0] * len(texts))
    tell(memory, BOAT, name="shopping.chat")
    assert found(memory, WHAT) == reranked == [BOAT]


def test_a_deleted_conversation_is_forgotten_even_by_a_chat_that_had_found_it(memory):
    file = tell(memory, BOAT)
    chat = Chat(Agent(ScriptedModel("Marigold.", ToolCall("search_memory", {"query": "boat"}), "Marigold."), [memory]))
    chat.send(WHAT)
    file.unlink()
    assert chat.send(WHAT).stop_reason == "not_found"


def test_a_paraphrase_is_found_by_its_meaning(tmp_path):
    memory = Memory(tmp_path)
    for message in "I tore the meniscus in my left knee.", *(f"We had {n} guests." for n in range(8)):
        tell(memory, message)
    assert "I tore the meniscus in my left knee." in found(memory, "What injury did I have?")


def test_a_damaged_chat_is_named_and_one_of_the_first_release_is_read(memory):
    (memory.folder / "torn.chat").write_text("Not a chat")
    old = (Path(__file__).parents[1] / "stored" / "chat-1.jsonl").read_text()
    (memory.folder / "old.chat").write_text(old.replace("1 + 2?", BOAT))
    run = Agent(ScriptedModel("Marigold."), [memory]).run(WHAT)
    assert run.citations == (BOAT,) and "torn.chat" in run.notes[0]


def test_its_folder_is_no_file(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="it is a file"):
        Memory(tmp_path / "file")


def test_a_remark_is_not_looked_up_and_a_general_question_needs_no_source(memory, tmp_path):
    (tmp_path / "note.txt").write_text("The ferry leaves at noon.")
    documents = Documents(tmp_path / "note.txt", rerank=False)
    assert Agent(sorting("Tells", "Good.", "No"), [memory, documents]).run(BOAT).answer == "Good."
    assert Agent(sorting("Other", "Lima.", "No"), [memory]).run("What is the capital of Peru?").answer == "Lima."
    assert Agent(sorting("Personal", "No"), [memory]).run(WHAT).stop_reason == "not_found"


def test_a_question_that_was_sorted_wrongly_is_still_answered_from_memory(memory):
    tell(memory, BOAT)
    assert Agent(sorting("Other", "Yes", "Marigold.", "No"), [memory]).run(WHAT).citations == (BOAT,)


def test_beside_documents_a_remark_gets_a_second_look_and_memory_is_tried_first(memory, tmp_path):
    (tmp_path / "note.txt").write_text("The harbour's boat is called Tern.")
    tools = [memory, Documents(tmp_path / "note.txt", rerank=False)]
    assert Chat(Agent(sorting("Personal", "No", "Good.", "No"), tools), memory.new_file()).send(BOAT).answer == "Good."
    model = sorting("Personal", "Yes", "Marigold.", "No")
    assert Agent(model, tools).run(WHAT).citations == (BOAT,) and "Tern" not in model.prompts[2]


def test_what_bears_on_a_task_is_put_before_it_and_may_be_an_argument(memory):
    def berth_of(boat: str) -> int:
        return 7

    tell(memory, BOAT)
    model = sorting("Other", ToolCall("berth_of", {"boat": "Marigold"}), "Berth 7.")
    run = Agent(model, [memory, Tool(berth_of, read_only=True)]).run("Where is my boat?")
    assert run.answer == "Berth 7." and f"Earlier I said: {BOAT}" in model.prompts[1]


def test_it_does_not_leave_in_a_query(memory, duckduckgo, site):
    tell(memory, BOAT)
    model = ScriptedModel(ToolCall("search_web", {"query": "Marigold"}))
    with pytest.raises(AssertionError, match="grammar does not allow"):
        Agent(model, [memory, Web(allow_hosts=["127.0.0.1"], rerank=False)]).run(WHAT)
    assert not site.requests


TALKER = """
import sys, leadrope
from leadrope.testing import ScriptedModel
chat = leadrope.Chat(leadrope.Agent(ScriptedModel(*["Noted."] * 9999, window=512)), sys.argv[1])
while True:
    chat.send(f"Fact {len(chat.turns)}.")
    print(len(chat.turns), flush=True)
"""


def test_a_kill_loses_no_turn_that_had_ended(tmp_path):
    random = Random(0)
    for _ in range(3):
        with subprocess.Popen([sys.executable, "-c", TALKER, tmp_path / "chat"], stdout=subprocess.PIPE) as talker:
            first = talker.stdout.readline()
            time.sleep(random.random() / 10)
            talker.kill()
            *_, ended = first, *talker.stdout
        tasks = [turn.task for turn in Chat(Agent(ScriptedModel()), tmp_path / "chat").turns]
        assert len(tasks) >= int(ended) and tasks == [f"Fact {n}." for n in range(len(tasks))]
