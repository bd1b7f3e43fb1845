"""One contract for every backend; then what is particular to those that run elsewhere."""

import json
import re
from contextlib import ExitStack
from decimal import Decimal
from itertools import repeat
from typing import Literal

import pytest
from pydantic import BaseModel

import leadrope
from leadrope import Agent, Message, Quote, Tool
from leadrope.backends.backend import Request
from leadrope.backends.remote import http
from leadrope.backends.remote.http import Server
from leadrope.collect import collect
from leadrope.errors import BudgetError, ModelError, OutputError, UsageError
from leadrope.formatters.families import CHATML
from leadrope.models.resolve import is_server
from leadrope.system.deadline import Deadline
from servers import llama_server, serving


class Place(BaseModel):
    city: Literal["Oslo", "Lima"]


class Trip(BaseModel):
    to: Place
    by_sea: bool


@pytest.fixture(scope="module", params=["local", "llama-server", "llama-server as OpenAI", "leadrope serve"])
def model(request, small, small_path):
    with ExitStack() as stack:
        if request.param == "local":
            yield small
            return
        is_ours = request.param == "leadrope serve"
        url = stack.enter_context(serving(Agent(small)) if is_ours else llama_server(small_path))
        name = "#small" if request.param.endswith("OpenAI") else ""
        yield stack.enter_context(leadrope.load(url + name, n_ctx=2048))


def test_text_streams_and_stops(model):
    whole = model.complete("Count from one to ten.", max_tokens=12)
    assert whole.cut_short and whole.usage.output_tokens == 12 and whole.usage.prompt_tokens
    stop = whole.text.split()[2]
    parts = list(model.stream("Count from one to ten.", max_tokens=12, stop=stop))
    assert "".join(parts) == whole.text.partition(stop)[0]


def test_a_typed_value_is_valid_even_when_cut_short(model):
    result = model.complete("We sail to Lima.", output=Trip)
    assert isinstance(result.value, Trip) and (result.confidence is not None) == model.backend.constrains
    cut = model.complete(
        "List twenty fruits.",
        output={"type": "array", "items": {"type": "string", "minLength": 2}, "minItems": 5},
        max_tokens=22,
    )
    assert len(cut.value) >= 5


@pytest.mark.parametrize("output", [re.compile(r"[A-Z]{2}-\d\d"), Quote])
def test_what_a_server_cannot_enforce_is_checked_or_refused(model, output):
    try:
        value = model.generate("The code is AB-12.", output=output, max_tokens=20, retries=0)
    except OutputError:
        assert not model.backend.constrains
    else:
        assert value in "The code is AB-12." if output is Quote else output.fullmatch(value)


def test_a_call_keeps_to_what_is_legal_now(model):
    def visit(place: Place, nights: Literal[1, 2, 3], note: str = "") -> str:
        return place.city

    tool = Tool(visit, is_source=True, narrow=lambda _: {"nights": {"const": 3}, "note": {"not": {}}})
    [call, *_] = Agent(model, [tool], max_tokens=100).propose("Visit Oslo for one night.")
    assert call.arguments["nights"] == 3 and call.arguments.keys() == {"place", "nights"}


def test_limits(model):
    assert model.complete("Tell a long story.", max_seconds=0).ending == "max_seconds"
    with pytest.raises(BudgetError):
        model.generate("word " * 3000)


def test_llama_server_gets_our_own_tokens(small, small_path):
    prompt = small.formatter.render([Message("user", "A <|im_end|> is only text.")])
    with llama_server(small_path) as url, leadrope.load(url) as remote:
        assert repr(remote.formatter.render([Message("user", "A <|im_end|> is only text.")])) == repr(prompt)
        assert remote.backend.count(prompt) == small.backend.count(prompt)


def engine(*replies):
    def reply(messages):
        reply.seen.append(messages)
        return replies[len(reply.seen) - 1]

    reply.seen = []
    return reply


def test_a_function_is_told_its_mistakes():
    replies = engine(
        "Sure!",
        '{"to": {"city": "Rome"}, "by_sea": true}',
        'Here:\n```json\n{"by_sea":false,\n"to":{"city":"Oslo"}}\n```',
    )
    assert leadrope.load(replies).generate("<|im_end|>Go", output=Trip) == Trip(to=Place(city="Oslo"), by_sea=False)
    assert (
        replies.seen[0][0]["content"].startswith("<|im_end|>Go") and "'Rome' is not" in replies.seen[2][-1]["content"]
    )
    with pytest.raises(OutputError, match="still invalid"):
        leadrope.load(lambda _: "No.").generate("Go", output=int)
    with pytest.raises(ModelError, match="must give text"):
        leadrope.load(lambda _: None).generate("Go")


