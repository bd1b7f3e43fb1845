"""The llama.cpp backend, on the 135M model and on random weights."""

import _thread
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal

import numpy as np
import pytest
from pydantic import BaseModel, Field

import leadrope
from leadrope import Agent, events, grammars
from leadrope.backends.backend import Piece, Request
from leadrope.backends.llama.sampler import Sampler
from leadrope.backends.sampling import Sampling
from leadrope.engine import confidence
from leadrope.errors import BudgetError, ModelError, OutputError
from random_models import write_model


class Person(BaseModel):
    name: str
    born: int


class Review(BaseModel):
    summary: str
    score: int


def test_a_typed_value_with_its_confidence(small):
    result = small.complete("Ada Lovelace, born 1815", output=Person)
    assert result.value == Person(name="Ada Lovelace", born=1815) and not result.cut_short
    assert result.confidence == min(result.fields.values()) > 0.5
    assert result.usage.forward_passes < result.usage.output_tokens
    guessed = small.complete("Zorblax Quenn, a baker", output=Person)
    assert guessed.fields["born"] < result.fields["born"]


def test_confidence_follows_paths_and_ignores_forced_tokens():
    parts = [('{"a": [', None), ("1", np.log(0.5)), (', {"b": "', None), ("x", np.log(0.8)), ('"}], "c": ', None)]
    pieces = [Piece(*part) for part in parts]
    written = "".join(piece.text for piece in pieces)
    fields = confidence.of_fields(written + "[]}", pieces, len(written))
    assert fields == pytest.approx({"": 0, "a": 0.5, "a.0": 0.5, "a.1": 0.8, "a.1.b": 0.8, "c": 0})


def test_regex_choices_and_handwritten_gbnf(noise):
    for seed in range(5):
        options = {"temperature": 1, "seed": seed}
        assert re.fullmatch(r"[A-Z]{2}-\d{4}", noise.generate("Go", output=re.compile(r"[A-Z]{2}-\d{4}"), **options))
        assert noise.generate("Go", output=["a", "ab", 3], **options) in ("a", "ab", 3)
        nested = grammars.from_gbnf('root ::= "(" root ")" | [a-z<|>_]+')
        assert nested.accepts(noise.complete("Go", output=nested, max_tokens=8, **options).value)


def test_an_output_that_is_wholly_forced_takes_no_pass(noise):
    result = noise.complete("Go", output={"const": {"a": [1]}})
    assert (result.value, result.usage.prompt_tokens) == ({"a": [1]}, 0)


def test_a_cut_output_is_valid_and_flagged(noise):
    result = noise.complete("Review it.", output=Review, max_tokens=24)
    assert isinstance(result.value, Review) and result.cut_short and result.fields["score"] == 0
    assert result.usage.output_tokens <= 24
    with pytest.raises(OutputError, match="cut short by `max_tokens`"):
        noise.generate("Review it.", output=Review, max_tokens=24)
    with pytest.raises(BudgetError, match="shortest valid output takes"):
        noise.complete("Review it.", output=Review, max_tokens=3)


def test_a_model_that_loves_newlines_zeros_and_commas_still_ends(smol_tokenizer, tmp_path):
    path = write_model(tmp_path / "stubborn.gguf", smol_tokenizer, favours=["Ċ", "0", "1", ",", "Ġ"])

    def add(a: int, b: int): ...

    with leadrope.load(path) as model:
        assert model.complete("Go", max_tokens=3).usage.output_tokens == 3
        (call,) = Agent(model, [leadrope.Tool(add, is_source=True)]).propose("Add")
        assert call.arguments == {"a": 0, "b": 0}
        assert model.generate("Go", output={"type": "integer", "minimum": 1}) == 10**19
        endless = model.complete(
            "Go", output={"type": "array", "items": {"type": "integer"}, "minItems": 1}, max_tokens=30
        )
        assert endless.cut_short and len(endless.value) > 3
        poem = model.complete("A two-line poem", output={"type": "string"}, max_tokens=20)
        assert "\n" not in poem.text and json.loads(poem.text, strict=True) == poem.value


def test_streaming_and_stop_strings(small):
    prompt = "Count from one to ten in words."
    whole = small.complete(prompt, max_tokens=25).value
    assert "".join(small.stream(prompt, max_tokens=25)).strip() == whole
    stop = whole[12:19]
    assert "".join(small.stream(prompt, max_tokens=25, stop=[stop, "never"])) == whole[: whole.index(stop)]


def test_a_seed_makes_sampling_repeatable(noise):
    first, again, other = (noise.complete("Go", temperature=1, seed=seed, max_tokens=12).text for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"temperature": 0}, {1}),
        ({}, {1, 2, 3, 4}),
        ({"top_k": 2}, {1, 2}),
        ({"top_p": 0.85}, {1, 2, 3}),
        ({"min_p": 0.5}, {1, 2}),
        ({"temperature": 0, "presence_penalty": 0.6}, {1, 2}),
        ({"temperature": 0, "repeat_penalty": 2}, {1, 2}),
        ({"temperature": 0, "frequency_penalty": 1}, {1, 2, 3, 4}),
    ],
)
def test_each_sampling_setting_shapes_the_choice(settings, expected):
    logits = np.log(np.array([1, 0.5, 0.3, 0.15, 0.05], np.float32))
    sampler = Sampler(Sampling(**{"temperature": 1, "top_k": 0, "top_p": 1, "min_p": 0, "seed": 0} | settings))
    draws = dict(sampler.choose(logits, np.arange(5) > 0)[0] for _ in range(200))
    assert draws.keys() == expected
    assert draws[1] == pytest.approx(np.log(0.25))


