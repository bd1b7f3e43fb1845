"""Search alone, with no language model: what it finds with and without the reranker, and how it scales."""

import argparse
import os
import shutil
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from cases import Case, questions
from leadrope.evaluation.scoring import holds
from leadrope.messages import RELEVANT
from leadrope.tools import Documents


def holds_answer(text: str, case: Case) -> bool:
    return any(holds(text, answer) for answer in case["answers"])


def measure(documents: Documents, cases: list[Case]) -> str:
    tally, seconds = Counter[str](), []
    for case in cases:
        started, found = time.perf_counter(), documents.search(case["question"])
        seconds.append(time.perf_counter() - started)
        kind, best = case["kind"], max((passage.relevance for passage in found), default=0)
        if case["answers"]:
            tally[f"{kind} found"] += any(holds_answer(f"{p.title} {p.text}", case) for p in found)
            tally[f"{kind} first"] += any(holds_answer(p.text, case) for p in found if p.relevance == best)
        else:
            tally["turned away"] += best < RELEVANT
    median, high = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
    return f"median {median * 1000:.0f} ms, 95th percentile {high * 1000:.0f} ms, {dict(tally)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds research/")
    data = parser.parse_args().data
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["LEADROPE_CACHE"], folder = f"{scratch}/cache", Path(scratch, "docs")
            for copy in range(copies):
                shutil.copytree(data / "research" / "docs", folder / str(copy))
            started, count = time.perf_counter(), len(Documents(folder, rerank=False))
            print(f"{count:,} files indexed in {time.perf_counter() - started:.1f} s")
            for rerank in (False, True):
                print(f"  rerank={rerank}:", measure(Documents(folder, rerank=rerank), questions(data)), flush=True)


if __name__ == "__main__":
    main()
