"""What can be proved of each family in `models.txt` without its weights.

Each has its own template. The vocabulary is the nearest in the evaluation data, with the template's special tokens;
or in the folder `LLAMA_CPP_MODELS`, which is `models/` in llama.cpp's source, and has nearer ones.
"""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest
from llama_cpp import Llama

import leadrope
from leadrope import Message, Tool, ToolCall
from leadrope.backends.backend import Request
from leadrope.backends.llama import preambles
from leadrope.backends.llama.matchers import AfterSpace
from leadrope.backends.llama.recurrent import recurrent_cache_bytes
from leadrope.formatters.markup import show
from leadrope.formatters.template import ChatTemplate
from leadrope.grammars import Grammar
from leadrope.models import store
from leadrope.shapes import shape_of
from random_models import read_tokenizer, with_tokens, write_model


class Listed(NamedTuple):
    template: str
    vocabulary: str
    nearer: str
    renders: str
    """What its template has a place for, besides prose."""


LISTED = {
    "qwen3": Listed("Qwen-Qwen3-0.6B", "gpt-2", "qwen2", "tools calls"),
    "phi-4": Listed("microsoft-Phi-4-mini-instruct", "gpt-2", "llama-bpe", ""),
    "llama-3.2": Listed("meta-llama-Llama-3.2-3B-Instruct", "gpt-2", "llama-bpe", "tools calls"),
    "gemma-3": Listed("google-gemma-3", "gpt-2", "gemma-4", ""),
    "phi-3": Listed("microsoft-Phi-3", "phi-3", "phi-3", ""),
    "granite": Listed("ibm-granite-granite-3.3-2B-Instruct", "gpt-2", "refact", "tools"),
}
CALL = ToolCall("weather", {"city": "Oslo"})


def weather(city: str):
    """Tell the weather."""


@pytest.fixture(scope="module", params=LISTED)
def listed(request, data, tmp_path_factory):
    family = LISTED[request.param]
    template = (data / "templates" / f"{family.template}.jinja").read_text(encoding="utf-8")
    folder = os.environ.get("LLAMA_CPP_MODELS")
    name = family.nearer if folder else family.vocabulary
    tokenizer = read_tokenizer(Path(folder or data / "vocab", f"ggml-vocab-{name}.gguf"))
    tags = set(re.findall(r"<\|\w+\|>|<\w+_of_turn>|</?(?:think|tool_call)>", template))
    tokenizer = with_tokens(
        tokenizer, control=sorted(tags - set(tokenizer["tokenizer.ggml.tokens"])), template=template
    )
    if scores := tokenizer.get("tokenizer.ggml.scores"):
        scores += [0.0] * (len(tokenizer["tokenizer.ggml.tokens"]) - len(scores))
    path = write_model(
        tmp_path_factory.mktemp("listed") / "model.gguf", tokenizer, name="Phi3" if name == "phi-3" else "x"
    )
    with leadrope.load(path, n_threads=1) as model:
        yield family, model, Llama(str(path), vocab_only=True, verbose=False)


def test_our_prompt_is_the_templates_token_for_token(listed):
    family, model, reference = listed
    tools = [Tool(weather).definition] * ("tools" in family.renders)
    said = [("user", "Hi, 世界!"), ("assistant", "Hello."), ("user", "Weather in Oslo?")]
    ours, theirs = [Message(*turn) for turn in said], [{"role": role, "content": text} for role, text in said]
    if "calls" in family.renders:
        ours += [Message("assistant", calls=(CALL,)), Message("tool", "4 degrees")]
        calls = [{"type": "function", "function": vars(CALL)}]
        theirs += [{"role": "assistant", "content": "", "tool_calls": calls}, {"role": "tool", "content": "4 degrees"}]
    markers, thinking = model.backend.markers, model.formatter.thinking
    text = ChatTemplate(model.backend.template, markers.bos, markers.eos).render(theirs, tools=tools or None)
    text += thinking.opening if thinking else ""
    prompt = model.formatter.render(ours, tools)
    assert show(prompt) == text
    expected = reference.tokenize(text.encode(), add_bos=not text.startswith(markers.bos or "\0"), special=True)
    assert model.backend._vocabulary.encode(prompt) == expected


