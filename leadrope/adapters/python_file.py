"""The tools in a user's Python file."""

import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from leadrope.adapters.toolkits import gather, is_wrapped
from leadrope.errors import LeadropeError, UsageError
from leadrope.tool import Tool


def load_tools(path: Path) -> list[Tool | Callable[..., Any]]:
    """The file's tools and toolkits, ours or another library's, and the public functions that it defines itself."""
    module = run_file(path)
    public = [value for name, value in vars(module).items() if not name.startswith("_")]
    tools = [tool for value in public if is_wrapped(value) for tool in gather([value])]
    functions = [
        value
        for value in public
        if callable(value)
        and not is_wrapped(value)
        and inspect.isfunction(inspect.unwrap(value))
        and value.__module__ == module.__name__
        and not any(tool.function is value for tool in tools)
    ]
    if not tools and not functions:
        raise UsageError(f"`{path}` defines no public function to offer as a tool.")
    return list(dict.fromkeys([*functions, *tools]))


def run_file(path: Path) -> ModuleType:
    name = f"leadrope_user_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UsageError(f"`{path}` is not a Python file.")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # So that it can import the files beside it.
    try:
        spec.loader.exec_module(module)
    except LeadropeError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        place = f" at line {lines[-1]}" if lines else ""
        raise UsageError(f"`{path}` failed{place}: {type(error).__name__}: {error}") from None
    return module
