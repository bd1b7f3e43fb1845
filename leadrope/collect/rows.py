"""What a job gives for each source."""

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, Self

DOUBTFUL = 0.6


@dataclass(frozen=True)
class Evidence:
    quote: str | None
    """The value as the page spells it; None if the page lacks it."""
    confidence: float
    doubtful: bool = False
    cut: bool = False
    """Whether the value is only the beginning of the page's."""
    before: str = ""
    """The words around the quote, or the markup that it is from."""
    after: str = ""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Row:
    source: str
    status: Literal["ok", "error", "gone"] = "ok"
    """A row that is `gone` keeps the data of `fetched_at`, and `error` says since when its source has none."""
    data: dict[str, Any] | None = None
    evidence: dict[str, Evidence] = field(default_factory=dict)
    """By each value's path, such as `price`, `seller.name` or `tags.0`."""
    fetched_at: str = field(default_factory=now)
    error: str | None = None
    item: int | None = None
    """Its place in a listing, from 1."""
    input: dict[str, str] = field(default_factory=dict)
    """The other columns of the list that named its source."""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        evidence = {path: Evidence(**found) for path, found in data["evidence"].items()}
        return replace(cls(**data), evidence=evidence)

    def as_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value or key not in ("item", "input")}

    def line(self) -> bytes:
        # Unescaped, the last three end a line for some readers.
        text = json.dumps(self.as_json(), ensure_ascii=False).translate(_ESCAPES)
        return text.encode(errors="replace") + b"\n"

    def value(self, path: str) -> Any:
        """The value that a key of `evidence` stands for."""
        return _at(self.data, path)


_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _at(value: Any, path: str) -> Any:
    if isinstance(value, list):
        index, _, rest = path.partition(".")
        return _at(value[int(index)], rest) if rest else value[int(index)]
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    key = next((key for key in value if path.startswith(f"{key}.")), None)  # A name may itself have a dot.
    return None if key is None else _at(value[key], path.removeprefix(f"{key}."))