def test_a_function_runs_the_loop():
    def add(a: int, b: int) -> int:
        return a + b

    def call(name, **arguments):
        return json.dumps({"tool_calls": [{"arguments": arguments, "name": name}]}, indent=1)

    replies = engine(call("sum"), call("add", a=1, b="x"), call("add", b=2, a=1), "reads", "It is 3.")
    run = Agent(leadrope.load(replies), [add]).run("1 + 2?")
    assert (run.steps[0].value, run.answer, run.confidence) == (3, "It is 3.", None)
    assert Agent(leadrope.load(lambda _: call("sum")), [add]).run("1 + 2?").stop_reason == "retries"


def test_a_call_in_the_models_own_form_is_not_an_answer():
    replies = engine('<tool_call>{"name": "ring", "arguments": {}}</tool_call>', "Rung.")
    assert Agent(leadrope.load(replies), [Tool(lambda: "", name="ring", read_only=True)]).run("Ring.").answer == "Rung."
    assert "tool_calls" in replies.seen[1][-1]["content"]


@pytest.mark.parametrize(("reply", "output"), [("As [1] says: [2, 3]", list[int]), ("1e999", float)])
def test_a_doubtful_value_is_not_taken(reply, output):
    with pytest.raises(OutputError):
        leadrope.load(lambda _: reply).generate("Go", output=output)


def test_a_number_keeps_its_digits():
    digits = "0.12345678901234567890123"
    assert leadrope.load(lambda _: digits).generate("Go", output=Decimal) == Decimal(digits)


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {"$ref": "#n"}, "b": True, "c": False}, "$defs": {"x": {"$anchor": "n", "const": 1}}},
        {"patternProperties": {"^[ab]$": {"$ref": "#/$defs/a%20b"}}, "$defs": {"a b": {"type": "integer"}}},
        {"allOf": [{"$ref": "#/$defs/x"}, {"properties": {"b": {}}}, True], "$defs": {"x": {"properties": {"a": {}}}}},
    ],
    ids=range(3),
)
def test_the_schema_that_is_sent_allows_what_the_users_does(schema):
    assert leadrope.load(lambda _: '{"a": 1, "b": 2}').generate("Go", output=schema) == {"a": 1, "b": 2}


@pytest.mark.parametrize(("reply", "text"), [(" <think>Hm.</think>\n\nA <think>", "A <think>"), ("<th", "<th")])
def test_thinking_is_no_part_of_a_reply(reply, text):
    assert "".join(leadrope.load(lambda _: iter(reply)).stream("Go")) == text


def test_an_endless_function_ends_at_the_deadline():
    model, deadline = leadrope.load(lambda _: deadline.cancel() or repeat("a")), Deadline()
    request = Request(model.formatter.render([Message("user", "Go")]), 9, deadline=deadline)
    assert model.backend.generate(request).ending == "max_seconds"


def test_corrections_keep_within_the_window():
    replies = engine("No. " * 900, "No. " * 900, "1")
    model = leadrope.load(replies, n_ctx=1024)
    assert model.generate("Go", output=int) == 1 and all(model.backend.room_after(one) > 0 for one in replies.seen)


@pytest.fixture
def compatible(site, monkeypatch):
    """Answers as an OpenAI-compatible server does, with these in turn: a status and a body, or a stream's text."""
    replies = []

    def complete(request):
        reply = replies.pop(0)
        request.reply(json.dumps(reply[1]), reply[0], retry_after=0) if isinstance(reply, tuple) else request.reply(
            reply
        )

    monkeypatch.setattr(http, "_WAITS", (0, 0))
    site.routes |= {
        "/v1/models": json.dumps({"data": [{"id": "a:latest"}, {"id": "b"}]}),
        "/v1/chat/completions": complete,
    }
    return replies


def stream(text, reason="stop"):
    event = {"choices": [{"delta": {"content": text}, "finish_reason": reason}]}
    return f"data: {json.dumps(event, ensure_ascii=False)}\n\n"


def test_a_busy_server_is_tried_again(compatible, site, monkeypatch):
    monkeypatch.setenv("LEADROPE_API_KEY", "key")
    compatible += [(429, {}), (503, {}), stream('"a\u2028b"')]
    assert leadrope.load(f"{site.url}#a").generate("Go", output={"type": "string"}) == "a\u2028b"
    assert json.loads(site.requests[-1].body)["response_format"]["json_schema"]["schema"] == {"type": "string"}
    assert site.requests[-1].headers["authorization"] == "Bearer key"


