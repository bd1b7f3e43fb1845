"""How often the tool that a BFCL case needs is among those described, when all cases' tools are offered at once."""

import sys
from pathlib import Path

from bfcl_scoring import CATEGORIES, question, read_cases
from leadrope import Context, Tool
from leadrope.engine.prompts.shortlist import DESCRIBED, ranked

cases = [
    case for category in CATEGORIES for case in read_cases(Path(sys.argv[1]), category) if case.get("ground_truth")
]
tools = {function["name"]: Tool.from_schema(function) for case in cases for function in case["function"]}
found = sum(
    {name for call in case["ground_truth"] for name in call}
    <= {tool.name for tool in ranked(tools.values(), Context((question(case),)))[:DESCRIBED]}
    for case in cases
)
print(f"{found} of {len(cases)}, among {len(tools)} tools")