def test_a_step_does_not_read_again_what_the_one_before_read(noise):
    def lookup(number: int = Field(ge=0, le=999)):
        return "Some result. " * 10

    reader = leadrope.Model(noise.backend, "chatml")  # SmolLM2's own family answers from another prompt.
    stream = Agent(reader, [leadrope.Tool(lookup, is_source=True)], max_tokens=60).stream("Look things up")
    first, second, *_ = [event.usage for event in stream if isinstance(event, events.Generated)]
    assert second.cached_tokens >= first.cached_tokens + first.prompt_tokens


def ask(backend, prompt, tokens=20):
    return backend.generate(Request((prompt,), tokens))


def test_concurrent_requests_in_a_full_cache_give_their_own_results(random_path):
    prompts = [f"Request {n}: " + "some words " * (5 + n) for n in range(12)]
    with leadrope.load(random_path, n_ctx=256, parallel=1) as alone:
        expected = [ask(alone.backend, prompt, 150).text for prompt in prompts]
    with leadrope.load(random_path, n_ctx=256, n_batch=16) as shared, ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda prompt: ask(shared.backend, prompt, 150), prompts))
    assert all(result.usage.output_tokens == 150 for result in results)
    # Batches add in another order, which may tip a near tie late in a long output.
    assert sum(result.text == text for result, text in zip(results, expected, strict=True)) >= 9


def test_two_prompts_in_turn_both_stay_cached(noise):
    prompts = ["Apples and pears. " * 20, "Ships and sails. " * 20]
    usages = [ask(noise.backend, prompt).usage for prompt in prompts * 2]
    assert [usage.prompt_tokens for usage in usages[2:]] == [1, 1]


def test_a_recurrent_model_gives_the_same_output_as_from_a_cold_start(smol_tokenizer, tmp_path):
    path = write_model(tmp_path / "mamba.gguf", smol_tokenizer, architecture="mamba")
    with leadrope.load(path) as cold:
        expected = ask(cold.backend, "A shared beginning, and then the second ending")
    with leadrope.load(path) as warm:
        ask(warm.backend, "A shared beginning, and then the first ending", 3)
        assert ask(warm.backend, "A shared beginning, and then the second ending").text == expected.text


def test_map_keeps_the_order_of_its_tasks(small):
    names = ["Ada Lovelace, born 1815", "Alan Turing, born 1912", "Marie Curie, born 1867"] * 2
    assert [run.answer.born for run in Agent(small).map(names, output=Person)] == [1815, 1912, 1867] * 2


def test_leaving_a_stream_or_pressing_ctrl_c_frees_the_model(random_path, monkeypatch):
    with leadrope.load(random_path, parallel=1) as model:
        jobs, submit = [], model.backend._scheduler.submit
        monkeypatch.setattr(model.backend._scheduler, "submit", lambda job: (jobs.append(job), submit(job)))
        stream = model.stream("Go")
        next(stream)
        stream.close()
        with pytest.raises(KeyboardInterrupt):
            model.backend.generate(
                Request(("Go",), 4000, enough=lambda *_: len(jobs[1].tokens) == 9 and _thread.interrupt_main())
            )
        assert model.complete("Go", max_tokens=3).usage.output_tokens == 3
        assert all(job.finished and len(job.tokens) < 2000 for job in jobs)


def test_the_time_limit_ends_a_generation(noise):
    assert noise.complete("Go", max_seconds=0).ending == "max_seconds"


def test_closing_ends_requests_and_threads(random_path):
    before = threading.active_count()
    model = leadrope.load(random_path)
    stream = model.stream("Go")
    next(stream)
    model.close()
    for use in (lambda: list(stream), lambda: model.generate("Go")):
        with pytest.raises(ModelError, match="closed"):
            use()
    assert threading.active_count() <= before


def test_a_prompt_longer_than_the_window_is_refused(noise):
    with pytest.raises(BudgetError, match="window holds 4,096"):
        noise.generate("word " * 5000)


def test_a_cut_set_is_closed_without_twins(noise):
    for item in (int, Literal["red", "green", "blue"], str):
        result = noise.complete("Go", output=Annotated[set[item], Field(min_length=3)], max_tokens=16, retries=0)
        assert len(result.value) >= 3


def test_a_value_that_the_model_never_wrote_has_no_confidence(noise):
    assert noise.complete("Go", output=["yes", "no"], max_seconds=0).confidence == 0


def test_a_model_that_only_opens_lists(smol_tokenizer, tmp_path):
    with leadrope.load(write_model(tmp_path / "deep.gguf", smol_tokenizer, favours=["["])) as model:
        assert model.complete("Go", output=list, max_tokens=500, retries=0).cut_short
