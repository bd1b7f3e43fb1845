"""Calls in our own form: a thought, sums that code works out, and second thoughts in place of errors."""

import math

import pytest

from leadrope import Agent, Tool
from leadrope.backends.output import Output
from leadrope.engine.policy import Policy
from leadrope.engine.stepwise.calculator import calculate
from leadrope.testing import ScriptedModel


def calling(*calls):
    return "Thought: So.\n" + "".join(f"Call: {call}\n" for call in calls) + "Wait."


ANSWER = "Thought: That is all.\nAnswer:"


def stepwise(script, *tools):
    model = ScriptedModel(*script)
    model.policy = Policy(is_stepwise=True)
    return Agent(model, [tool if isinstance(tool, Tool) else Tool(tool, read_only=True) for tool in tools])


def shelves() -> list[dict]:
    """List the shelves."""
    return [{"shelf": "S-4", "label": "Maps"}, {"shelf": "S-5", "label": "Poems"}]


def count(shelf: str) -> int:
    """Count the books on a shelf."""
    return {"S-4": 3, "S-5": 2}[shelf]


def weather(city: str, unit: str = "C") -> str:
    """Tell the weather.

    Args:
        city: As 'City, Country', such as 'Porto, Portugal'.
    """
    return "dry"


@pytest.fixture
def hesitant(monkeypatch):
    add = Output.add
    monkeypatch.setattr(Output, "add", lambda self, token, _: add(self, token, math.log(0.4)))


def test_a_made_up_id_is_taken_back_and_looked_up(hesitant):
    script = [calling('count(shelf="M-1")'), " shelves gives.\n", "Call: shelves()\nWait."]
    agent = stepwise([*script, calling('count(shelf="S-4")'), ANSWER, "Three."], shelves, count)
    run = agent.run("How many maps are there?")
    assert [step.failed for step in run.steps[:-1]] == [True, False, False] and run.answer == "Three."
    assert "count needs shelf, which shelves gives." in agent.model.prompts[-1] and "M-1" not in agent.model.prompts[-1]


@pytest.mark.parametrize(("verdict", "emptied"), [("identifier", "S-4"), ("words", "map shelf")])
def test_an_action_is_not_given_a_name_where_it_takes_an_identifier(verdict, emptied):
    def shelves() -> dict:
        """Say which shelf has the maps."""
        return {"shelf": "S-4"}

    def empty(shelf: str) -> None:
        """Empty a shelf."""
        done.append(shelf)

    done, asked = [], [calling('empty(shelf="map shelf")'), "command", "empty", verdict]
    looked_up = [" shelves gives.\n", "Call: shelves()\nWait.", calling('empty(shelf="S-4")')] * (verdict != "words")
    script = [*asked, *looked_up, "Thought: Done.\nAnswer:", "It is empty."]
    stepwise(script, shelves, Tool(empty, read_only=False)).run("Empty the map shelf.")
    assert done == [emptied]


def test_an_action_is_not_given_the_identifier_of_another_kind_of_thing():
    def find_member(name: str) -> dict:
        """Look up a member."""
        return {"member_id": "M-1"}

    def list_loans(member_id: str) -> dict:
        """List a member's loans."""
        return {"loan_id": "L-9"}

    def renew(loan_id: str) -> None:
        """Renew a loan."""
        done.append(loan_id)

    done, asked = [], [calling('find_member(name="Ann")'), calling('renew(loan_id="M-1")'), "command", "renew"]
    looked_up = [" list_loans gives.\n", 'Call: list_loans(member_id="M-1")\nWait.', calling('renew(loan_id="L-9")')]
    script = [*asked, *looked_up, ANSWER, "It is renewed."]
    stepwise(script, find_member, list_loans, Tool(renew, read_only=False)).run("Renew Ann's loan.")
    assert done == ["L-9"]


@pytest.mark.parametrize(("answer", "is_noted"), [("I emptied S-5.", True), ("I emptied S-4 and S-5.", False)])
def test_actions_that_the_answer_leaves_out_are_listed_with_it(answer, is_noted):
    def empty(shelf: str) -> None:
        """Empty a shelf."""

    script = [calling('empty(shelf="S-4")', 'empty(shelf="S-5")'), "command", "empty", ANSWER, answer]
    run = stepwise(script, Tool(empty, read_only=False)).run("Empty S-4 and S-5.")
    assert run.notes == ('Done: empty(shelf="S-4"), empty(shelf="S-5").',) * is_noted


def test_a_value_under_another_name_is_taken_where_no_tool_leads_on_from_it():
    def get_ticket() -> dict:
        """Get the ticket."""
        return {"owner": "U-12"}

    def search_users(name: str) -> list:
        """Search the users."""

    def notify(user_id: str) -> None:
        """Notify a user."""

    script = [calling("get_ticket()"), calling('notify(user_id="U-12")'), "command", "notify", ANSWER, "Done."]
    tools = get_ticket, Tool(search_users, read_only=True), Tool(notify, read_only=False)
    assert not any(step.failed for step in stepwise(script, *tools).run("Notify the ticket's owner.").steps)