def test_the_tokens_that_it_would_write_are_admitted(listed):
    family, model, reference = listed
    syntax, backend = model.formatter.family.calls, model.backend
    either = Grammar(
        syntax.grammar({"weather": Tool(weather).shape.outline.root}, backend.markers, prose=True, message=False)
    )
    prompt = show(model.formatter.render([Message("user", "Go")]))
    before = reference.tokenize(prompt.encode(), add_bos=False, special=True)
    for grammar, text in (
        (either, "It is mild."),
        (either, syntax.write([CALL])),
        (shape_of(["Yes", "No"]).outline, "Yes"),
        (shape_of(bool).outline, "true"),
        (shape_of(dict[str, int]).outline, json.dumps({"a": 1})),
    ):
        # Only SentencePiece spells a text otherwise at the start than after a prompt.
        whole = reference.tokenize((prompt + text).encode(), add_bos=False, special=True)
        natural = (
            whole[len(before) :] if family.vocabulary == "phi-3" else reference.tokenize(text.encode(), False, True)
        )
        matcher = backend._matcher(grammar)
        if backend._vocabulary.expects_space(before):
            matcher = AfterSpace(backend._vocabulary, lambda grammar=grammar: backend._matcher(grammar))
        taken = [matcher.mask()[token] and matcher.take(token) for token in natural]
        assert b"".join(taken).decode() == text


@pytest.mark.parametrize("matcher", ["llguidance", "llama.cpp"])
def test_a_model_that_says_yes_freely_says_it_under_a_grammar(data, tmp_path, matcher):
    tokenizer = read_tokenizer(data / "vocab" / "ggml-vocab-phi-3.gguf")
    path = write_model(tmp_path / "yes.gguf", tokenizer, name="Phi3", favours=["▁Yeah", "▁Yes", "▁true", "No", "false"])
    with leadrope.load(path, formatter="phi-3", matcher=matcher) as model:
        assert (model.generate("Go", output=["Yes", "No"]), model.generate("Go", output=bool)) == ("Yes", True)


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "lfm2", "mamba"])
def test_a_warm_cache_gives_what_a_cold_one_does(smol_tokenizer, tmp_path, architecture):
    window = 16 * (architecture == "gemma3")
    path = write_model(tmp_path / "model.gguf", smol_tokenizer, architecture=architecture, sliding_window=window)
    opening = "The harbour opens at nine. " * 12
    prompts = [opening + "Boats leave. " * 40, "Other words. " * 35, opening + "Who?", opening + "Who? And when, then?"]

    def written(model, prompt):
        generation = model.backend.generate(Request((prompt,), 8, preamble=(opening + "\x01",)))
        return (
            generation.text,
            pytest.approx([piece.logprob for piece in generation.pieces], abs=0.02),
            generation.usage,
        )

    options = {"n_ctx": 256, "formatter": "chatml", "drafts": False}
    with leadrope.load(path, **options) as model:
        warm = [written(model, prompt) for prompt in prompts]
    for prompt, (text, logprobs, _) in zip(prompts[2:], warm[2:], strict=True):
        store.delete(preambles.own_files(store.preambles()))
        with leadrope.load(path, **options) as model:
            cold, expected, _ = written(model, prompt)
        assert text == cold and logprobs.expected == expected
    assert warm[-1][2].cached_tokens > 60


def test_a_hybrids_cache_is_sized_and_a_window_that_is_ignored_is_kept_to(smol_tokenizer, tmp_path):
    hybrid = write_model(tmp_path / "hybrid.gguf", smol_tokenizer, architecture="lfm2")
    assert recurrent_cache_bytes(hybrid) == (32 * 4, 32 * 3 * 4)
    declared = write_model(tmp_path / "declared.gguf", smol_tokenizer, sliding_window=2047)
    listed = write_model(tmp_path / "Phi-3-mini-4k-instruct-q4.gguf", smol_tokenizer)
    for path in (declared, listed):
        with leadrope.load(path) as model:
            assert model.backend.window == 2047
