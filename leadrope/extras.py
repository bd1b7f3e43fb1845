"""Optional dependencies."""

from importlib.util import find_spec

from leadrope.errors import UsageError


def require(extra: str, *modules: str) -> None:
    """Say how to install an extra whose modules are missing. Nothing is imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UsageError(
            f"This needs `{missing[0]}`, from the `{extra}` extra. Install leadrope again as `leadrope[{extra}]`, "
            f"or in its folder run `uv sync --inexact --extra {extra}`."
        )
