import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest

from leadrope import Agent, Tool, ToolCall, serve
from leadrope.engine import chat_folder
from leadrope.errors import UsageError
from leadrope.testing import ScriptedModel
from servers import eventually, serving

HELLO = [{"role": "user", "content": "Hello"}]
CALL = ToolCall("add", {"a": 1, "b": 2})


def add(a: int, b: int) -> int:
    return a + b


def client(url, key="any"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, http_client=httpx.Client(trust_env=False))


def post(url, body=None, **options):
    return httpx.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=60, **options)


@pytest.fixture(scope="module")
def idle():
    with serving(Agent(ScriptedModel(window=256))) as url:
        yield url


@pytest.mark.parametrize("formatter", ["chatml", "smollm2"])
def test_the_official_client_holds_a_conversation_with_tools(formatter):
    model = ScriptedModel(CALL, *[CALL] * (formatter == "smollm2"), "It is 3.", formatter=formatter)
    with serving(Agent(model)) as url:
        api, options = client(url), {"tools": [Tool(add).definition], "model": "any"}
        assert [one.id for one in api.models.list()] == ["scripted"]
        with api.chat.completions.stream(messages=HELLO, **options) as stream:
            first = stream.get_final_completion().choices[0]
        [call] = first.message.tool_calls
        assert (first.finish_reason, json.loads(call.function.arguments)) == ("tool_calls", CALL.arguments)
        messages = [*HELLO, first.message, {"role": "tool", "tool_call_id": call.id, "content": "three"}]
        second = api.chat.completions.create(messages=messages, **options)
    assert second.choices[0].message.content == "It is 3." and "three" in model.prompts[-1]
    assert second.usage.total_tokens > second.usage.completion_tokens > 0


@pytest.mark.parametrize(("ids", "answered"), [("ab", [1, 0]), ("aa", [0, 1])])
def test_each_call_gets_its_own_result_even_if_they_share_an_id(ids, answered):
    calls = [{"id": one, "function": {"name": "add", "arguments": json.dumps(CALL.arguments)}} for one in ids]
    results = [{"role": "tool", "tool_call_id": ids[n], "content": f"Result {n}"} for n in answered]
    messages = [*HELLO, {"role": "assistant", "tool_calls": calls}, *results]
    model = ScriptedModel("Done.")
    with serving(Agent(model)) as url:
        assert post(url, {"messages": messages, "tools": [Tool(add).definition]}).status_code == 200
    assert re.findall(r"Result (\d)", model.prompts[-1]) == ["0", "1"]


def test_a_format_may_have_a_null_schema():
    with serving(Agent(ScriptedModel("{}"))) as url:
        response = post(url, {"messages": HELLO, "response_format": {"type": "json_object", "json_schema": None}})
    assert response.json()["choices"][0]["message"]["content"] == "{}"


def test_choice_format_limit_and_usage(small):
    with serving(Agent(small)) as url:
        create = client(url).chat.completions.create
        tools = [Tool(add).definition, Tool(add, name="other").definition]
        named = {"type": "function", "function": {"name": "other"}}
        forced = create(
            model="m", messages=HELLO, tools=tools, tool_choice=named, parallel_tool_calls=False, max_tokens=60
        )
        assert [call.function.name for call in forced.choices[0].message.tool_calls] == ["other"]
        whole = create(model="m", messages=HELLO, response_format={"type": "json_object"}, max_tokens=20)
        assert isinstance(json.loads(whole.choices[0].message.content), dict)
        *words, end, last = create(
            model="m", messages=HELLO, max_completion_tokens=3, stream=True, stream_options={"include_usage": True}
        )
    assert (len(words), end.choices[0].finish_reason, last.usage.completion_tokens) == (4, "length", 3)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"messages": []}, "messages"),
        ({"n": 2}, "`n`"),
        ({"logprobs": True}, "`logprobs` is not supported"),
        ({"temperature": "hot"}, "`temperature`"),
        ({"tool_choice": "required"}, "not among"),
        ({"response_format": {"type": "json_schema"}}, "must be a JSON Schema"),
        ({"messages": [*HELLO, {"role": "assistant", "tool_calls": [{"function": {"name": "f"}}]}]}, "no `tool`"),
        ({"tools": [{"name": "f", "parameters": {"properties": {"a": {"pattern": "("}}}}]}, "Tool `f`"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "only text"),
        ({"messages": [*HELLO, {"role": "tool", "content": "3"}]}, "must follow"),
        ({"messages": [{"role": "user", "content": "word " * 400}], "stream": True}, "context_length_exceeded"),
        ({"messages": HELLO * 200, "tools": [Tool(add).definition]}, "context_length_exceeded"),
    ],
)
def test_a_bad_request_gets_an_error_in_openais_shape(idle, body, words):
    response = post(idle, {"messages": HELLO, **body})
    assert response.status_code == 400 and words in str(response.json()["error"])


