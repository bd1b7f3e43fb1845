"""Citations, "not found" and the strategies."""

import datetime
from itertools import pairwise, product
from pathlib import Path

import pytest

import samples
from leadrope import Agent, Passage, Tool, ToolCall
from leadrope.engine.policy import Policy, policy_for
from leadrope.errors import UsageError
from leadrope.grounding import Support
from leadrope.testing import ScriptedModel
from leadrope.text.questions import is_broad, subject
from leadrope.tools import Documents, Tables

BUILT = "The lighthouse was built in 1871, after the ship Petrel ran aground."
KEEPERS = "Its last keepers left the lighthouse in 1987, when the lamp was automated."
WHEN = "When was the lighthouse built?"


@pytest.fixture
def documents(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    (folder / "light.md").write_text(f"# Light 灯台 😀\n\n{BUILT} {KEEPERS}\n", encoding="utf-8")
    (folder / "birds.md").write_text("Puffins nest on the cliffs from April.")
    return Documents(folder)


def ask(documents, question, *replies, formatter="smollm2", tools=(), strategy="direct", **options):
    model = ScriptedModel(*replies, formatter=formatter)
    run = Agent(model, [documents, *tools], strategy=strategy).run(question, **options)
    assert not model.backend.replies
    return run, model


@pytest.mark.parametrize("formatter", ["smollm2", "chatml"])
def test_an_answer_takes_one_prompt_and_cites_its_sentence(documents, formatter):
    run, model = ask(documents, WHEN, "It was built in 1871.", formatter=formatter)
    [quote] = run.citations
    assert quote == BUILT == Path(quote.source).read_text(encoding="utf-8")[quote.start : quote.end]
    assert run.steps[0].arguments == {"query": WHEN} and len(model.prompts) == 1 and 0.5 < run.confidence <= 1


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        (WHEN, "It was built in 1872."),
        (WHEN, "The lighthouse was built in 1871 by Thomas Stevenson."),
        (WHEN, "The text does not mention this."),
        (WHEN, "The lighthouse was built."),
        (WHEN, "It was not built in 1871."),
        ("Who built the lighthouse?", "Stevenson built the lighthouse in 1871."),
        ("Which architect built the lighthouse?", "The lighthouse was built."),
        ("Was the lighthouse built in 1871?", "No."),
        ("Was the lighthouse built of granite?", "Yes."),
        ("Who repaired the lighthouse in 1950?", "The keepers, when the lamp was automated."),
    ],
)
def test_an_unsupported_answer_is_withheld_however_sure_the_model_is(documents, question, reply):
    model = ScriptedModel(reply, formatter="smollm2")
    run = Agent(model, [documents]).run(question)
    assert (run.answer, run.stop_reason, run.citations) == (None, "not_found", ())
    assert run.closest[0] in (BUILT, KEEPERS) and reply not in repr(run.messages)


@pytest.mark.parametrize(
    ("note", "question", "reply"),
    [
        ("The lease was signed on 2024-03-05.", "When was the lease signed?", "On March 5, 2024."),
        ("The rope costs $19.90.", "What does the rope cost?", "$19.9"),
        ("Acme is based in the US.", "Where is Acme based?", "The US."),
        ("The flat has one bedroom.", "How many bedrooms has the flat?", "1"),
        (BUILT, "Which ship ran aground in the 1870s?", "The Petrel."),
        (BUILT, "Was the lighthouse built in 1900?", "No, it was built in 1871."),
    ],
)
def test_an_answer_may_be_spelt_otherwise(tmp_path, note, question, reply):
    (tmp_path / "note.md").write_text(note)
    assert ask(Documents(tmp_path), question, reply)[0].citations == (note,)


def test_inventions_cannot_hide_in_a_field_or_a_lead_in(documents):
    assert ask(documents, WHEN, '["1871", "Thomas Stevenson"]', output=list[str])[0].stop_reason == "not_found"
    assert ask(documents, WHEN, "As Stevenson wrote in 1650:\nIn 1871.", f"{BUILT} {KEEPERS}")[0].answer.startswith(
        BUILT
    )


def test_no_clause_is_cut_from_an_answer(tmp_path):
    (tmp_path / "museum.md").write_text(note := "The museum is open every day, except on Mondays.")
    reply, question = "The museum is open every day, though not on Mondays.", "When is the museum open?"
    run, model = ask(Documents(tmp_path), question, reply, note)
    assert (run.answer, run.citations) == (note, (note,))
    assert not model.backend.requests[1].grammar.accepts("The museum is open every day.")


def test_no_step_is_cut_from_an_answer(tmp_path):
    steps = "Then unscrew the cover of the fuse. Then replace the fuse."
    (tmp_path / "fuse.md").write_text(note := f"To change the fuse, first switch off the mains. {steps}")
    reply, question = f"Disconnect the electricity first. {steps}", "How do I change the fuse?"
    run, model = ask(Documents(tmp_path), question, reply, note, formatter="chatml")
    assert run.answer == note and not model.backend.requests[-1].grammar.accepts(steps)


