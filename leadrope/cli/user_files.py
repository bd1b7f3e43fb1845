"""The files that the command line is pointed to: schemas, and where to save an answer."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import json5

from leadrope.adapters.python_file import run_file
from leadrope.errors import UsageError

_MAX_LOOSE = 100_000


def load_schema(reference: str) -> Any:
    """What a JSON file holds, or what `file.py:Name` names."""
    file, _, name = reference.rpartition(":")
    if file.lower().endswith(".py"):
        module = run_file(Path(file))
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
