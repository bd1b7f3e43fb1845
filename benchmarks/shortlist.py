"""How often the tool that a BFCL case needs is among those described, when all cases' tools are offered at once."""

import sys
from pathlib import Path

from cases import CATEGORIES, calls
from leadrope import Context, Tool
from leadrope.engine.prompts.shortlist import DESCRIBED, ranked

cases = [case for category in CATEGORIES for case in calls(Path(sys.argv[1]), category) if case["calls"]]
tools = {function["name"]: Tool.from_schema(function) for case in cases for function in case["functions"]}
found = sum(
    {call["name"] for call in case["calls"]}
    <= {tool.name for tool in ranked(tools.values(), Context((case["question"],)))[:DESCRIBED]}
    for case in cases
)
print(f"{found} of {len(cases)}, among {len(tools)} tools")
