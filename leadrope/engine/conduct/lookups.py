"""Finds the tools that might give what the model lacks."""

from collections.abc import Generator
from typing import Any

from leadrope.engine.conduct.records import has
from leadrope.engine.conduct.wishes import Wishes
from leadrope.engine.events import Event


def lookups(wishes: Wishes, *, without: str = "", about: Any = None) -> Generator[Event, None, list[str]]:
    """Those that read, do `without` that parameter, and have not yet told all, or all `about` that value."""
    acting = yield from wishes.acting(wishes.described)
    steps = wishes.transcript.context.steps_of_task
    spent = {step.tool for step in steps if not (step.failed or step.arguments) or has(step.arguments, about)}
    return [
        name
        for name, tool in wishes.tools.items()
        if name in wishes.described and not (name in spent or tool in acting or tool.final)
        if without not in tool.parameters.get("required", ())
    ]
