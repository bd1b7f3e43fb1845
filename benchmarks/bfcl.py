"""Tool calls on BFCL: `Agent.propose`, beside the same model with its card's prompt and no grammar."""

import argparse
import json
import re
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import leadrope
from bfcl_scoring import CATEGORIES, Case, is_right, question, read_cases
from leadrope import Agent, Message, Model, Tool, ToolCall, Usage
from leadrope.backends.backend import Request
from leadrope.formatters.families import SMOLLM2
from leadrope.shapes import Invalid

MAX_TOKENS = 512

# SmolLM2's prompt as its model card has it: the tools in the middle, each in OpenAI's wrapper.
_ROLE, _FORMAT, _, _TOOLS, _ = SMOLLM2.tool_prompt.replace("{functions}", "{array}").split("\n\n")
CARD = replace(SMOLLM2, tool_prompt=f"{_ROLE}\n\n{_TOOLS}\n\n{_FORMAT}")


class Meter:
    """A backend that notes what each constrained generation cost."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        self.usage = Usage()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def stream(self, request: Request) -> Any:
        generation = yield from self._backend.stream(request)
        self.usage += generation.usage
        return generation


def unconstrained(model: Model, tools: list[Tool], case: Case) -> list[ToolCall] | None:
    """As on SmolLM2's model card: the first `<tool_call>` block, read as JSON. None if that fails."""
    prompt = Model(model.backend, CARD).formatter.render(
        [Message("user", question(case))], [tool.definition for tool in tools]
    )
    text = model.backend.generate(Request(prompt, MAX_TOKENS)).text
    if not (block := re.search("<tool_call>(.*?)</tool_call>", text, re.DOTALL)):
        return []
    try:
        return [ToolCall(call["name"], dict(call["arguments"])) for call in json.loads(block[1])]
    except (ValueError, KeyError, TypeError):
        return None


def is_well_formed(calls: list[ToolCall] | None, tools: list[Tool]) -> bool:
    shapes = {tool.name: tool.shape for tool in tools}
    try:
        for call in calls or ():
            shapes[call.name].parse(json.dumps(call.arguments), [])
    except (KeyError, Invalid):
        return False
    return calls is not None


def attempt(model: Model, case: Case, with_card: bool) -> dict[str, Any]:
    tools = [Tool.from_schema(function) for function in case["function"]]
    meter = Meter(model.backend)
    ours = Agent(Model(meter), tools, max_tokens=MAX_TOKENS).propose(question(case))
    row: dict[str, Any] = {"id": case["id"], "usage": meter.usage if ours else Usage()}
    proposals = {"leadrope": ours} | ({"card": unconstrained(model, tools, case)} if with_card else {})
    for name, calls in proposals.items():
        row[name] = {
            "right": is_right(calls or [], case),
            "malformed": not is_well_formed(calls, tools),
            "calls": calls,
        }
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bfcl/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--limit", type=int, help="cases from each category")
    parser.add_argument("--card", action="store_true", help="also run the card's prompt without a grammar")
    arguments = parser.parse_args()
    cases = [(kind, case) for kind in CATEGORIES for case in read_cases(arguments.data, kind)[: arguments.limit]]

    tally: dict[str, Counter[str]] = {name: Counter() for name in ["leadrope", *["card"] * arguments.card]}
    usage = Usage()
    with leadrope.load(arguments.model, parallel=1) as model:
        for kind, case in cases:
            row = attempt(model, case, arguments.card)
            print(json.dumps(row, default=asdict), flush=True)
            usage += row["usage"]
            for name, counts in tally.items():
                counts.update(
                    {kind: row[name]["right"], "all": row[name]["right"], "malformed": row[name]["malformed"]}
                )

    for name, counts in tally.items():
        print(
            f"{name}:",
            ", ".join(f"{key} {counts[key]}" for key in (*CATEGORIES, "all", "malformed")),
            f"of {len(cases)}",
        )
    print(f"calls: {usage.output_tokens / usage.forward_passes:.2f} output tokens for each forward pass")


if __name__ == "__main__":
    main()