@pytest.mark.parametrize("task", ["Summarise this document.", "Summarise report.pdf"])
def test_a_summary_reads_from_the_whole_document_and_says_how_much(tmp_path, task):
    topics = [
        f"Topic {name} takes up this page, on which the board gives its view at some length."
        for name in map("".join, product("abcdefghijkl", "mnopqrstuv"))
    ]
    (tmp_path / "report.pdf").write_bytes(samples.pdf(*topics))
    run, _ = ask(Documents(tmp_path), task, topics[0])
    pages = [int(passage.source.rpartition("=")[2]) for passage in run.steps[0].passages]
    assert (pages[0], pages[-1]) == (1, 120) and max(b - a for a, b in pairwise(pages)) <= 8
    assert run.notes == (
        f"For this request, only {len(pages)} sentences of 120 paragraphs were read: taken evenly from start to end.",
    )
    assert run.notes[0] in run.markdown()


def test_a_result_that_was_cut_to_fit_is_noted(caplog):
    model = ScriptedModel(ToolCall("log", {}), "All is well.", window=1000)
    [note] = Agent(model, [Tool(lambda: "All is well. " * 999, name="log")]).run("Any errors?").notes
    assert "of the 12,987 characters" in note and note in caplog.text


def test_deleted_text_is_neither_shown_nor_cited_in_a_follow_up(documents, tmp_path):
    again = ToolCall("search_documents", {"query": "lighthouse keepers"})
    model = ScriptedModel("In 1871.", again, "In 1987.", "none")
    agent = Agent(model, [documents])
    first = agent.run(WHEN)
    assert KEEPERS in model.prompts[0]
    (file := tmp_path / "notes" / "light.md").write_bytes(file.read_bytes().replace(KEEPERS.encode(), b""))
    run = agent.run("When did the keepers leave the lighthouse?", after=first)
    assert (run.answer, run.citations) == (None, ()) and "1987" not in model.prompts[1] and BUILT in model.prompts[1]


def test_documents_beside_a_table_are_still_read_and_checked(documents, tmp_path):
    (tmp_path / "ships.csv").write_text("ship,tons\nPetrel,300")
    tools = [Tables(tmp_path / "ships.csv")]
    assert ask(documents, WHEN, "It", "It was built in 1871.", tools=tools)[0].citations == (BUILT,)
    assert ask(documents, WHEN, "```sql\nSELECT tons FROM ships\n```", "In 1650.", tools=tools)[0].answer is None


def test_a_rambling_answer_is_asked_for_again(documents):
    assert ask(documents, WHEN, f"{BUILT[:-1]}, and {KEEPERS}", "1871")[0].answer == "1871"
    assert ask(documents, WHEN, "It was built. " * 500, "1871")[0].answer == "1871"


def test_an_answer_begins_in_the_script_of_the_question(tmp_path):
    (tmp_path / "a.md").write_text("东京是日本的首都。大阪是商业城市。", encoding="utf-8")
    run, model = ask(Documents(tmp_path), "日本的首都是哪里？", "东京。")
    assert run.citations == ("东京是日本的首都。",) and not model.backend.requests[0].grammar.accepts("Tokyo")


def test_a_question_on_another_subject_costs_no_prompt(documents):
    run, model = ask(documents, "Which ship did Nelson command at the battle of Trafalgar?")
    assert (run.stop_reason, model.prompts) == ("not_found", []) and BUILT in run.closest


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Was the lighthouse built in 1871?", "Yes."),
        ("Was the lighthouse built for the Petrel or the Tern?", "The Petrel."),
    ],
)
def test_an_answer_may_have_no_word_of_its_own(documents, question, reply):
    assert ask(documents, question, reply)[0].citations == (BUILT,)


@pytest.mark.parametrize(("reply", "answer"), [("1871", 1871), ("1900", None)])
def test_a_number_must_be_in_the_sources(documents, reply, answer):
    run, _ = ask(documents, WHEN, reply, output=int)
    assert run.answer == answer and run.citations == ((BUILT,) if answer else ())


@pytest.mark.parametrize("name", ["BERTH_DEPTH", "berth.depth", "--berth-depth"])
def test_an_identifier_made_of_the_questions_words_is_no_echo(tmp_path, name):
    (tmp_path / "settings.md").write_text(f"The option {name} sets the depth of a berth.")
    question, other = "Which option sets the depth of a berth?", "DEPTH_BERTH sets the depth."
    assert ask(Documents(tmp_path), question, answer := f"{name} sets the depth.")[0].answer == answer
    assert ask(Documents(tmp_path), question, other)[0].answer is None


