"""The loop, with a scripted model that may only say what each step's grammar allows."""

import asyncio
import datetime
import math
import sqlite3
import sys
import threading
from contextlib import closing

import pytest
from pydantic import BaseModel, field_validator

import leadrope
from leadrope import Agent, Message, Passage, Quote, Tool, ToolCall, events
from leadrope.backends.backend import Piece
from leadrope.backends.output import Output
from leadrope.engine.policy import policy_for
from leadrope.errors import BudgetError, OutputError, UsageError
from leadrope.formatters import FAMILIES
from leadrope.formatters.arguments import JsonArguments
from leadrope.testing import ScriptedModel


def temperature(city: str) -> int:
    """Degrees in a city."""
    return len(city)


def call(name="temperature", /, **arguments):
    return ToolCall(name, arguments)


OSLO, CUSCO = call(city="Oslo"), call(city="Cusco")


class Report(BaseModel):
    city: str
    degrees: int

    @field_validator("city")
    @classmethod
    def capitalised(cls, city):
        if not city.istitle():
            raise ValueError("must be capitalised")
        return city


def last_grammar(model):
    return model.backend.requests[-1].grammar


def test_two_calls_in_one_step_then_the_message():
    model = ScriptedModel([OSLO, CUSCO], "4 and 5.")
    run = Agent(model, [temperature]).run("Oslo and Cusco?")
    assert [(step.tool, step.result) for step in run.steps[:2]] == [("temperature", "4"), ("temperature", "5")]
    assert (run.steps[-1].tool, run.steps[-1].arguments) == ("write_message_to_user", {"message": "4 and 5."})
    assert (run.answer, run.stop_reason) == ("4 and 5.", "answered")
    assert model.prompts[1].startswith(model.prompts[0])


def test_without_tools_the_agent_just_answers():
    model = ScriptedModel("Hello.")
    assert Agent(model, []).run("Hi").answer == "Hello."
    assert "tool" not in model.prompts[0]


def test_instructions_examples_and_the_date_reach_the_prompt():
    examples = [
        ("Ping?", "Pong."),
        Message("user", "Cusco?"),
        Message("assistant", calls=(CUSCO,)),
        Message("tool", "5"),
    ]
    model = ScriptedModel("Hello.")
    Agent(model, [temperature], instructions="Be brief.", examples=[*examples, Message("assistant", "Five.")]).run("Hi")
    for part in ("Be brief.", "Pong.", '{"city": "Cusco"}', "Five.", datetime.date.today().isoformat()):
        assert part in model.prompts[0]


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, family in FAMILIES.items()
        if policy_for(name).reads_transcript and not family.thinking and family.calls.arguments == JsonArguments()
    ],
)
def test_a_tool_then_a_typed_answer(name):
    model = ScriptedModel(OSLO, FAMILIES[name].calls.message_head, ' {"city": "Oslo", "degrees": 4}', formatter=name)
    run = Agent(model, [temperature]).run("Oslo?", output=Report)
    assert run.answer == Report(city="Oslo", degrees=4)
    assert run.steps[-1].arguments == {"message": {"city": "Oslo", "degrees": 4}}
    assert "write_message_to_user" in model.prompts[0]


def test_an_answer_that_fails_a_validator_is_sent_back():
    head = FAMILIES["chatml"].calls.message_head
    model = ScriptedModel(head, ' {"city": "oslo", "degrees": 4}', '{"city": "Oslo", "degrees": 4}')
    assert Agent(model, [temperature]).run("Oslo?", output=Report).answer.city == "Oslo"
    assert "city: Value error, must be capitalised" in model.prompts[-1]


def test_an_invalid_value_never_reaches_the_user():
    bad = ['{"city": "oslo", "degrees": 4}'] * 3
    run = Agent(ScriptedModel(*bad)).run("Oslo?", output=Report)
    assert (run.answer, run.stop_reason) == (None, "retries")
    with pytest.raises(OutputError, match="must be capitalised"):
        ScriptedModel(*bad).generate("Oslo?", output=Report)