def test_a_label_in_place_of_an_id_is_pointed_out():
    script = [calling("shelves()"), calling('count(shelf="Maps")'), 'Call: count(shelf="S-4")\nWait.', ANSWER, "Three."]
    agent = stepwise(script, shelves, count)
    assert agent.run("How many Maps are there?").stop_reason == "answered"
    assert 'Thought: The shelf of "Maps" is "S-4".' in agent.model.prompts[2]


def test_a_tool_that_keeps_failing_is_given_up():
    def rain(day: str) -> int:
        """Forecast a day's rain."""
        raise LookupError(f"Nothing for {day}")

    script = [*(calling(f'rain(day="2031-03-0{day}")') for day in (1, 2, 3)), ANSWER, " I could not find out."]
    run = stepwise(script, rain, shelves).run("Will it rain on 1 March 2031?")
    assert (run.stop_reason, run.left) == ("unfinished", ("rain",))


def test_an_action_that_fails_is_not_steered_to_another_record():
    def clear(shelf: str) -> None:
        """Empty a shelf."""
        raise PermissionError(f"{shelf} is locked")

    script = [calling('clear(shelf="S-4")'), "command", "clear", ANSWER, " I could not clear it."]
    agent = stepwise(script, shelves).with_tools(Tool(clear, read_only=False))
    assert agent.run("Clear S-4.").stop_reason == "unfinished" and "no valid" not in agent.model.prompts[-1]


@pytest.mark.parametrize(("respelt", "city"), [("Lyon, France", "Lyon, France"), ("Paris, France", "Lyon")])
def test_a_value_may_be_respelt_as_its_description_says_but_not_changed(respelt, city):
    (call,) = stepwise([calling('weather(city="Lyon")'), respelt], weather).propose("Is it dry in Lyon?")
    assert call.arguments == {"city": city}


def test_an_option_that_was_guessed_is_left_out(hesitant):
    (call,) = stepwise([calling('weather(city="Lyon, France", unit="Kelvin")')], weather).propose("Lyon, France?")
    assert call.arguments == {"city": "Lyon, France"}


def test_a_figure_for_an_action_is_checked_by_a_sum(agent, done, hesitant):
    script = [calling('status(order="A-17")'), calling("refund(euros=14)"), "command", "refund", "described"]
    script += ["Compute: 40 * 0.3 =", "Call: refund(euros=12)\nWait.", ANSWER, "Done."]
    agent(*script, is_stepwise=True).run("Refund three tenths of A-17.")
    assert done == [12]


def test_steps_have_their_sums_worked_out_and_used(agent, done):
    script = [
        'Thought: I need the price.\nCall: status(order="A-17")\nWait.',
        "Thought: Half of it.\nCompute: 40 / 2 =",
        "Call: refund(euros=20)\nWait.",
        *("command", "refund"),
        *("Thought: That is all.\nAnswer:", " I paid 20 euros back.\n\nThought: Good."),
    ]
    asked = agent(*script, is_stepwise=True)
    assert asked.run("Refund half of A-17.").answer == "I paid 20 euros back." and done == [20]
    assert "Compute: 40 / 2 = 20\nCall: refund(euros=20)" in asked.model.prompts[-1]


def test_a_number_that_was_worked_out_in_the_head_is_computed(agent):
    script = ['Thought: Look.\nCall: status(order="A-17")\nWait.', "Thought: Easy.\nAnswer:", "question", "130 euros."]
    run = agent(*script, "Compute: 3 * 40 =", "Answer:", "120 euros.", is_stepwise=True).run("Three of A-17 cost?")
    assert run.answer == "120 euros."


def test_propose_gives_the_calls_that_need_no_result(agent):
    calls = "".join(f'Call: status(order="{order}")\n' for order in ("A-17", "B-18", "C-19"))
    proposed = agent(f"Thought: Both.\n{calls}Wait.", is_stepwise=True).propose("How are A-17 and B-18?")
    assert [call.arguments["order"] for call in proposed] == ["A-17", "B-18"]


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("58 < 10", "False"),
        ("max([3, 9]) ** 2", "81"),
        ("date(2031, 3, 14) + days(20)", "2031-04-03, a Thursday"),
        ("2031-03-04 + 10", "2031-03-14"),
        ("2031-08-05 - 2031-07-24", "12 days"),
        ("2000-15", "1985"),
        ("date(2031, 3, 14) - date(2031, 1, 1)", "72 days"),
        *(
            (wrong, "Error")
            for wrong in ("1 / 0", "9 ** 9 ** 9", "(3999999 ** 3999999)", "[1] * 10 ** 9", "x.y", "1 <<9")
        ),
    ],
)
def test_the_calculator(expression, result):
    assert calculate(expression).startswith(result)


def test_an_error_that_repeats_a_value_in_other_letters_leads_to_a_look_up():
    def count(shelf: str) -> int:
        """Count the books on a shelf."""
        return {"S-4": 3}[shelf.upper()]

    script = [calling('count(shelf="maps")'), " shelves gives.\n", "Call: shelves()\nWait."]
    agent = stepwise([*script, calling('count(shelf="S-4")'), ANSWER, "Three."], shelves, count)
    assert agent.run("How many maps are there?").answer == "Three."


def test_an_answer_does_not_go_on_to_repeat_the_request():
    script = [calling("shelves()"), ANSWER, "Two.\n\nThe request was: How many shelves?"]
    assert stepwise(script, shelves).run("How many shelves?").answer == "Two."
