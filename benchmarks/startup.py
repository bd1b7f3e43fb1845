"""How long `--help` takes, a first and a repeated `ask` wait for their first token, and a busy neighbour costs."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import leadrope
from leadrope.backends.llama import preambles
from leadrope.models import store

NOTES = Path(__file__).parents[1] / "examples" / "notes"
LEADROPE = [sys.executable, "-m", "leadrope"]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def first_token(model: str) -> float:
    """From the start of a process until its agent's first text, with the `Web` tool's definitions in the prompt."""
    code = f"""
import dataclasses, leadrope, time
from leadrope.tools import Web
with leadrope.load({model!r}) as model:
    stream = model.backend.stream
    def stop_at_the_first(request):  # Without the grammar, whose forced text would come at once.
        list(stream(dataclasses.replace(request, grammar=None, max_tokens=1)))
        print(time.time())
        exit()
    model.backend.stream = stop_at_the_first
    leadrope.Agent(model, [Web()]).propose("Who built the Skarvey lighthouse?")"""
    started = time.time()
    return float(subprocess.check_output([sys.executable, "-c", code])) - started


def before_reading(model: str) -> float:
    """From the start of `leadrope ask --docs` until the model's first pass, which follows the search."""
    code = """
import os, time
from leadrope import cli
from leadrope.backends.llama import native
native.LlamaContext.decode = lambda *_: (os.write(1, str(time.time()).encode()), os._exit(0))
cli.main()"""
    arguments = ["ask", "When was the lighthouse built?", "--docs", NOTES, "--model", model]
    started = time.time()
    return float(subprocess.check_output([sys.executable, "-c", code, *arguments], stderr=subprocess.DEVNULL)) - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2")
    model = parser.parse_args().model
    helps = [seconds(lambda: subprocess.check_output([*LEADROPE, "--help"])) for _ in range(9)]
    print(f"--help: {statistics.median(helps):.2f} s", flush=True)

    print(f"ask, before reading: {statistics.median(before_reading(model) for _ in range(5)):.1f} s", flush=True)

    store.delete(preambles.own_files(store.preambles()))
    print(f"first token: {first_token(model):.1f} s, then {first_token(model):.1f} s", flush=True)

    with leadrope.load(model, drafts=False) as loaded:

        def work(topic: str) -> float:
            return seconds(lambda: loaded.complete(f"{topic}. {'Write a long story about them. ' * 8}", max_tokens=40))

        work("Rope")
        alone = sum(map(work, ("Sails", "Keels", "Oars")))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside = sum(map(work, ("Tides", "Reefs", "Buoys")))
            finally:
                busy.kill()
    print(f"alone {alone:.1f} s, beside a busy process {beside:.1f} s: {beside / alone:.1f} times")


if __name__ == "__main__":
    main()
