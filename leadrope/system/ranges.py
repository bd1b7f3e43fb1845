"""Checks a setting."""

import math
from typing import Any

from leadrope.errors import UsageError


def check_range(name: str, value: Any, least: float, most: float = math.inf, *, whole: bool = False) -> None:
    """Refuse a setting that is out of range. None stands for the default, and passes."""
    kinds = int if whole else int | float
    if value is not None and not (isinstance(value, kinds) and least <= value <= most):
        span = f"{least} or more" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"`{name}` must be a {'whole ' * whole}number, {span}, not {value!r}.")