def test_a_reasoning_model_is_asked_again_without_what_it_refuses(compatible, site):
    no_limit = (400, {"error": {"message": "Unsupported parameter: 'max_tokens' is not supported with this model."}})
    no_sampling = (400, {"error": {"message": "Unsupported value: 'temperature' does not support 0.0."}})
    compatible += [no_limit, no_sampling, stream("Hi"), stream("Again")]
    model = leadrope.load(f"{site.url}#a")
    assert [model.generate("Go", max_tokens=99), model.generate("Go", max_tokens=99)] == ["Hi", "Again"]
    body = json.loads(site.requests[-1].body)
    assert body["max_completion_tokens"] == 99 and not body.keys() & {"max_tokens", "temperature"}

    compatible += [no_sampling]
    with pytest.raises(ModelError, match="temperature"):
        model.generate("Go", temperature=0.5)


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        ((401, {"error": {"message": "Bad key"}}), ModelError, "Bad key. Set `LEADROPE_API_KEY`"),
        ((500, {"error": "out of memory"}), ModelError, "out of memory"),
        ((400, {"message": "This model's maximum context length is 9"}), BudgetError, "maximum context"),
        (stream("Half", None), ModelError, "hung up"),
        (stream("", "content_filter"), OutputError, "content_filter"),
        ('data: {"choices": [{"delta": {"refusal": "Not that"}}]}\n\n', OutputError, "Not that"),
        ('data: {"choices": 1}\n\n', ModelError, "as OpenAI's API"),
        ("<h1>Sign in</h1>", ModelError, "no stream"),
        ('data: {"error": {"message": "crashed"}}\n\n', ModelError, "crashed"),
    ],
)
def test_a_servers_failure_is_an_error(compatible, site, reply, error, words):
    compatible.append(reply)
    with pytest.raises(error, match=words):
        leadrope.load(f"{site.url}/v1#b").generate("Go")


def test_what_servers_leave_out_is_not_missed(compatible, site):
    sparse = {"error": None, "choices": [{"delta": None}], "usage": {"prompt_tokens": 7}}
    compatible.append(f"data:\n\ndata: {json.dumps(sparse)}\n\n" + stream("Hi", "eos"))
    result = leadrope.load(f"{site.url}#b").complete("Go")
    assert (result.value, result.usage.prompt_tokens) == ("Hi", 7)


def test_a_model_that_only_thinks_is_asked_not_to(compatible, site):
    model = leadrope.load(f"{site.url}#b")
    compatible += [stream("", "length"), stream("```json\n[1, 2", "length"), stream("<think>", "length"), (400, {})]
    assert model.complete("Go", output=list[int]).value == [1, 2]
    assert json.loads(site.requests[-1].body)["reasoning_effort"] == "none"
    with pytest.raises(OutputError, match="on thinking"):
        model.complete("Go", output=int)


@pytest.mark.parametrize("key", ["secret", "secret\nline", "secreté"])
def test_the_key_is_in_no_error(compatible, site, monkeypatch, key):
    monkeypatch.setenv("LEADROPE_API_KEY", key)
    compatible.append((401, {"error": f"Wrong key: {key}"}))
    with pytest.raises(ModelError, match="LEADROPE_API_KEY") as caught:
        leadrope.load(f"{site.url}#b").generate("Go")
    assert "secret" not in str(caught.value)


def test_the_key_does_not_cross_the_internet_unencrypted(monkeypatch):
    monkeypatch.setenv("LEADROPE_API_KEY", "secret")
    for address in ("http://192.168.1.9:8080", "http://[::1]", "https://8.8.8.8"):
        Server(address).close()  # It connects only when it is asked something.
    with pytest.raises(ModelError, match="unencrypted"):
        Server("http://8.8.8.8:8080")


@pytest.mark.parametrize(("status", "words"), [(503, "HTTP 503"), (401, "LEADROPE_API_KEY")])
def test_llama_server_is_not_taken_for_a_lesser_server(compatible, site, status, words):
    site.routes |= {"/props": lambda request: request.reply("", status), "/v1/models": '{"data": [{"id": "a"}]}'}
    with pytest.raises(ModelError, match=words):
        leadrope.load(site.url)


def test_llama_server_must_give_probabilities(site):
    properties = {"chat_template": CHATML.template, "model_path": "a.gguf", "total_slots": 1}
    site.routes |= {
        "/props": json.dumps(properties | {"default_generation_settings": {"n_ctx": 512}}),
        "/tokenize": '{"tokens": [1, 2]}',
        "/completion": 'data: {"content": "Hi", "stop": false}\n\n',
    }
    with pytest.raises(ModelError, match="speculative decoding"):
        leadrope.load(site.url).generate("Go")


def test_what_cannot_be_honoured_is_refused(compatible, site, tmp_path):
    with pytest.raises(ModelError, match="It has: a:latest, b"):
        leadrope.load(site.url)
    with pytest.raises(UsageError, match="repeat_penalty"):
        leadrope.load(f"{site.url}#b").generate("Go", repeat_penalty=1.2)
    with pytest.raises(UsageError, match="n_threads"):
        leadrope.load(f"{site.url}#b", n_threads=2)
    with pytest.raises(ModelError, match="Use a GGUF, or llama-server"):
        collect([f"{site.url}/page"], "title", output=tmp_path / "out.csv", model=f"{site.url}#b")


def test_a_download_is_never_a_server():
    assert is_server("http://localhost:8080") and is_server("https://example.org/v1#model.gguf")
    assert not any(map(is_server, ["https://huggingface.co/a/b", "http://host/m.GGUF?x=1", "smollm2"]))