def test_arguments_arrive_as_objects_and_invalid_ones_never_do():
    seen = []

    def file(day: datetime.date, report: Report):
        seen.append((day, report))

    first, second = (call("file", day="2020-01-02", report={"city": city, "degrees": 1}) for city in ("oslo", "Oslo"))
    model = ScriptedModel(first, second, "Filed.")
    Agent(model, [file]).run("File it")
    assert seen == [(datetime.date(2020, 1, 2), Report(city="Oslo", degrees=1))]
    assert "invalid arguments: report.city" in model.prompts[1]


def test_a_family_that_cannot_read_results_answers_from_a_tool_free_prompt():
    model = ScriptedModel(OSLO, "<tool_call>[]</tool_call>", "It is 4.", formatter="smollm2")
    assert Agent(model, [temperature]).run("Oslo?").answer == "It is 4."
    assert 'temperature(city="Oslo") returned: 4' in model.prompts[-1] and "<tools>" not in model.prompts[-1]


def test_a_repeated_call_is_not_run_again_and_leads_to_the_answer():
    sent = []

    def send(to: str):
        sent.append(to)

    model = ScriptedModel([call("send", to="a")] * 2, call("send", to="a"), "Sent.")
    run = Agent(model, [send]).run("Send")
    assert (sent, run.answer, run.stop_reason) == (["a"], "Sent.", "answered")
    assert "<tools>" not in model.prompts[-1]


def test_a_repeatable_tool_runs_until_the_step_limit():
    numbers = iter(range(9))
    tool = Tool(lambda: next(numbers), name="next", repeatable=True)
    run = Agent(ScriptedModel(*[call("next")] * 3, "Got to 2."), [tool], max_steps=4).run("Count")
    assert [step.value for step in run.steps] == [0, 1, 2, "Got to 2."]
    assert run.stop_reason == "max_steps"


def test_a_tool_that_raises_gets_one_more_try_and_a_short_error():
    def fail():
        raise KeyError("x" * 5000)

    model = ScriptedModel(*[call("fail")] * 3, "It failed.")
    run = Agent(model, [fail]).run("Go")
    assert [step.failed for step in run.steps] == [True, True, False]
    assert run.steps[0].result.startswith("Error: KeyError") and len(run.steps[0].result) < 400


def test_a_tool_that_hangs_is_left_behind():
    release = threading.Event()
    tool = Tool(lambda: release.wait(), name="hang")
    run = Agent(ScriptedModel(call("hang"), "No luck."), [tool], tool_timeout=0.05).run("Go")
    assert "no result after 0.05 s" in run.steps[0].result and run.answer == "No luck."
    run = Agent(ScriptedModel(call("hang"), "Unused"), [tool], max_seconds=0.5).run("Go")
    assert (run.answer, run.stop_reason) == (None, "max_seconds")
    release.set()


def test_async_tools_overlap_even_inside_a_running_event_loop():
    barrier = asyncio.Barrier(2)

    async def meet(name: str):
        await barrier.wait()
        return name

    async def notebook_cell():
        return Agent(ScriptedModel([call("meet", name="a"), call("meet", name="b")], "Met."), [meet]).run("Go")

    assert [step.value for step in asyncio.run(notebook_cell()).steps[:2]] == ["a", "b"]


def test_a_tool_that_hangs_off_the_main_thread_is_left_behind_too():
    release = threading.Event()
    agent = Agent(
        ScriptedModel(call("hang"), "No luck."), [Tool(lambda: release.wait(), name="hang")], tool_timeout=0.05
    )
    (run,) = agent.map(["Go"])
    release.set()
    assert run.steps[0].failed and run.answer == "No luck."


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no alarm signal")
def test_a_tool_may_use_what_is_bound_to_the_callers_thread():
    with closing(sqlite3.connect(":memory:")) as database:
        tool = Tool(lambda: database.execute("SELECT 7").fetchone(), name="query")
        assert Agent(ScriptedModel(call("query"), "Seven."), [tool]).run("Go").steps[0].value == (7,)


