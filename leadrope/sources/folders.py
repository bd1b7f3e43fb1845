"""The files in a folder that its owner would call documents."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path


def files_in(root: Path, warn: Callable[[str], None]) -> Iterator[tuple[os.DirEntry[str], str]]:
    """Each with its path within the folder. Hidden files are left out, and links, which could lead out of it."""
    folders = [(root, "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            entries = sorted(filter(_is_shown, os.scandir(folder)), key=lambda entry: entry.name)
        except OSError as error:
            warn(f"Skipped: `{folder}` cannot be read: {error.strerror}.")
            continue
        yield from ((entry, prefix + entry.name) for entry in entries if entry.is_file())
        folders += [(Path(entry), f"{prefix}{entry.name}/") for entry in reversed(entries) if entry.is_dir()]


def _is_shown(entry: os.DirEntry[str]) -> bool:
    return not (entry.name.startswith((".", "~$")) or entry.is_symlink() or _is_hidden_on_windows(entry))


def _is_hidden_on_windows(entry: os.DirEntry[str]) -> bool:
    hidden, junction = 0x2, 0xA0000003
    status = entry.stat(follow_symlinks=False) if os.name == "nt" else None
    return bool(getattr(status, "st_file_attributes", 0) & hidden) or getattr(status, "st_reparse_tag", 0) == junction
