"""Long runs, watched for growth: many runs of an agent, many clients of the server, and a long chat."""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

import httpx
import psutil

import leadrope

LEADROPE = [sys.executable, "-m", "leadrope"]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def vitals(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads, {process.num_fds()} files"


def runs(arguments: argparse.Namespace) -> None:
    """Each calls a tool that may fail or hang. A third are left half way, and some run out of time."""
    draw, endings = random.Random(0), Counter[str]()

    def look(n: int) -> str:
        time.sleep(n == 7)
        return str(1 / (n % 3))

    with leadrope.load("smollm2-135m", n_ctx=1024) as model:

        def run(number: int) -> str:
            tool = leadrope.Tool(look, first_call=lambda _: {"n": number % 10})
            limits = {"max_steps": 2, "max_tokens": 3, "tool_timeout": 0.05, "max_seconds": draw.choice([0.1, 9, 9])}
            with closing(leadrope.Agent(model, [tool], **limits).stream(f"Look at {number}.")) as events:
                last = list(islice(events, 4 if number % 3 == 0 else None))[-1]
            return last.run.stop_reason if isinstance(last, leadrope.events.Finished) else "left"

        for start in range(0, arguments.runs, 250):
            with ThreadPoolExecutor(4) as pool:
                endings.update(pool.map(run, range(start, start + 250)))
            time.sleep(1)
            print(start + 250, vitals(psutil.Process()), dict(endings), flush=True)


def server(arguments: argparse.Namespace) -> None:
    """32 clients, of text and JSON, streamed and whole. A fifth hang up."""
    command = [*LEADROPE, "serve", "--model", "smollm2-135m", "--port", "0", "--queue", "16"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, ThreadPoolExecutor(32) as pool:
        url = next(line for line in process.stderr if "API is at" in line).split()[-1] + "/chat/completions"
        end = time.monotonic() + arguments.seconds
        clients = [pool.submit(_client, url, random.Random(seed), end) for seed in range(32)]
        while time.monotonic() < end:
            time.sleep(arguments.seconds / 10)
            print(vitals(psutil.Process(process.pid)), flush=True)
        try:
            print(dict(sum((client.result() for client in clients), Counter())))
        finally:
            process.terminate()
        print("The server said:", process.stderr.read() or "nothing")


def _client(url: str, draw: random.Random, end: float) -> Counter[str]:
    tally = Counter[str]()
    with httpx.Client(trust_env=False) as client:
        while time.monotonic() < end:
            streams, is_typed, hangs_up = draw.random() < 0.5, draw.random() < 0.5, draw.random() < 0.2
            asked = [{"role": "user", "content": f"What comes after {draw.randrange(10**6)}?"}]
            form = {"type": "json_schema", "json_schema": {"schema": SCHEMA}} if is_typed else None
            body = {"messages": asked, "max_tokens": 24, "stream": streams, "response_format": form}
            outcome = "hung up" if hangs_up else "timed out"
            with suppress(httpx.TimeoutException):
                response = client.post(url, json=body, timeout=draw.uniform(0.05, 3) if hangs_up else 120)
                outcome = str(response.status_code)
                if response.is_success:
                    text = _text(response, streams)
                    outcome = "valid" if ("n" in json.loads(text) if is_typed else text) else "invalid"
            tally[outcome] += 1
            time.sleep(outcome == "429")
    return tally


def _text(response: httpx.Response, streams: bool) -> str:
    if not streams:
        return response.json()["choices"][0]["message"]["content"]
    *events, done = (event.removeprefix("data: ") for event in response.text.strip().split("\n\n"))
    assert done == "[DONE]"
    return "".join(json.loads(event)["choices"][0]["delta"].get("content", "") for event in events)


def chat(_: argparse.Namespace) -> None:
    """50 turns in a window of 2,048 tokens, killed after the 44th, and resumed without being given the reminder."""
    things = ["an anchor", "a lantern", "a compass", "a sail", "a rudder", "a buoy", "a mast", "a keel", "an oar"]
    forms = ["What is {} for?", "What is {} made of?", "How big is {}?", "Who uses {}?", "Describe {}.", "Is {} dear?"]
    middle = [form.format(thing) for form in forms for thing in things][:48]
    messages, answers = ["My boat is called Aurora.", *middle, "What is my boat called?"], []
    with tempfile.TemporaryDirectory() as folder:
        command = [*LEADROPE, "chat", "-m", "smollm2", "--n-ctx", "2048", "--json", "--save", Path(folder, "chat")]
        reminder = ["--reminder", 'Begin your answer with "Captain," and keep it to one sentence.']
        for more, turns in ((reminder, 44), ([], 6)):
            with subprocess.Popen(
                [*command, *more], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            ) as process:
                print(*messages[len(answers) :], sep="\n", file=process.stdin, flush=True)
                answers += [json.loads(process.stdout.readline())["answer"] for _ in range(turns)]
                process.kill()
    print(*answers[-7:], f"{sum(answer.startswith('Captain') for answer in answers)} of 50 obey", sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["runs", "server", "chat"])
    parser.add_argument("--runs", type=int, default=2250)
    parser.add_argument("--seconds", type=float, default=300)
    given = parser.parse_args()
    {"runs": runs, "server": server, "chat": chat}[given.what](given)
