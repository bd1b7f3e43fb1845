"""Single-hop questions over a folder, each through `leadrope ask` in a process of its own."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds research/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--limit", type=int, default=12)
    arguments = parser.parse_args()
    with (arguments.data / "research" / "questions.jsonl").open(encoding="utf-8") as lines:
        cases = [case for case in map(json.loads, lines) if case["kind"] == "single_hop"][: arguments.limit]

    right, runs = 0, []
    for case in cases:
        options = ["--docs", str(arguments.data / "research" / "docs"), "--model", arguments.model, "--json"]
        command = [sys.executable, "-m", "leadrope", "ask", case["question"], *options]
        runs.append(run := json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
        holds_answer = any(answer.lower() in (run["answer"] or "").lower() for answer in case["answers"])
        right += holds_answer
        print(
            "right" if holds_answer else "WRONG", run["stop_reason"], case["answers"][0], "|", run["answer"], flush=True
        )

    print(f"\n{right} of {len(cases)} right")
    for name in ("seconds", "prompt_tokens"):
        print(f"median {name}: {statistics.median(run['usage'][name] for run in runs):.0f}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9:.2f} GB (on Linux)")


if __name__ == "__main__":
    main()
