"""Other families end to end: random weights, with a real vocabulary and a real template."""

import datetime
from itertools import takewhile

import pytest
from pydantic import BaseModel

import leadrope
from leadrope import Agent, Message, Tool, events
from leadrope.backends.backend import Request
from leadrope.formatters.markup import show
from leadrope.grammars import Grammar
from random_models import read_tokenizer, with_tokens, write_model
from verdicts import Judge

QWEN_TOKENS = ["<tool_call>", "</tool_call>", "<think>", "</think>"]


def template(data, name):
    return (data / "templates" / f"{name}.jinja").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def qwen_path(data, smol_tokenizer, tmp_path_factory):
    tokenizer = with_tokens(smol_tokenizer, added=QWEN_TOKENS, template=template(data, "Qwen-Qwen3-0.6B"))
    return write_model(tmp_path_factory.mktemp("qwen") / "qwen.gguf", tokenizer)


class Verdict(BaseModel):
    sure: bool


def weekday(day: datetime.date) -> str:
    """Name a date's weekday."""
    return f"{day:%A} <|end|> <|im_end|> <tool_call>"


@pytest.mark.parametrize("output", [str, Verdict])
@pytest.mark.parametrize("matcher", ["llguidance", "llama.cpp"])
@pytest.mark.parametrize("path", ["phi3_path", "qwen_path"])
def test_the_whole_loop(request, path, matcher, output):
    with leadrope.load(request.getfixturevalue(path), matcher=matcher) as model:
        agent = Agent(model, [Tool(weekday, is_source=True)], max_steps=3, max_tokens=80, thinking_tokens=8)
        *stream, finished = agent.stream("Which day?", output=output)
    first, *_, last = finished.run.steps
    assert (first.tool, first.failed, last.tool) == ("weekday", False, "write_message_to_user")
    assert any(isinstance(event, events.Text) for event in stream)
    if output is str:  # Random words have no support in the source.
        assert bool(finished.run.answer) == bool(finished.run.citations)
    else:
        assert isinstance(finished.run.answer, output)
    before_the_call = takewhile(lambda event: not isinstance(event, events.Called), stream)
    assert any(isinstance(event, events.Thought) for event in before_the_call) == (path == "qwen_path")


@pytest.mark.parametrize("matcher", ["llguidance", "llama.cpp"])
def test_a_call_marker_is_generated_as_its_one_token(qwen_path, matcher):
    with leadrope.load(qwen_path, matcher=matcher) as model:
        syntax, tools = model.formatter.family.calls, {"weekday": Tool(weekday).shape.outline.root}
        grammar = Grammar(syntax.grammar(tools, model.backend.markers, prose=False, message=False))
        pieces = [piece.text for piece in model.backend.generate(Request(("Go",), 80, grammar)).pieces]
    assert pieces[0] == "<tool_call>" and "</tool_call>" in pieces


def test_a_call_marker_cannot_be_spelt_out(qwen_path):
    judge = Judge(qwen_path)
    grammar = Grammar(judge.vocabulary.markers.node("<tool_call>x"))
    token, spelt = (
        judge.vocabulary.encode(prompt)
        for prompt in (judge.vocabulary.markers.split("<tool_call>x"), ("<tool_call>x",))
    )
    for verdict in (judge.llguidance, judge.llama_cpp):
        assert verdict(grammar, token) and not verdict(grammar, spelt)


@pytest.mark.parametrize("path", ["phi3_path", "qwen_path"])
def test_markers_in_content_are_tokenised_as_plain_text(request, path):
    vocabulary = Judge(request.getfixturevalue(path)).vocabulary
    text = "a <|end|><|im_end|> <tool_call></think></s> b"
    tokens = vocabulary.encode_text(text)
    assert all(vocabulary.is_text[tokens])
    assert b"".join(vocabulary.pieces[token] for token in tokens).decode() == text


@pytest.mark.parametrize("path", ["phi3_path", "qwen_path", "small_path"])
def test_prompts_get_the_tokens_that_llama_cpp_would_give_them(request, path):
    from llama_cpp import Llama

    path = request.getfixturevalue(path)
    turns = [
        Message("system", "Be brief."),
        Message("user", " Hi, 世界!\n"),
        Message("assistant", "Yes"),
        Message("user", "?"),
    ]
    with leadrope.load(path) as model:
        prompt = model.formatter.render(turns)
        tokens = model.backend._vocabulary.encode(prompt)
    assert tokens == Llama(str(path), vocab_only=True, verbose=False).tokenize(show(prompt).encode(), special=True)


def test_exactly_one_bos_or_none(data, phi3_path, small):
    vocabulary = Judge(phi3_path).vocabulary
    for markup in ("<s><|user|>Hi", "<|user|>Hi"):
        assert vocabulary.encode(vocabulary.markers.split(markup)).count(1) == 1
    assert small.backend.count(("Hi",)) == 1


@pytest.mark.parametrize("end", ["<|end|>", "<|endoftext|>", "</s>"])
def test_phi3_stops_on_each_of_its_end_tokens(data, tmp_path, end):
    tokenizer = read_tokenizer(data / "vocab" / "ggml-vocab-phi-3.gguf")
    path = write_model(tmp_path / "ends.gguf", tokenizer, name="Phi3", favours=["<|user|>", end, "a"])
    with leadrope.load(path, formatter="phi-3") as model:
        plain, constrained = (model.complete("Go", output=output) for output in (str, ["a", "aa"]))
    assert (plain.value, plain.cut_short, constrained.value) == ("", False, "a")