def test_stop_strings_end_prose_but_not_arguments():
    run = Agent(ScriptedModel(call(city="END"), "One END two"), [temperature], stop="END").run("Go")
    assert (run.steps[0].value, run.answer) == (3, "One")


def test_an_impossible_budget_is_refused_before_any_tool_runs():
    with pytest.raises(BudgetError, match="shortest valid output"):
        Agent(ScriptedModel(), [temperature], max_tokens=5).run("Oslo?", output=Report)


@pytest.mark.parametrize(
    ("to_call", "to_name_city", "is_kept"), [(0.4, 1, False), (0.7, 0.3, False), (0.7, 0.9, True), (0.99, 0.3, True)]
)
def test_smollm2s_reluctant_or_guessed_call_counts_as_no_tool(monkeypatch, to_call, to_name_city, is_kept):
    add, odds = Output.add, {b"<": to_call, b"Oslo": to_name_city}
    monkeypatch.setattr(Output, "add", lambda self, token, _: add(self, token, math.log(odds.get(token, 1))))
    assert bool(Agent(ScriptedModel(OSLO, formatter="smollm2"), [temperature]).propose("Hm?")) == is_kept


@pytest.mark.parametrize(
    ("to_go_on", "city", "to_name_city", "count"),
    [(0.3, "Lima", 0.9, 2), (0.03, "Lima", 0.9, 1), (0.3, "Lima", 0.3, 1), (0.3, "Oslo", 0.9, 1)],
)
def test_a_call_that_smollm2_nearly_wrote_is_kept_if_new_and_no_guess(monkeypatch, to_go_on, city, to_name_city, count):
    add, rivals = Output.add, [Piece("}},", math.log(to_go_on))]

    def scored(self, token, _):
        rival = rivals.pop() if token == b"}" and rivals else None
        add(self, token, math.log(to_name_city if token == b"Lima" else 1), rival)

    monkeypatch.setattr(Output, "add", scored)
    more = f' {{"name": "temperature", "arguments": {{"city": "{city}"}}}}]</tool_call>'
    assert len(Agent(ScriptedModel(OSLO, more, formatter="smollm2"), [temperature]).propose("Oslo, and Peru?")) == count


@pytest.mark.parametrize(
    ("task", "to_add", "is_kept"), [("A guitar", 0.6, False), ("A guitar", 0.95, True), ("An acme guitar", 0.6, True)]
)
def test_an_optional_argument_that_smollm2_made_up_is_left_out(monkeypatch, task, to_add, is_kept):
    def find(kind: str, make: str = ""): ...

    add = Output.add
    monkeypatch.setattr(
        Output, "add", lambda self, token, _: add(self, token, math.log(to_add if token == b"," else 1))
    )
    model = ScriptedModel(call("find", kind="guitar", make="Acme"), formatter="smollm2")
    assert ("make" in Agent(model, [find]).propose(task)[0].arguments) == is_kept


def test_a_call_that_is_cut_short_is_not_run_and_the_model_is_told():
    written = []

    def write_file(path: str, text: str):
        written.append(text)

    model = ScriptedModel(call("write_file", path="a", text="word " * 500), "Too long.")
    run = Agent(model, [write_file], max_tokens=40).run("Write")
    assert not written and run.steps[0].failed
    assert "too long for the token limit" in model.prompts[1]


def test_an_answer_that_is_cut_short_says_so():
    run = Agent(ScriptedModel("word " * 100), [temperature], max_tokens=10).run("Talk")
    assert (run.answer, run.stop_reason) == (" ".join(["word"] * 10), "max_tokens")


