"""Asks questions of a folder of real manuals, which `manuals/SOURCES.md` lists.

python benchmarks/manuals.py granite-2b FOLDER benchmarks/manuals/test.jsonl

The marks go by words, so read the answers too.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import leadrope
from leadrope.tools import Documents
from memory import grade


def main(name, folder, questions):
    documents, marks, seconds = Documents(folder), Counter(), 0
    documents.finish_indexing()
    with leadrope.load(name) as model:
        for case in map(json.loads, Path(questions).read_text().splitlines()):
            run = leadrope.Agent(model, [documents]).run(case["question"])
            marks[mark := grade(run.answer, case)] += 1
            seconds += run.usage.seconds
            was_read = grade(" ".join(step.result for step in run.steps), case) == "right"
            print(f"{mark} ({case['kind']}, {'read' if was_read else 'not read'}): {case['question']}")
            print(f"    got: {run.answer!r}\n    expected: {case['expected']}", flush=True)
    print(f"== {dict(marks)}, {seconds / marks.total():.0f} s each")


if __name__ == "__main__":
    main(*sys.argv[1:])
