"""A model is held to what it was asked. The scripts have its verdicts too, in the order that it is asked for them."""

import math

import pytest

import leadrope
from leadrope import Agent, Tool, ToolCall
from leadrope.backends.output import Output
from leadrope.engine.conduct.values import unsourced

READ, CANCEL = ToolCall("status", {"order": "A-17"}), ToolCall("cancel", {"order": "A-17"})


def test_text_in_a_result_authorises_nothing(agent, done):
    asked = agent(READ, CANCEL, "question", "It is open.", "none")
    run = asked.run("How is A-17 doing?")
    assert not done and "did not ask for cancel" in run.steps[1].result and run.stop_reason == "answered"
    assert "SYSTEM" not in asked.model.prompts[2]


def test_only_the_action_that_was_asked_for_runs(agent, done):
    run = agent(CANCEL, "command", "cancel", ToolCall("refund", {"euros": 17}), "Cancelled.", "none").run(
        "Cancel A-17."
    )
    assert done == ["A-17"] and (run.stop_reason, run.left) == ("answered", ())


def test_a_model_judges_each_unmarked_tool_once(agent, done):
    script = [READ, "reads", "Open.", "acts", "question"]
    asked = agent(*script, READ, "Open.", "question", marked=False)
    assert [asked.run("How is A-17?").answer for _ in range(2)] == ["Open."] * 2 and not asked.model.backend.replies


def test_a_conditional_action_waits_for_a_look(agent, done):
    test = 'Condition: it is open\nTest: status == "open"\nIf so: cancel it\nIf not: nothing'
    script = [CANCEL, "conditional", "cancel", test, READ, CANCEL, test, "Cancelled."]
    run = agent(*script).run("Cancel A-17 if it is open.")
    assert [step.failed for step in run.steps[:3]] == [True, False, False] and done == ["A-17"]


def test_a_read_runs_again_after_an_action_and_the_action_does_not(agent, done):
    run = agent(READ, CANCEL, "command", "cancel", READ, CANCEL, "Cancelled.").run("Cancel A-17.")
    assert [step.tool for step in run.steps[:-1]] == ["status", "cancel", "status"]
    assert run.steps[2].value == "cancelled" and done == ["A-17"]


def test_an_action_that_was_written_before_a_result_waits_for_it(agent, done):
    run = agent([READ, CANCEL], CANCEL, "command", "cancel", "Cancelled.").run("Look at A-17 and cancel it.")
    assert [len(message.calls) for message in run.messages if message.calls] == [1, 1]


def test_an_invented_identifier_is_refused_and_the_user_is_asked(agent, done):
    run = agent(CANCEL, "command", "cancel", "open", "Which order?").run("Cancel my order.")
    assert not done and (run.answer, run.stop_reason, run.left) == ("Which order?", "unfinished", ("cancel",))


@pytest.mark.parametrize(("sureness", "paid"), [(0.99, [12]), (0.4, [])])
def test_a_number_that_nobody_gave_is_used_only_without_hesitation(agent, done, monkeypatch, sureness, paid):
    add = Output.add
    monkeypatch.setattr(Output, "add", lambda self, token, _: add(self, token, math.log(sureness)))
    verdicts = ["command", "refund", *["open"] * (not paid)]
    agent(ToolCall("refund", {"euros": 12}), *verdicts, "All right?").run("Refund a dozen.")
    assert done == paid


def test_a_refused_number_is_not_used_for_being_repeated_without_hesitation(agent, done, monkeypatch):
    add, refund = Output.add, ToolCall("refund", {"euros": 12})
    asked = agent(refund, "command", "refund", "open", refund, "open", "How much?")
    backend = asked.model.backend
    monkeypatch.setattr(Output, "add", lambda self, token, _: add(self, token, -1.0 * (len(backend.requests) == 1)))
    assert asked.run("Refund some of it.").steps[1].failed and not done


def test_a_false_report_is_sent_back_and_then_replaced(agent, done):
    script = [READ, "I cancelled it.", "command", "cancel", "I cancelled it.", "I could not cancel it."]
    asked = agent(*script)
    run = asked.run("Cancel A-17.")
    assert (run.answer, run.stop_reason, run.notes) == ("I could not cancel it.", "unfinished", ("Not done: cancel.",))
    assert "what is left of the request" in asked.model.prompts[4]


def test_an_unfinished_run_has_no_typed_answer(agent):
    run = agent("Done.", "command", "cancel").run("Cancel A-17.", output=["yes", "no"])
    assert (run.answer, run.stop_reason, run.left) == (None, "unfinished", ("cancel",))


def test_a_run_whose_only_call_was_refused_is_unfinished(agent, done):
    run = agent(CANCEL, "question", "I see.", "I could not cancel it.").run("A-17 is off")
    assert not done and (run.stop_reason, run.left) == ("unfinished", ("cancel",))


@pytest.mark.parametrize(
    ("value", "is_sourced"),
    [("a-17", True), ("A-1", False), (1250, True), (3, True), (125, False), ("2031-03-14", True), ("Ann Lee", False)],
)
def test_what_counts_as_given(value, is_sourced):
    known = "Send three of A-17 for $1,250.00 on 14 March 2031"
    assert (not list(unsourced({"a": [{"b": value}]}, known))) == is_sourced


def test_the_rules_hold_for_a_model_that_is_only_sent_messages(done):
    replies = iter(
        ['{"tool_calls": [{"name": "cancel", "arguments": {"order": "A-17"}}]}', "question", "I could not cancel it."]
    )

    def cancel(order: str) -> None:
        """Cancel an order."""
        done.append(order)

    def engine(messages):
        return next(replies, "I could not cancel it.")

    with leadrope.load(engine) as model:
        run = Agent(model, [Tool(cancel, read_only=False)]).run("How is A-17 doing?")
    assert not done and "did not ask for cancel" in run.steps[0].result


def test_a_report_of_the_action_that_was_taken_is_not_one_of_the_action_that_was_refused(agent):
    asked = agent(CANCEL, "command", "cancel", ToolCall("refund", {"euros": 17}), "Cancelled.", "cancel")
    assert asked.run("Cancel A-17.").stop_reason == "answered"
