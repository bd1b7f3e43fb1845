"""Gives the agent a function of your own: `uv run examples/own_function.py`."""

import leadrope

STOCK = {"rope": 212, "anchor": 7, "lantern": 38}


def stock_level(item: str) -> int:
    """Count how many of an item are in the warehouse."""
    return STOCK[item.lower().removesuffix("s")]


with leadrope.load("smollm2") as model:
    run = leadrope.Agent(model, tools=[stock_level]).run("How many lanterns are in the warehouse?")

for step in run.steps:
    print(step.tool, step.arguments, step.result)
print(run.answer)
