"""A model that is led through a question: the check of its answer, hops, follow-ups, reports and `--each`."""

import json
from dataclasses import replace

import pytest

from leadrope import Agent
from leadrope.cli import each_file
from leadrope.errors import UsageError
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents

DESIGNED = "Skerry Light was designed by Mara Voss for the harbour board."
BORN = "Mara Voss was born in Bergen."


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "light.md").write_text(DESIGNED)
    (tmp_path / "voss.md").write_text(BORN)
    return Documents(tmp_path, rerank=False)


def scripted(*replies, **policy):
    model = ScriptedModel(*replies)
    model.policy = replace(model.policy, **{"is_guided": True, "least_support": 0.9} | policy)
    return model


def ask(documents, question, *replies, **policy):
    model = scripted(*replies, **policy)
    run = Agent(model, [documents]).run(question)
    assert not model.backend.replies
    return run, model


def test_every_question_about_the_passages_shares_their_prompt(documents):
    run, model = ask(documents, "Who designed Skerry Light?", "Mara Voss.", "Yes")
    assert (run.answer, run.citations) == ("Mara Voss.", (DESIGNED,))
    assert len({prompt.partition("Skerry Light?\n")[0] for prompt in model.prompts}) == 1


@pytest.mark.parametrize(
    ("note", "question", "reply"),
    [
        ("The library opens at 9:30.", "When does the library close?", "The library closes at 9:30."),
        (
            "We sell apple juice and cider. Cider costs £4.20.",
            "What does apple juice cost?",
            "Apple juice costs £4.20.",
        ),
        ("Hunde sind im Park verboten.", "Sind Hunde im Park erlaubt?", "Ja, Hunde sind im Park erlaubt."),
    ],
)
def test_an_answer_falls_if_the_model_finds_it_unsupported(tmp_path, note, question, reply):
    (tmp_path / "a.md").write_text(note, encoding="utf-8")
    run, model = ask(Documents(tmp_path), question, reply, "No", is_guided=False)
    assert (run.answer, run.stop_reason) == (None, "not_found") and note[-12:] in model.prompts[-1]


@pytest.mark.parametrize("reply", ["Yes, dogs are allowed.", "Yes.", "Dogs are allowed in the park."])
def test_a_denial_is_no_support_even_by_words_alone(tmp_path, reply):
    (tmp_path / "a.md").write_text(note := "Dogs are not allowed in the park.")
    documents, question = Documents(tmp_path, rerank=False), "Are dogs allowed in the park?"
    assert Agent(ScriptedModel(reply), [documents]).run(question).answer is None
    assert Agent(ScriptedModel("No, they are not allowed."), [documents]).run(question).citations == (note,)


@pytest.mark.parametrize("note", ["Pump No. 7 weighs 4 kg.", "The pump weighs 4 kg without its hose."])
def test_a_denial_of_something_else_does_not_count(tmp_path, note):
    (tmp_path / "a.md").write_text(note)
    agent = Agent(ScriptedModel("The pump weighs 4 kg."), [Documents(tmp_path, rerank=False)])
    assert agent.run("What does the pump weigh?").citations == (note,)


def test_the_model_may_vouch_for_a_translation_but_not_for_a_name_of_its_own(documents):
    question, german = "Who designed Skerry Light?", "Das hat eine Ingenieurin namens Mara entworfen."
    assert ask(documents, question, german, "Yes")[0].citations == (DESIGNED,)
    assert ask(documents, question, "Yes", german, "One fact.", least_support=None)[0].answer is None
    invented = "Skerry Light was designed by Mara Voss and Alan Stevenson."
    assert ask(documents, question, invented, "Yes", DESIGNED, "Yes")[0].answer == DESIGNED
    assert ask(documents, question, invented, "Yes", DESIGNED, "No", "One fact.")[0].answer is None


