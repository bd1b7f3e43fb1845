"""The models that have a short name: `models.txt`."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from leadrope.models.reference import HubReference


@dataclass(frozen=True)
class ListedModel:
    name: str
    gigabytes: float
    sources: tuple[HubReference, ...]
    role: str
    note: str
    window: int | None
    """The longest that works, where the file claims a longer one."""


@cache
def catalogue() -> dict[str, ListedModel]:
    """By name, best first."""
    packaged = Path(__file__).with_name("models.txt")
    path = packaged if packaged.exists() else Path(__file__).parents[2] / "models.txt"  # As in a checkout.
    entries = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            name, gigabytes, sources, role, window, note = (column.strip() for column in line.split("|"))
            references = tuple(
                replace(found, is_listed=True) for found in map(HubReference.parse, sources.split()) if found
            )
            entries[name] = ListedModel(name, float(gigabytes), references, role, note, int(window) if window else None)
    return entries


def listed_window(file: Path) -> int | None:
    """By the file's name, so that it holds for a copy too."""
    models = (model for model in catalogue().values() if any(source.file == file.name for source in model.sources))
    return next((model.window for model in models), None)