def test_oversized_and_malformed_bodies(idle):
    assert post(idle, content=b" " * 2_000_001).status_code == 413
    assert post(idle, content=iter([b" " * 1_000_001] * 2)).status_code == 413
    assert post(idle, content=b"[" * 100_000).status_code == 400
    assert httpx.get(f"{idle}/v2", trust_env=False).json()["error"]["message"] == "Not Found"


@pytest.mark.parametrize("headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}])
def test_no_other_site_can_drive_it(idle, headers):
    assert post(idle, {"messages": HELLO}, headers=headers).status_code == 403


def test_a_key():
    with pytest.raises(UsageError, match="needs a key"):
        serve.listen("0.0.0.0", 0, "")
    with serving(Agent(ScriptedModel()), api_key="secret") as url:
        assert client(url, "secret").models.list().data
        with pytest.raises(openai.AuthenticationError):
            client(url).models.list()


@pytest.mark.parametrize("stream", [False, True])
def test_a_full_queue_answers_429_until_a_client_hangs_up(stream):
    model, began = ScriptedModel("Hi."), threading.Event()
    reply = model.backend.stream

    def endless(request):
        model.backend.stream = reply
        began.set()
        eventually(lambda: request.deadline.passed)
        yield "Too late"

    model.backend.stream = endless
    with serving(Agent(model), queue=0) as url, ThreadPoolExecutor() as pool:
        body = {"messages": HELLO, "stream": stream}
        pool.submit(httpx.post, f"{url}/v1/chat/completions", json=body, timeout=0.7, trust_env=False)
        began.wait()
        assert post(url, body).status_code == 429
        eventually(lambda: post(url, body).status_code == 200)


def test_smolagents_agent_gets_a_final_answer_from_a_weak_model():
    import smolagents

    from leadrope.tools import to_smolagents

    model = ScriptedModel(CALL, CALL, "It is 3.", formatter="smollm2")
    with serving(Agent(model)) as url:
        remote = smolagents.OpenAIServerModel("any", api_base=f"{url}/v1", api_key="any")
        agent = smolagents.ToolCallingAgent([to_smolagents(add)], remote, max_steps=2, verbosity_level=-1)
        assert agent.run("Add 1 and 2") == "It is 3."
    assert "add(a=1, b=2) returned: 3" in model.prompts[-1]


def test_nothing_is_stored_or_listed_unless_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serving(Agent(ScriptedModel("Hi.", "Hi."))) as url, httpx.Client(base_url=url, trust_env=False) as api:
        post(url, {"messages": HELLO})
        name = api.post("api/conversations", json={"text": "Hello"}).json()["name"]
        eventually(lambda: api.get(f"api/conversations/{name}/from/0").json()["turns"])
        assert api.get("api/conversations").json() == []
    assert not chat_folder.default().exists() and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["notes.txt", "..%2Fother.chat", "%00.chat", "x" * 300 + ".chat", "none.chat"])
def test_only_a_chat_in_the_folder_is_opened_or_deleted(tmp_path, name):
    (folder := tmp_path / "chats").mkdir()
    for path in (kept := [folder / "notes.txt", tmp_path / "other.chat"]):
        path.write_text("Mine")
    with serving(Agent(ScriptedModel()), conversations=folder) as url:
        for method, end in ("GET", "/from/0"), ("DELETE", ""):
            assert httpx.request(method, f"{url}/api/conversations/{name}{end}", trust_env=False).status_code == 404
    assert all(path.read_text() == "Mine" for path in kept)
