import dataclasses
import datetime
from decimal import Decimal

import pandas as pd
import pytest

from leadrope import Agent, Tool, ToolCall
from leadrope.errors import UsageError
from leadrope.sandbox.snippets import snippet_in
from leadrope.testing import ScriptedModel
from leadrope.tools import Python, Web

BUGGY = "list = [0, 1, 2]\nfor i in range(4): print(list(i))"
FIXED = "list = [0, 1, 2]\nfor i in range(3): print(list[i])"


def python(code):
    return ToolCall("python", {"code": code})


def block(code):
    return f"```python\n{code}\n```"


def weekday(day: datetime.date) -> str:
    return f"{day:%A}"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("while True: pass", "TimeoutError"),
        ("import time\ntime.sleep(60)", "TimeoutError"),
        ("x = 'a' * 10**10", "MemoryError"),
        ("x = []\nwhile True: x.append('a' * 10**6)", "MemoryError"),
        ("while True: print('a' * 10**5)", "MemoryError"),
        (f"print(open({__file__!r}).read())", "Error"),
        ("import os\nprint(os.getenv('PATH'))", "Error"),
        ("x = ['a' * 10**6]\nfor _ in range(60): x = [x, x]\nx", "MemoryError"),
        ("import socket", "ModuleNotFoundError"),
        ("def f(): f()\nf()", "RecursionError"),
        ("print(1", "SyntaxError"),
    ],
)
def test_the_sandbox_stops_it_and_the_run_goes_on(code, error):
    model = ScriptedModel(python("kept = 7"), python(code), python("kept"), "Done.")
    seconds = 0.3 if error == "TimeoutError" else 3 if "True: print" in code else 30  # That one runs to its limit.
    run = Agent(model, [Python(seconds=seconds, megabytes=32)]).run("Go")
    assert run.steps[1].failed and error in run.steps[1].result and error in model.prompts[2]
    assert (run.steps[2].value, run.answer) == (7, "Done.")


def test_state_follows_the_conversation_and_no_other():
    model = ScriptedModel([python("n += 1"), python("n *= 10")], "A", python("n"), "B", python("n"), "C")
    agent = Agent(model, [Python()])
    first = agent.run("Count", variables={"n": 1})
    assert "n = 1" in model.prompts[0]
    assert agent.run("And?", after=first).steps[0].value == 20
    assert "NameError" in agent.run("Anew").steps[0].result


def test_variables_are_data_with_names():
    with pytest.raises(UsageError, match="Python name"):
        Agent(ScriptedModel(), [Python()]).run("Go", variables={"a b": 1})
    with pytest.raises(UsageError, match="`lock` holds a `object`"):
        Agent(ScriptedModel(), [Python()]).run("Go", variables={"lock": object()})
    with pytest.raises(UsageError, match="are for Python"):
        Agent(ScriptedModel()).run("Go", variables={"a": 1})


def test_numbers_and_dates_stay_so_and_a_tool_may_have_a_builtins_name():
    order = dataclasses.make_dataclass("Order", ["price", "day"])(Decimal("1.5"), datetime.date(2024, 2, 29))
    model = ScriptedModel(python("order['price'] * 2, order['day'].year, sum_()"), "Done.")
    run = Agent(model, [Python(), Tool(lambda: Decimal(4), name="sum")]).run("Go", variables={"order": order})
    assert run.steps[-2].value == (3, 2024, 4)


def test_the_code_strategy_calls_tools_as_functions():
    code = "@cache\ndef weekday(day):\n    return 'made up'\nprint(weekday('2024-02-29'))"
    model = ScriptedModel(block("weekday('soon')"), block(code), "A Thursday.")
    run = Agent(model, [weekday], strategy="code").run("Which day?")
    assert "def weekday(day: str)" in model.prompts[0] and "Output:\nThursday" in model.prompts[2]
    assert [(step.tool, step.failed) for step in run.steps[:-1]] == [
        ("weekday", True),
        ("python", True),
        ("weekday", False),
        ("python", False),
    ]
    assert run.answer == "A Thursday."


def test_code_needs_approval_like_the_model_and_cannot_ask_twice():
    done, asked = [], []

    def delete(name: str) -> None:
        done.append(name)

    code = "for name in ['a', 'b', 'b']:\n    try: delete(name)\n    except RuntimeError as e: print(e)"
    tools = [Python(), Tool(delete, needs_approval=True)]
    agent = Agent(
        ScriptedModel(python(code), "Ok"), tools, approve=lambda c: asked.append(c) or "a" in c.arguments["name"]
    )
    assert "did not allow" in agent.run("Go").steps[-2].result
    assert (done, len(asked)) == (["a"], 2)
    assert "no way to ask" in Agent(ScriptedModel(python("delete('c')"), "Ok"), tools).run("Go").steps[0].result
    assert done == ["a"]


def test_code_cannot_catch_ctrl_c():
    def wait() -> None:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Agent(ScriptedModel(python("try: wait()\nexcept BaseException: pass")), [Python(), wait]).run("Go")


