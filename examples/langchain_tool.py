"""LangChain's tools need no wrapper."""

from langchain_core.tools import tool

import leadrope


@tool
def knots_to_kmh(knots: float) -> float:
    """Convert a speed from knots to kilometres an hour."""
    return round(knots * 1.852, 1)


with leadrope.load("smollm2") as model:
    print(leadrope.Agent(model, [knots_to_kmh]).run("How fast is 12 knots in kilometres an hour?").answer)