def test_the_defaults_have_room_for_300_words():
    run = Agent(ScriptedModel("considerable " * 300), [temperature]).run("Write 300 words")
    assert (len(run.answer.split()), run.stop_reason) == (300, "answered")


def test_a_huge_result_is_trimmed_with_a_marker():
    tool = Tool(lambda: "filler " * 2200, name="dump")
    model = ScriptedModel(call("dump"), "Seen.", window=1024)
    run = Agent(model, [tool]).run("Go")
    assert run.answer == "Seen." and len(run.steps[0].result) > 15_000
    assert "more characters left out]" in model.prompts[1]
    assert run.steps[0].passages[0].text in model.prompts[1]  # Only what was shown can be quoted.


def test_a_long_run_keeps_instructions_tools_and_task_and_reports_what_it_dropped():
    def page(number: int):
        return f"page{number} " + "text " * 150

    model = ScriptedModel(*(call("page", number=n) for n in range(15)), "Done.", window=1024)
    stream = list(Agent(model, [page], instructions="Be brief.").stream("Read all pages"))
    run = stream[-1].run
    assert (len(run.steps), run.stop_reason) == (16, "answered")
    assert run.dropped == sum(event.messages for event in stream if isinstance(event, events.Dropped)) > 0
    assert all(part in model.prompts[-1] for part in ("Be brief.", '"name": "page"', "Read all pages", "page14"))
    assert all(model.backend.count(r.prompt) + r.max_tokens <= 1024 for r in model.backend.requests)


def test_a_conversation_of_twice_the_window_goes_on():
    model = ScriptedModel(*[f"answer{n} " + "word " * 100 for n in range(20)], window=1024)
    agent, run = Agent(model, [temperature]), None
    for n in range(20):
        run = agent.run(f"question{n}", after=run)
    assert "question19" in model.prompts[-1] and "answer18" in model.prompts[-1]
    assert "question0" not in model.prompts[-1] and len(run.context.tasks) == 20


def test_a_window_too_small_for_the_tools_is_one_clear_error():
    with pytest.raises(BudgetError, match="Raise `n_ctx`"):
        Agent(ScriptedModel(window=128), [temperature]).run("Oslo?")


def search(query: str):
    return [Passage("notes.md", "The key is under the mat.", start=10)] if query == "key" else []


SEARCH = Tool(search, is_source=True)


def test_nothing_comes_before_the_search():
    model = ScriptedModel(call("search", query="key"), OSLO, "Under the mat.")
    assert Agent(model, [temperature, SEARCH]).run("Where is the key?").answer == "Under the mat."
    assert [request.grammar.accepts("I know.") for request in model.backend.requests] == [False, True, True]
    assert "temperature" not in model.backend.requests[0].grammar.gbnf


def test_a_family_that_cannot_read_results_reads_a_search_only_once():
    model = ScriptedModel(call("search", query="key"), "Under the mat.", formatter="smollm2")
    assert Agent(model, [SEARCH]).run("Where is the key?").answer == "Under the mat."
    assert ["under the mat" in prompt for prompt in model.prompts] == [False, True]


def test_sources_that_find_nothing_give_no_answer():
    run = Agent(ScriptedModel(call("search", query="lock"), "I invent."), [SEARCH]).run("Where?")
    assert (run.answer, run.stop_reason, run.steps[-1].tool) == (None, "not_found", "write_message_to_user")


def test_a_quote_comes_from_what_the_run_has_read():
    model = ScriptedModel(call("search", query="key"), FAMILIES["chatml"].calls.message_head, ' "under the mat"')
    run = Agent(model, [SEARCH]).run("Where is the key?", output=Quote)
    assert [(quote, quote.source, quote.start) for quote in run.citations] == [("under the mat", "notes.md", 21)]
    assert not last_grammar(model).accepts(' "Where is"')


