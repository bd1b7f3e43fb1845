"""leadrope beside llama-server, JSON mode and llama-cpp-agent: one GGUF, the same threads, taking turns."""

import argparse
import importlib.util
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import speed_workloads
from leadrope.backends.llama import machine
from leadrope.models import resolve
from speed_chart import draw
from speed_contenders import Contender, JsonMode, Leadrope, LlamaCppAgent, LlamaServer
from speed_workloads import TOGETHER, Workload

_contender: Contender


def _start(kind: type[Contender], *arguments: Any) -> None:
    global _contender
    _contender = kind(*arguments)


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_contender, method)(*arguments)


def race(workload: Workload, homes: dict[str, ProcessPoolExecutor]) -> dict[str, Counter[str]]:
    totals = {name: Counter[str]() for name in homes}
    for number, cases in enumerate(workload.rounds):
        arguments, tests = zip(*cases, strict=True)
        for name, home in homes.items():
            results, spent = home.submit(_call, "play", workload.method, arguments).result()
            if number:
                right = sum(test(result) is True for test, result in zip(tests, results, strict=True))
                totals[name].update(spent, right=right, cases=len(cases))
    return totals


def report(workload: Workload, totals: dict[str, Counter[str]]) -> None:
    print(f"\n| {workload.title} | Right | Seconds | Writing | Read | Written | Passes | Outside `llama_decode` |")
    print("| --- " * 8 + "|")
    for name, total in totals.items():
        each = {key: value / total["cases"] for key, value in total.items()}
        writing = f"{each['writing']:.2f}" if workload.method != "run" and len(workload.rounds[-1]) == 1 else ""
        outside = f"{1 - total['decoding'] / total['seconds']:.1%}" if total["decoding"] else ""
        counts = [f"{each.get(key, 0):.0f}" for key in ("read", "written", "passes")]
        cells = [name, f"{total['right']} of {total['cases']}", f"{each['seconds']:.2f}", writing, *counts, outside]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bfcl/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--server", action="append", default=[], help="llama-server's path, with any flags")
    parser.add_argument("--calls", type=int, default=24)
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--records", type=int, default=16)
    parser.add_argument("--without", action="append", default=[], help="a contender to leave out")
    parser.add_argument("--drafts-off", action="store_true", help="add leadrope without drafts")
    parser.add_argument("--chart", type=Path, help="an SVG or PNG file to draw")
    arguments = parser.parse_args()

    entries: dict[str, tuple[Any, ...]] = {"leadrope": (Leadrope,)}
    if arguments.drafts_off:
        entries["leadrope without drafts"] = (Leadrope, False)
    for command in arguments.server:
        entries[" ".join(["llama-server", *command.split()[1:] * (len(arguments.server) > 1)])] = (LlamaServer, command)
    entries["JSON mode"] = (JsonMode,)
    if importlib.util.find_spec("llama_cpp_agent"):
        entries["llama-cpp-agent"] = (LlamaCppAgent,)
    entries = {name: entry for name, entry in entries.items() if name not in arguments.without}
    workloads = [
        speed_workloads.calls(arguments.data, arguments.calls),
        speed_workloads.runs(arguments.runs),
        speed_workloads.records(arguments.records, 1),
        speed_workloads.records(arguments.records, TOGETHER),
    ]

    path, homes, results = resolve(arguments.model), {}, {}
    with ExitStack() as stack:
        for name, (kind, *extra) in entries.items():
            home = homes[name] = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            home.submit(_start, kind, path, machine.threads(), *extra).result()
            stack.callback(lambda n=name: print(f"{n} peaked at {homes[n].submit(_call, 'close').result():.1f} GB"))
        for workload in (workload for workload in workloads if len(workload.rounds) > 1):
            is_batch = len(workload.rounds[-1]) > 1
            able = {name: home for name, home in homes.items() if entries[name][0].batches or not is_batch}
            totals = race(workload, able)
            report(workload, totals)
            results[workload.title] = totals
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
