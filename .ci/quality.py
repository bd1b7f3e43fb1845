"""Fails if a real model gets three fewer of twelve cases right than it did.

One request at a time and no drafts, so that a machine gives the same result on every run.
"""

import sys

import leadrope
from leadrope.evaluation.cases import SUITE, first_of_each_group, read_cases
from leadrope.evaluation.trial import Trial

MODEL = "smollm2"  # Importing and running granite-2b too would take the checks past twenty minutes.
USUALLY_RIGHT = 9
"""Raise it when a change gains a case."""
DROP = 3

cases, failed = first_of_each_group(read_cases(SUITE), 3), set()
with leadrope.load(MODEL, parallel=1, drafts=False) as model:
    for mark in Trial(model).marks(cases):
        print(f"{mark.result}: {mark.asked} -> {mark.got}", flush=True)
        failed |= {mark.line} if mark.result != "right" else set()
right = len(cases) - len(failed)
print(f"{MODEL}: {right} of {len(cases)} right, and usually {USUALLY_RIGHT}.")
sys.exit(right <= USUALLY_RIGHT - DROP)
