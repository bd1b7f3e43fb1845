"""Optional dependencies."""

from importlib.util import find_spec

from leadrope.errors import UsageError


def require(extra: str, *modules: str) -> None:
    if advice := missing(extra, *modules):
        raise UsageError(f"This needs {advice}.")


def missing(extra: str, *modules: str) -> str | None:
    """The first of an extra's modules that is not installed, and how to get it. Nothing is imported."""
    module = next((module for module in modules if find_spec(module) is None), None)
    return module and (
        f"`{module}`, from the `{extra}` extra. Install leadrope again as `leadrope[{extra}]`, "
        f"or in its folder run `uv sync --inexact --extra {extra}`"
    )
