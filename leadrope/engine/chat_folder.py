"""A folder with a file for each conversation."""

import os
import secrets
from datetime import datetime
from pathlib import Path

from platformdirs import user_data_path

from leadrope.errors import UsageError

SUFFIX = ".chat"


def default() -> Path:
    """Not in the cache, which may be cleared."""
    return user_data_path("leadrope", appauthor=False) / "conversations"


def opened(folder: str | os.PathLike[str]) -> Path:
    """It is made if need be, for its owner alone."""
    path = Path(folder).expanduser()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        reason = "it is a file" if path.is_file() else error.strerror
        raise UsageError(f"Cannot keep conversations in `{path}`: {reason}.") from None
    return path


def new_name() -> str:
    """It sorts by time, and cannot be guessed."""
    return f"{datetime.now():%Y-%m-%d-%H%M}-{secrets.token_hex(8)}{SUFFIX}"


def is_chat(name: str) -> bool:
    return name.lower().endswith(SUFFIX)
