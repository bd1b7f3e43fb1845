"""Questions over a folder: right, wrong or not found, and whether the citations are true and to the point."""

import argparse
import json
import statistics
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import leadrope
from leadrope import Agent, Passage, Quote, Run
from leadrope.tools import Documents

MAX_WORDS = 25

Case = dict[str, Any]


def read_cases(data: Path) -> list[Case]:
    return [json.loads(line) for line in (data / "research" / "questions.jsonl").read_bytes().splitlines()]


def holds_answer(text: str, case: Case) -> bool:
    return any(answer.lower() in text.lower() for answer in case["answers"])


def is_gold(text: str, case: Case) -> bool:
    return any(text in evidence or evidence.strip() in text for evidence in case["evidence"])


def is_verbatim(quote: Quote) -> bool:
    return Path(quote.source).read_text(encoding="utf-8")[quote.start : quote.end] == quote


def outcome(answer: str | None, case: Case) -> str:
    if answer is None:
        return "not found"
    return "right" if holds_answer(answer, case) and len(answer.split()) <= MAX_WORDS else "wrong"


def marks(run: Run, case: Case) -> Counter[str]:
    found: list[Passage] = [passage for step in run.steps[:-1] for passage in step.value or ()]
    result = outcome(run.answer, case)
    return Counter(
        {
            result: 1,
            "gold retrieved": any(is_gold(passage.text, case) for passage in found),
            "right and cites gold": result == "right" and any(is_gold(quote, case) for quote in run.citations),
            "citations": len(run.citations),
            "verbatim": sum(map(is_verbatim, run.citations)),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds research/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--formatter")
    parser.add_argument("--strategy", default="direct")
    parser.add_argument("--kinds", nargs="*", help="such as single_hop or unanswerable; by default, all")
    parser.add_argument("--limit", type=int, help="cases of each kind")
    arguments = parser.parse_args()
    by_kind = defaultdict[str, list[Case]](list)
    for case in read_cases(arguments.data):
        by_kind[case["kind"]].append(case)

    summary = []
    with leadrope.load(arguments.model, formatter=arguments.formatter) as model:
        agent = Agent(model, [Documents(arguments.data / "research" / "docs")], strategy=arguments.strategy)
        for kind in arguments.kinds or by_kind:
            tally, usages = Counter[str](), []
            for case in by_kind[kind][: arguments.limit]:
                run = agent.run(case["question"])
                tally.update(marks(run, case))
                usages.append(asdict(run.usage))
                queries = [step.arguments for step in run.steps[1:-1]]
                print(kind, outcome(run.answer, case), case["answers"][:1], repr(run.answer), *queries, flush=True)
            medians = {name: statistics.median(usage[name] for usage in usages) for name in usages[0]}
            summary.append(f"{kind}, {len(usages)} cases: {dict(tally)}\n  medians: {medians}")
    print("", *summary, sep="\n")


if __name__ == "__main__":
    main()