def test_a_chain_of_hops_is_searched_in_turn_and_all_are_cited(documents):
    plan = "1. Who designed Skerry Light?\n2. Where was #1 born?"
    replies = ["It does not say.", "No", plan, "Yes", "Mara Voss", "In Bergen.", "Yes"]
    run, _ = ask(documents, "Which town is Skerry Light's designer from?", *replies)
    assert run.steps[-2].arguments == {"query": "Where was Mara Voss born?"}
    assert (run.answer, run.citations) == ("In Bergen.", (DESIGNED, BORN))


def test_a_hop_whose_answer_was_not_read_ends_the_chain(documents):
    plan = "1. Who designed Skerry Light?\n2. Where was #1 born?"
    run, _ = ask(documents, "Which town is Skerry Light's designer from?", "Oslo.", "No", plan, "Yes", "Stevenson")
    assert run.stop_reason == "not_found" and run.closest == (DESIGNED,)


def test_a_split_that_only_repeats_the_question_is_not_followed(documents):
    plan = "1. What is Skerry Light?\n2. Who painted Skerry Light?"
    assert len(ask(documents, "Who painted Skerry Light?", "Nobody.", "No", plan)[0].steps) == 2


@pytest.mark.parametrize(
    ("restated", "query"), [("Where was Mara Voss born?",) * 2, ("Where was Ada born?", "Where was she born?")]
)
def test_a_follow_up_is_restated_in_the_conversations_words(documents, restated, query):
    agent = Agent(scripted("Mara Voss.", "Yes", restated, "In Bergen.", "Yes"), [documents])
    run = agent.run("Where was she born?", after=agent.run("Who designed Skerry Light?"))
    assert (run.steps[0].arguments["query"], run.citations) == (query, (BORN,))


def test_a_question_about_files_gets_the_list(documents, tmp_path):
    run, _ = ask(Documents(tmp_path), "Which files mention Mara Voss?", "Yes", "Yes: Mara Voss")
    assert run.citations == (DESIGNED, BORN)
    assert ask(Documents(tmp_path), "Which files mention zinc?", "Yes", "Yes: zinc")[0].stop_reason == "not_found"


def test_a_report_has_cited_sections_and_names_what_was_not_found(documents):
    plan = "## Design\n- Who designed Skerry Light?\n\n## Paint\n- Which colour have zebras?\n"
    run = Agent(scripted(plan, "Mara Voss designed it.", "Yes", "One fact."), [documents]).report("Skerry Light")
    assert run.markdown().startswith("# Skerry Light\n\n## Design\n\nMara Voss designed it. [1]\n\nNote: No answer")
    assert run.citations == (DESIGNED,) and "## Paint" not in run.answer and "zebras" in run.notes[0]
    assert run.context.steps == run.steps[:-1]  # A follow-up's guard on web searches goes by these.
    with pytest.raises(UsageError, match="something to search"):
        Agent(ScriptedModel()).report("Skerry Light")


def test_each_file_is_answered_alone_and_one_that_cannot_be_read_has_a_row(documents, tmp_path):
    (tmp_path / "half.pdf").write_bytes(b"%PDF")
    documents, question = Documents(tmp_path, rerank=False), "Who designed Skerry Light?"
    _, _, light, voss, half = each_file.lines(
        Agent(scripted("Mara | Voss.", "Yes", "One fact.")), documents, question, str, as_json=False
    )
    assert light.endswith(f"light.md | Mara \\| Voss. | “{DESIGNED}” |")
    assert "voss.md | Not found." in voss and "not a whole PDF" in half
    first, *_ = each_file.lines(
        Agent(scripted("Mara Voss.", "Yes", "One fact.")), documents, question, str, as_json=True
    )
    assert json.loads(first)["answer"] == "Mara Voss."


def test_the_check_of_a_follow_up_leaves_the_earlier_question_as_it_was(documents):
    agent = Agent(model := scripted("Mara Voss.", "Yes", "Where was Mara Voss born?", "In Bergen.", "Yes"), [documents])
    agent.run("Where was she born?", after=agent.run("Who designed Skerry Light?"))
    assert model.prompts[-1].count("Proposed answer") == 1 and "Who designed Skerry Light?" in model.prompts[-1]
