"""Where the GGUF files that leadrope makes or downloads itself are kept, and how they get there whole."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from leadrope.errors import LeadropeError, ModelError


def cache_folder() -> Path:
    return Path(os.environ.get("LEADROPE_CACHE") or platformdirs.user_cache_dir("leadrope")).expanduser()


def stored(name: str) -> Path:
    return cache_folder() / "models" / name


def preambles() -> Path:
    return cache_folder() / "preambles"


def delete(files: Iterable[Path]) -> int:
    """Give the bytes that this freed. Never a folder: the cache may be one that holds the user's files too."""
    freed = 0
    try:
        for file in files:
            freed += file.stat().st_size
            file.unlink()
    except OSError as error:
        raise LeadropeError(f"Cannot delete `{error.filename}`: {error.strerror}.") from None
    return freed


def produce(target: Path, write: Callable[[Path], None]) -> Path:
    """Have `write` make the file in a scratch folder, then move it into place."""
    scratch = target.with_name(target.name + ".partial")
    with writing(target):
        if not target.exists():
            scratch.mkdir(exist_ok=True)  # One that exists was left by a process that was killed.
            try:
                write(scratch / "model.gguf")
                (scratch / "model.gguf").replace(target)
            finally:
                shutil.rmtree(scratch)
    return target


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """One process writes a file; others wait."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_name(target.name + ".lock")):
            yield
    except OSError as error:
        setting = "LEADROPE_CACHE" if target.is_relative_to(cache_folder()) else "HF_HOME"
        raise ModelError(
            f"Cannot write `{target}`: {error.strerror or error}. Make room, or set {setting} to another folder."
        ) from None