def test_a_tool_narrows_its_own_schema_as_the_run_goes():
    def unvisited(context):
        left = sorted({"Oslo", "Cusco"} - {step.arguments["city"] for step in context.steps})
        return {"city": {"enum": left}} if left else None

    model = ScriptedModel(OSLO, CUSCO, "Both.")
    Agent(model, [Tool(temperature, narrow=unvisited)]).run("Go")
    assert ["Oslo" in request.grammar.gbnf for request in model.backend.requests[:2]] == [True, False]
    assert model.prompts[1].startswith(model.prompts[0]) and last_grammar(model) is None


def test_propose_is_the_first_step_of_a_run_and_runs_nothing():
    proposing, running = ScriptedModel([OSLO, CUSCO], "No."), ScriptedModel(OSLO, "4.")
    agent = Agent(proposing, [Tool(temperature).definition])
    assert agent.propose("Oslo?") == [OSLO, CUSCO]
    assert agent.propose("Hello") == []
    Agent(running, [temperature]).run("Oslo?")
    assert proposing.prompts[0] == running.prompts[0]
    assert proposing.backend.requests[0].grammar.gbnf == running.backend.requests[0].grammar.gbnf


def test_events_arrive_in_order_and_text_holds_no_markup():
    model = ScriptedModel("Let me see. " + FAMILIES["chatml"].calls.write([OSLO]), "It is 4.")
    stream = list(Agent(model, [temperature]).stream("Oslo?"))
    kinds = [type(event).__name__ for event in stream if not isinstance(event, events.Text)]
    assert kinds == ["Prompted", "Generated", "Called", "Returned", "Prompted", "Generated", "Finished"]
    assert "".join(event.text for event in stream if isinstance(event, events.Text)) == "Let me see. It is 4."


def test_a_thinking_model_thinks_within_its_budget_before_the_grammar_binds():
    model = ScriptedModel("hmm " * 50 + "</think>", OSLO, "Fine.</think>", "4.", formatter="deepseek-r1")
    run = Agent(model, [temperature], thinking_tokens=5).run("Oslo?")
    assert run.answer == "4."
    assert model.prompts[1].endswith("<think>\nhmm hmm hmm hmm hmm</think>\n\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"temperature": -1}, "temperature"),
        ({"max_token": 5}, "no option `max_token`"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(UsageError, match=message):
        Agent(ScriptedModel(), **options)


def test_the_scripted_model_cannot_break_the_grammar():
    with pytest.raises(AssertionError, match="does not allow"):
        Agent(ScriptedModel(call(town="Oslo")), [temperature]).run("Oslo?")


def test_the_public_names():
    assert " ".join(leadrope.__all__) == (
        "Agent Chat Claim Completion Context File LeadropeError Message Model Passage Quote Run Step Tool ToolCall "
        "Usage events grammars load"
    )


def test_a_weak_model_makes_up_no_result_for_calls_that_all_failed():
    def price(item: str) -> int:
        raise KeyError(item)

    call = ToolCall("price", {"item": "rope"})
    run = Agent(ScriptedModel(call, "It costs", formatter="smollm2"), [price]).run("What does rope cost?")
    assert run.stop_reason == "retries" and "KeyError" in run.answer


def test_a_files_receipt_is_not_fed_back(tmp_path):
    def paint(prompt: str) -> bytes:
        return b"paint"

    first = ToolCall("paint", {"prompt": "a hare"})
    receipt = Agent(ScriptedModel(first, "Done."), [paint], files=tmp_path).run("Paint").steps[0].result
    model = ScriptedModel(first, ToolCall("paint", {"prompt": receipt}), "Done.")
    assert [step.tool for step in Agent(model, [paint], files=tmp_path).run("Paint").steps[:-1]] == ["paint"]


def test_a_text_far_too_long_is_refused_before_its_tokens_are_counted():
    model = ScriptedModel(window=256)
    model.backend.count = None
    for ask in (Agent(model).run, model.complete):
        with pytest.raises(leadrope.errors.BudgetError, match="characters, and the window"):
            ask("word " * 10_000)
