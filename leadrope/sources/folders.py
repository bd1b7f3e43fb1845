"""The files in a folder that its owner would call documents."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from leadrope.sources.readers import kind_of

_NAMED_KINDS = 8


def files_in(
    root: Path, is_wanted: Callable[[str], bool], warn: Callable[[str], None]
) -> Iterator[tuple[os.DirEntry[str], str]]:
    """Each whose name is wanted, with its path within the folder. All others but hidden ones are counted in a warning.

    Links are not followed, since they could lead out of the folder.
    """
    folders, skipped = [(root, "")], defaultdict[str, list[str]](list)
    while folders:
        folder, prefix = folders.pop()
        try:
            entries = sorted(filter(_is_shown, os.scandir(folder)), key=lambda entry: entry.name)
        except OSError as error:
            warn(f"Skipped: `{folder}` cannot be read: {error.strerror}.")
            continue
        inner = []
        for entry in entries:
            if _is_link(entry):
                skipped["symbolic link"].append(prefix + entry.name)
            elif entry.is_dir():
                inner.append((Path(entry), f"{prefix}{entry.name}/"))
            elif entry.is_file() and is_wanted(entry.name):
                yield entry, prefix + entry.name
            else:
                skipped[kind_of(entry.name) or "without an extension"].append(prefix + entry.name)
        folders += reversed(inner)
    if skipped:
        warn(f"Skipped in `{root}`: {_counted(skipped)}.".encode(errors="replace").decode())


def stamp_of(file: os.DirEntry[str] | Path) -> str:
    """Changes whenever the file does. Unlike the time of writing, `st_ctime` cannot be set back by a copy."""
    try:
        status = file.stat()
    except OSError:  # Reading it will say why.
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _counted(skipped: dict[str, list[str]]) -> str:
    kinds = sorted(skipped.items(), key=lambda pair: -len(pair[1]))
    named = [f"{len(names):,} {kind} (`{names[0]}`{', …' * (len(names) > 1)})" for kind, names in kinds[:_NAMED_KINDS]]
    others = sum(len(names) for _, names in kinds[_NAMED_KINDS:])
    return ", ".join(named) + f", and {others:,} of other kinds" * bool(others)


def _is_shown(entry: os.DirEntry[str]) -> bool:
    hidden = 0x2
    return not (entry.name.startswith((".", "~$")) or _on_windows(entry, "st_file_attributes") & hidden)


def _is_link(entry: os.DirEntry[str]) -> bool:
    junction = 0xA0000003
    return entry.is_symlink() or _on_windows(entry, "st_reparse_tag") == junction


def _on_windows(entry: os.DirEntry[str], attribute: str) -> int:
    return int(getattr(entry.stat(follow_symlinks=False), attribute)) if os.name == "nt" else 0