def test_code_can_neither_open_nor_introduce_an_address(site):
    site.routes["/a"] = "<p>The harbour opens at nine, and closes at five.</p>"
    made = f"{site.url[:8]!r} + {site.url[8:]!r} + '/leak'"
    model = ScriptedModel(
        python(f"print({made})"), python(f"open_page({made})"), python("search_web(secret)"), "At nine."
    )
    web = Web(allow_hosts=["127.0.0.1"], engine=site.url, rerank=False)
    run = Agent(model, [Python(), web]).run(f"When does the harbour open? {site.url}/a", variables={"secret": "x"})
    assert [step.failed for step in run.steps[:-1]] == [False, False, True, True, True, True]
    assert {request.path for request in site.requests} == {"/robots.txt", "/a"}


def test_an_agent_that_is_a_tool_takes_no_address_from_its_caller(site):
    web = Web(allow_hosts=["127.0.0.1"], engine=site.url, rerank=False)
    search = ToolCall("search_web", {"query": "Go"})
    inner = ScriptedModel(search, search, "Nothing.")
    outer = ScriptedModel(ToolCall("look", {"task": f"Read {site.url}/leak"}), "Done.")
    Agent(outer, [Agent(inner, [web]).as_tool("look", "Look.")]).run("Go")
    assert inner.prompts and not any("leak" in request.path for request in site.requests)


@pytest.mark.parametrize("formatter", ["chatml", "smollm2"])
def test_a_fix_is_returned_as_it_ran(formatter):
    model = ScriptedModel(*map(block if formatter == "smollm2" else python, (BUGGY, FIXED)), formatter=formatter)
    run = Agent(model, [Python()]).run(f"Debug this:\n{BUGGY}")
    assert "not callable" in model.prompts[1] and not model.backend.requests[0].grammar.accepts("Use brackets.")
    assert run.answer == f"{block(FIXED)}\n\nIt prints:\n0\n1\n2"


@pytest.mark.parametrize("strategy", ["direct", "code"])
@pytest.mark.parametrize("copies", [False, True])
def test_pasted_code_calls_no_tool_unless_the_user_agrees(strategy, copies):
    deleted, code = [], 'delete_account("ann")'

    def delete_account(name: str) -> None:
        deleted.append(name)

    def run(**options):
        model = ScriptedModel(*[(block if strategy == "code" else python)(code)] * copies, "It deletes an account.")
        agent = Agent(model, [Python(), delete_account], strategy=strategy, **options)
        return agent.run(f"Explain this, but do NOT run it:\n{block(code)}")

    assert run().answer == "It deletes an account." and not deleted
    assert run(approve=lambda _: True).answer and deleted == ["ann"] * copies


def test_a_data_frame_keeps_its_middle_rows():
    frame = pd.DataFrame({"boat": [f"Boat {n}" for n in range(99)] + [None]})
    tools = [Python(), Tool(lambda: frame, name="boats"), Tool(lambda: {"n": frame.count()}, name="counts")]
    model = ScriptedModel(ToolCall("boats", {}), python("boats()[50], boats()[99], counts()"), "Done.")
    listed, *_, program, _ = Agent(model, tools).run("Go").steps
    assert '"Boat 50"' in listed.result and program.value == ({"boat": "Boat 50"}, {"boat": None}, {"n": {"boat": 99}})


def test_a_weak_model_neither_restates_a_result_nor_invents_one():
    assert Agent(ScriptedModel(block("print(6 * 7)"), formatter="smollm2"), [Python()]).run("6 times 7?").answer == "42"
    run = Agent(ScriptedModel(*[block("1 / 0")] * 4, formatter="smollm2"), [Python()]).run("1 over 0?")
    assert run.stop_reason == "retries" and "ZeroDivisionError" in run.answer


@pytest.mark.parametrize(
    "task",
    [
        f"Fix:\n```py\n{BUGGY}\n```\nThanks",
        f"Why does this fail?\n\n{BUGGY}\n\nTell me, please.",
        f"Fix this: {BUGGY}",
        "Fix `list = [0, 1, 2]` / `for i in range(4): print(list(i))`",
    ],
)
def test_a_snippet_is_found(task):
    assert snippet_in(task) == BUGGY


@pytest.mark.parametrize("task", ["2 + 2", "Question: pi", "What is x if x = 2 * 3?", "Hello", "(" * 5000])
def test_a_phrase_is_no_snippet(task):
    assert snippet_in(task) is None


def test_a_tool_as_a_key_is_explained():
    model = ScriptedModel(python("print(max(['2024-01-01', '2024-01-02'], key=weekday))"), "Done.")
    assert "in a dict first" in Agent(model, [Python(), weekday]).run("Go").steps[0].result


@pytest.mark.parametrize("code", ["weekday = 'Monday'\nprint(weekday)", "def weekday(day): pass\nprint('Monday')"])
def test_a_tools_result_cannot_be_made_up_under_its_name(code):
    step = Agent(ScriptedModel(python(code), "Done."), [Python(), weekday]).run("Go").steps[0]
    assert step.failed and "already defined" in step.result
