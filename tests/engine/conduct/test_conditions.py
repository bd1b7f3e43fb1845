"""The model states a condition, and code decides it. The scripts have the model's verdicts too."""

import json

import pytest

from leadrope import Agent, Tool, ToolCall
from leadrope.engine.conduct.conditions import Condition
from leadrope.engine.conduct.records import Subject, facts_about, others_like
from leadrope.engine.policy import Policy
from leadrope.messages import Step
from leadrope.testing import ScriptedModel

JOBS = [{"job": "J-1", "pages": 80, "owner": "Ann Lee"}, {"job": "J-2", "pages": 4, "owner": "Bo"}]
LIST = ToolCall("jobs", {})


def drop(job):
    return ToolCall("drop", {"job": job})


def stated(words, test, so, otherwise="nothing"):
    return f"Condition: {words}\nTest: {test}\nIf so: {so}\nIf not: {otherwise}"


@pytest.fixture
def dropped():
    return []


@pytest.fixture
def agent(dropped):
    def jobs() -> list[dict]:
        """List the print jobs."""
        return JOBS

    def age(job: str) -> dict:
        """Say how long a job has waited."""
        return {"hours": 3}

    def drop(job: str) -> None:
        """Cancel a print job."""
        dropped.append(job)

    def make(*script):
        model = ScriptedModel(*script)
        model.policy = Policy()
        return Agent(model, [Tool(jobs, read_only=True), Tool(age, read_only=True), Tool(drop, read_only=False)])

    return make


def test_only_the_items_that_meet_the_test_are_acted_on(agent, dropped):
    test = stated("over 50 pages", "pages > 50", "drop it")
    asked = agent(LIST, [drop("J-2"), drop("J-1")], "conditional", "drop", test, "Dropped J-1.")
    run = asked.run("Drop any that are over 50 pages.")
    assert dropped == ["J-1"] and run.stop_reason == "answered"
    assert 'pages > 50 is False for "J-2"' in run.steps[2].result


def test_unless_is_the_other_branch(agent, dropped):
    test = stated("it is Ann's", 'owner == "Ann"', "nothing", "drop it")
    run = agent(LIST, drop("J-1"), "conditional", "drop", test, "It is Ann's.", "none").run(
        "Drop J-1 unless it is Ann's."
    )
    assert not dropped and (run.stop_reason, run.left) == ("answered", ())


def test_a_test_of_another_field_than_the_words_name_is_written_again(agent, dropped):
    tests = [stated("Bo", test, "nothing", "drop it") for test in ("pages > 50", 'owner == "Bo"')]
    agent(LIST, drop("J-2"), "conditional", "drop", *tests, "It is Bo's.", "none").run("Drop J-2 unless it is Bo's.")
    assert not dropped


def test_a_report_of_an_action_that_was_not_taken_is_replaced(agent):
    run = agent(LIST, "I dropped it.", "conditional", "drop", "drop", "I could not drop it.").run("Drop J-1 if long.")
    assert (run.answer, run.stop_reason, run.left) == ("I could not drop it.", "unfinished", ("drop",))


@pytest.mark.parametrize("test", ["pages < pages", 'owner == "Bo"'])
def test_a_test_that_is_not_the_users_stops_nothing(agent, dropped, test):
    agent(LIST, drop("J-1"), "conditional", "drop", stated("you can", test, "drop it"), "Done.").run(
        "Drop J-1 if you can."
    )
    assert dropped == ["J-1"]


def test_a_test_of_something_unread_has_it_looked_up(agent, dropped):
    test = stated("has waited 5 hours", "hours >= 5", "drop it")
    script = [
        LIST,
        drop("J-1"),
        "conditional",
        "drop",
        test,
        ToolCall("age", {"job": "J-1"}),
        drop("J-1"),
        test,
        "No.",
        "none",
    ]
    run = agent(*script).run("Drop J-1 if it has waited 5 hours.")
    assert not dropped and "Look that up first" in run.steps[1].result and "is False" in run.steps[3].result


def test_an_item_is_not_picked_for_a_request_that_leaves_it_open(agent, dropped):
    run = agent(LIST, drop("J-1"), "command", "drop", "open", "Which one?").run("Drop one of them for me.")
    assert not dropped and (run.answer, run.stop_reason) == ("Which one?", "unfinished")


@pytest.mark.parametrize(
    ("test", "holds"),
    [
        ("pages > limit", False),
        ("pages <= 4.5", True),
        ('due < "2031-06-15"', True),
        ('owner == "ann"', True),
        ('owner != "Annette"', True),
        ("driver == None", True),
        ("driver > 3", None),
        ('pages == "four"', None),
        ("weight > 1", None),
    ],
)
def test_a_test_is_evaluated(test, holds):
    facts = {"pages": 4, "limit": 58, "due": "2031-06-05", "owner": "Ann Lee", "driver": None}
    assert Condition("", *test.split(), {}).holds(facts) is holds


@pytest.mark.parametrize("result", [JOBS, {"count": 2, "items": JOBS}, {one["job"]: one for one in JOBS}])
def test_an_item_has_its_own_fields_and_those_of_single_results(result):
    steps = [
        Step("jobs", {}, json.dumps(result)),
        Step("age", {"job": "J-1"}, '{"hours": 3}'),
        Step("paper", {"tray": "top"}, "12"),
    ]
    (facts,) = facts_about([subject := Subject("job", "J-2")], steps)
    assert (facts["pages"], facts["paper_top"]) == (4, 12) and "hours" not in facts
    assert others_like(subject, steps, "Drop the short one") == [Subject("job", "J-1")]
    assert not others_like(subject, steps, "Drop Bo's")


def judged(script, *tools):
    model = ScriptedModel(*script)
    model.policy = Policy()
    return Agent(model, [Tool(tool, read_only=tool is tools[0]) for tool in tools])


def test_the_name_by_which_a_record_was_found_is_not_taken_for_its_condition(dropped):
    def find(owner: str) -> dict:
        """Find a person's print job."""
        return JOBS[0]

    def drop(job: str) -> None:
        """Cancel a print job."""
        dropped.append(job)

    test = stated("Ann Lee's job if it is under 50 pages", "pages < 50", "drop it")
    calls = ToolCall("find", {"owner": "Ann Lee"}), ToolCall("drop", {"job": "J-1"})
    run = judged([*calls, "conditional", "drop", test, "It is long.", "none"], find, drop).run(
        "Drop Ann Lee's job if it is under 50 pages."
    )
    assert not dropped and "pages < 50 is False" in run.steps[1].result


def test_a_table_by_name_gives_each_call_its_own_figure():
    def stock() -> dict:
        """Say how much there is of everything."""
        return {"red wool": 11, "silk thread": 6}

    def order(item: str) -> None:
        """Order more of something."""
        ordered.append(item)

    ordered, calls = [], [ToolCall("order", {"item": item}) for item in ("wool", "silk")]
    script = [ToolCall("stock", {}), calls, "conditional", "order", stated("under 10", "level < 10", "order it")]
    judged([*script, "I ordered silk."], stock, order).run("Order wool and silk, each if we have under 10.")
    assert ordered == ["silk"]
