"""Saves the images and files in a tool's result, and gives the model a short handle for each."""

import hashlib
import io
import re
import sys
from pathlib import Path
from typing import Any

from leadrope.messages import File
from leadrope.system.disk import replacing


class Saver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.paths: tuple[Path, ...] = ()

    def with_handles(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.with_handles(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.with_handles(item) for item in value]
        return self.handle(file) if (file := _as_file(value)) else value

    def handle(self, file: File) -> str:
        """A file is named after its content, so none is ever overwritten by another."""
        suffix = file.suffix if re.fullmatch(r"\.\w{1,8}", file.suffix) else ".bin"
        path = self._folder / f"{hashlib.sha256(file.data).hexdigest()[:12]}{suffix}"
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(file.data)
        self.paths += (path.resolve(),)
        return f"Saved as {path.as_posix()}"


def _as_file(value: Any) -> File | None:
    buffer = io.BytesIO()
    if isinstance(value, bytes):
        return File(value, ".png" if value.startswith(b"\x89PNG") else ".bin")
    if _is(value, "PIL.Image", "Image"):
        (value.convert("RGB") if value.mode == "CMYK" else value).save(buffer, "PNG")
    elif _is(value, "matplotlib.figure", "Figure"):
        value.savefig(buffer, format="png")
    else:
        return value if isinstance(value, File) else None
    return File(buffer.getvalue(), ".png")


def _is(value: Any, module: str, name: str) -> bool:
    """Without importing the library: if nothing has, the value cannot be its."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