def test_an_answer_from_a_function_cites_what_went_into_it(tmp_path):
    def weekday(day: datetime.date) -> str:
        return f"{day:%A}"

    (tmp_path / "ada.md").write_text(born := "Ada Lovelace was born on 10 December 1815.")
    call = ToolCall("weekday", {"day": "1815-12-10"})
    run, model = ask(Documents(tmp_path), "On which weekday was Ada born?", call, call, "Sunday.", tools=[weekday])
    assert (run.answer, run.citations) == ("Sunday.", (born,)) and "1815 (1815-12-10)" in model.prompts[0]


def test_another_source_is_tried_before_giving_up(documents):
    def archive(query: str) -> Passage:
        return Passage("archive", "The lighthouse was built by Thomas Stevenson.")

    reply, call = "Thomas Stevenson built it.", ToolCall("archive", {"query": "builder"})
    tools = [Tool(archive, is_source=True)]
    run, _ = ask(documents, "Who built the lighthouse?", reply, call, reply, tools=tools)
    assert run.answer == reply and run.citations[0].source == "archive"


def test_a_broad_answer_has_cited_paragraphs_or_falls_whole(documents):
    task = "Summarise what my notes say about the lighthouse."
    reply = "## Story\n\nThe lighthouse was built in 1871.\n\n"
    reply += "The keepers left in 1987, when the lamp was automated ![lamp](lamp)."
    run, model = ask(documents, task, reply)
    assert [claim.citations for claim in run.claims] == [(), (BUILT,), (KEEPERS,)]
    assert "paragraphs" in model.prompts[0] and run.answer == reply
    assert "built in 1871. [1]\n\n" in run.markdown() and f"> {KEEPERS}" in run.markdown()
    assert "![" not in run.markdown()
    run, _ = ask(documents, task, f"{reply}\n\nQueen Victoria visited it twice.", quoted := f"{BUILT} {KEEPERS}")
    assert (run.answer, run.citations) == (quoted, (BUILT, KEEPERS))


def test_which_questions_are_broad():
    assert subject("What do my notes say about tidal power?") == "tidal power?"
    assert subject("Summarise my notes briefly, in three bullet points") == ","
    assert all(map(is_broad, ["Give an overview of Kenya", "Fasse den Bericht zusammen", "总结一下华沙"]))
    assert not any(map(is_broad, ["Who wrote the summary of it?", "When did work resume?", "What did Smith describe?"]))


def test_react_thinks_before_each_call_and_keeps_that_from_the_answer(documents):
    call = ToolCall("search_documents", {"query": "puffins"})
    replies = ["Thought: I need the birds.\n", call, "Thought: I have it.\n", "It was built in 1871."]
    run, model = ask(documents, WHEN, *replies, formatter="chatml", strategy="react")
    assert run.answer == "It was built in 1871." and "Thought: I need the birds.\n<tool_call>" in model.prompts[-1]
    assert not model.backend.requests[0].grammar.accepts(f"Thought: {'on and on ' * 50}\n")


def test_self_ask_leads_a_model_that_would_otherwise_search_as_it_likes(documents):
    hops = "1. Which ship ran aground?\n2. When was the lighthouse built after #1 ran aground?"
    replies = ["In 1066.", hops, "Yes", "Petrel", "Yes", "It was built in 1871."]
    run, _ = ask(documents, WHEN, *replies, formatter="chatml", strategy="self-ask")
    assert run.answer == "It was built in 1871." and "after Petrel ran" in run.steps[-2].arguments["query"]


def test_an_unknown_strategy_is_refused():
    with pytest.raises(UsageError, match="direct, react, self-ask"):
        Agent(ScriptedModel(), strategy="guess")


def test_the_item_that_a_task_names_is_repeated_after_a_long_list():
    berths = Tool(lambda: [{"berth": n, "boat": "Tern" if n == 863 else "Auk"} for n in range(999)], name="berths")
    for task, hint in (("Which boat is in berth 863?", '{"berth": 863, "boat": "Tern"}'), ("How many boats?", "")):
        model = ScriptedModel(ToolCall("berths", {}), "Done.")
        Agent(model, [berths]).run(task)
        assert hint in model.prompts[1] and ("closest" in model.prompts[1]) == bool(hint)


def test_a_verifier_of_your_own_decides(documents):
    def strict(statement):
        is_right = statement.ask(f"Is this so? {statement.text}", ["yes", "no"]) == "yes"
        return Support(is_right, statement.passages[:1] if is_right else (), strength=0.25)

    for verdict, answer in (("yes", "Long ago."), ("no", None)):
        run = Agent(ScriptedModel("Long ago.", verdict), [documents], verifier=strict).run(WHEN)
        assert (run.answer, run.confidence, run.citations) == ((answer, 0.25, (BUILT,)) if answer else (None, None, ()))


def test_the_policy_and_not_the_format_says_how_much_help_a_model_gets(documents):
    model = ScriptedModel("It was built in 1871.", "Yes", formatter="smollm2")
    model.policy = Policy()
    Agent(model, [documents]).run(WHEN)
    assert "<tool_response>" in model.prompts[0] and policy_for("generic") == Policy()
