"""What saves time must not change a greedy result. Nothing here is timed."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import leadrope
from leadrope.backends.llama import machine, preambles
from leadrope.backends.llama.drafts import DraftBudget, Guess, Lookup
from leadrope.backends.llama.job import Job
from leadrope.models import store
from leadrope.testing import ScriptedModel

TEXT = "The ferry to Skarvey leaves the north quay at a quarter past seven, and calls at three islands on its way."
TOOLS = [leadrope.Tool(lambda: 1, name=f"tool_{n}", description=f"Does job number {n} of many.") for n in range(4)]


def test_right_and_wrong_drafts_change_nothing(small_path, monkeypatch):
    cases = [(f"Repeat this exactly: {TEXT}", output) for output in (str, dict[str, str], list[leadrope.Quote])]
    draw, guess = random.Random(0), Job.guess

    def spoilt(job):
        found = guess(job)
        return found._replace(tokens=[token + (draw.random() < 0.2) for token in found.tokens])

    def results(**options):
        with leadrope.load(small_path, n_ctx=512, **options) as model:
            return [model.complete(prompt, output=output, max_tokens=30) for prompt, output in cases]

    plain = results(drafts=False)
    monkeypatch.setattr(
        DraftBudget, "lengths", lambda _, guesses, tokens, room: [len(g.tokens[:room]) for g in guesses]
    )
    monkeypatch.setattr(Job, "guess", spoilt)
    drafted = results()
    assert [one.text for one in drafted] == [one.text for one in plain]
    assert drafted[0].usage.forward_passes < plain[0].usage.forward_passes


def test_a_guess_follows_the_longest_match():
    pieces = [b"a", b"b", b"c", b"d", b" a"]
    assert Lookup(pieces).guess([4, 1, 2, 3, 1, 3, 0, 1]) == Guess([2, 3, 1, 3, 0, 1], 2)
    assert Lookup(pieces).guess([0, 1]) == Guess([], 0)


def test_drafts_are_sized_by_their_record_and_the_cost_of_a_pass():
    def length(right, each, sharing=1):
        economy, guess = DraftBudget(), Guess([1] * 8, 6)
        for number in range(100):
            economy.note_guess(guess, [number % 10 < right])
        for tokens in (1, 128):
            economy.note_pass(tokens, 0.07 + each * tokens)
        return economy.lengths([guess] * sharing, sharing, 100)[0]

    assert 0 == length(1, 0.015) < length(9, 0.015, sharing=4) < length(9, 0.015) <= length(9, 0.0001) == 8


def test_drafts_fill_a_pass_up_to_the_size_that_the_kernels_like():
    economy = DraftBudget()
    for tokens, seconds in {1: 0.05, 13: 0.33, 16: 0.31, 17: 0.36, 32: 0.7}.items():
        economy.note_pass(tokens, seconds)
    assert economy.lengths([Guess([1] * 8, 2), Guess([], 0)], 13, 100) == [3, 0]
    assert economy.lengths([Guess([1] * 8, 2)], 13, 0) == [0]


def test_jobs_that_start_together_read_their_prefix_once(random_path):
    with leadrope.load(random_path, n_ctx=4096, n_batch=16) as model, ThreadPoolExecutor(4) as pool:
        usages = list(pool.map(lambda n: model.complete(f"{TEXT * 20} {n}", max_tokens=1).usage, range(4)))
    assert sum(usage.prompt_tokens for usage in usages) < 1.3 * (usages[0].prompt_tokens + usages[0].cached_tokens)


@pytest.fixture
def first_reply(small_path):
    def first_reply(task):
        with leadrope.load(small_path, n_ctx=1024) as model:
            events = leadrope.Agent(model, TOOLS, max_tokens=24).stream(task)
            return next(event for event in events if isinstance(event, leadrope.events.Generated))

    return first_reply


def test_the_preamble_is_read_once_and_holds_none_of_the_task(first_reply):
    first_reply("Say nothing of Ida Berg.")
    [file] = store.preambles().iterdir()
    again = first_reply("Do job 2.")
    assert again.usage.prompt_tokens < 20 and list(store.preambles().iterdir()) == [file]
    file.write_bytes(file.read_bytes()[:-1000])
    afresh = first_reply("Do job 2.")
    assert (afresh.text, afresh.usage.cached_tokens) == (again.text, 0)


def test_a_kept_preamble_serves_another_that_begins_alike(small_path):
    def first_reply(last_words):
        with leadrope.load(small_path, n_ctx=1024) as model:
            agent = leadrope.Agent(model, TOOLS, instructions=TEXT * 10 + last_words, max_tokens=24)
            return next(event for event in agent.stream("Go") if isinstance(event, leadrope.events.Generated))

    cold = first_reply("Be brief.")
    store.delete(store.preambles().iterdir())
    first_reply("Answer in French.")
    warm = first_reply("Be brief.")
    assert warm.text == cold.text and warm.usage.cached_tokens > preambles.MIN_TOKENS > cold.usage.cached_tokens


def test_preambles_are_bounded(random_path, monkeypatch):
    for name in "abc":
        with leadrope.load(random_path, n_ctx=4096) as model:
            leadrope.Agent(model, TOOLS, instructions=name, max_tokens=24).propose("Go")
        sizes = [file.stat().st_size for file in store.preambles().iterdir()]
        monkeypatch.setattr(preambles, "MAX_BYTES", 2.5 * sizes[0])
    assert len(sizes) == 2


def test_of_many_tools_the_likely_ones_are_described_and_all_can_be_called():
    tide = leadrope.Tool(lambda: 1, name="highTide", description="When the water is highest in a harbour.")
    many = [leadrope.Tool(lambda: 1, name=f"tool_{n}", description=f"Does job {n}. " * 9) for n in range(60)]
    model = ScriptedModel(leadrope.ToolCall("tool_59", {}), window=2048)
    assert leadrope.Agent(model, [*many, tide]).propose("When is high tide?")
    assert tide.description in model.prompts[0] and model.prompts[0].count('"parameters"') == 6
    assert not model.backend.requests[0].preamble


def test_the_command_line_starts_without_the_engine():
    code = "import sys, leadrope.cli; print({'llama_cpp', 'numpy', 'pydantic', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(("others", "threads"), [(0.1, 4), (0.67, 3), (1, 3), (2, 2), (4, 1)])
def test_a_thread_is_given_up_for_each_core_that_others_use(monkeypatch, others, threads):
    clock = iter([0, 1, 1.1])
    monkeypatch.setattr(machine, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    unclaimed = iter([0, 4 - others])
    monkeypatch.setattr(machine.Crowding, "_unclaimed_seconds", lambda _: next(unclaimed))
    crowding = machine.Crowding(4)
    assert crowding.threads() == crowding.threads() == threads
