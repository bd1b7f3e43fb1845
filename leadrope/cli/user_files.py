"""The files that the command line is pointed to: tools, schemas, and where to save an answer."""

import importlib.util
import inspect
import json
import re
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import json5

from leadrope.adapters import gather, is_wrapped
from leadrope.errors import LeadropeError, UsageError
from leadrope.tool import Tool

_MAX_LOOSE = 100_000


def load_tools(path: Path) -> list[Tool | Callable[..., Any]]:
    """The file's tools and toolkits, ours or another library's, and the public functions that it defines itself."""
    module = _run(path)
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


def load_schema(reference: str) -> Any:
    """What a JSON file holds, or what `file.py:Name` names."""
    file, _, name = reference.rpartition(":")
    if file.lower().endswith(".py"):
        module = _run(Path(file))
        if not hasattr(module, name):
            raise UsageError(f"`{file}` defines no `{name}`.")
        return getattr(module, name)
    if reference.lower().endswith(".py"):
        raise UsageError(f"Say which class of `{reference}` is meant, as in `{reference}:Person`.")
    try:
        return _parsed(Path(reference).read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read `{reference}`: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"`{reference}` is not valid JSON: {error}.") from None


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        # As editors and chats leave it: with comments, trailing commas or a Markdown fence. json5 is slow.
        with suppress(ValueError):
            if len(error.doc) < _MAX_LOOSE:
                return json5.loads(re.sub(r"(?m)^\s*(?:```|#).*", "", error.doc))
        raise


def check_new(path: Path) -> None:
    if path.exists():
        raise UsageError(f"`{path}` exists, and is left as it is. Name a new file.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder `{path.parent}`.")


def write_new(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"Cannot write `{path}`: {error.strerror}.") from None


def _run(path: Path) -> ModuleType:
    name = f"leadrope_user_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UsageError(f"`{path}` is not a Python file.")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # So that it can import the files beside it.
    try:
        spec.loader.exec_module(module)
    except LeadropeError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        place = f" at line {lines[-1]}" if lines else ""
        raise UsageError(f"`{path}` failed{place}: {type(error).__name__}: {error}") from None
    return module
