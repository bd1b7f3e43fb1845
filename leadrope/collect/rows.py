"""What a job gives for each source."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Literal, Self

SURE = 0.9
DOUBTFUL = 0.6

Author = Literal["review", "csv", "rule"]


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
class Correction:
    """A value that a person gave or confirmed, or that a rule gave which they taught."""

    value: Any
    collected: Any
    """What the job read."""
    evidence: dict[str, Evidence]
    """For that."""
    by: Author
    at: str = field(default_factory=now)
    lapsed: bool = False
    """Whether the source has changed since, so that the row has the collected value again."""

    @property
    def changes_it(self) -> bool:
        return not self.lapsed and self.value != self.collected

    @property
    def is_a_persons_change(self) -> bool:
        return self.by != "rule" and self.value != self.collected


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
    corrections: dict[str, Correction] = field(default_factory=dict)
    """By field. `data` and `evidence` already have them."""

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        corrections = {name: Correction(**_with_evidence(one)) for name, one in data.get("corrections", {}).items()}
        return replace(cls(**_with_evidence(data)), corrections=corrections)

    def as_json(self) -> dict[str, Any]:
        data = _plain(self) | {"corrections": {name: _plain(one) for name, one in self.corrections.items()}}
        return {key: value for key, value in data.items() if value or key not in ("item", "input", "corrections")}

    def line(self) -> bytes:
        # Unescaped, the last three end a line for some readers.
        text = json.dumps(self.as_json(), ensure_ascii=False).translate(_ESCAPES)
        return text.encode(errors="replace") + b"\n"

    def value(self, path: str) -> Any:
        """The value that a key of `evidence` stands for."""
        return _at(self.data, path)

    def evidence_of(self, name: str) -> dict[str, Evidence]:
        """A field's own, or that of each member of a list."""
        return {path: one for path, one in self.evidence.items() if path == name or path.startswith(f"{name}.")}

    def with_value(self, name: str, value: Any, evidence: dict[str, Evidence], correction: Correction | None) -> Self:
        old, merged = self.evidence_of(name), dict[str, Evidence]()
        for path, one in self.evidence.items():  # In the same order.
            merged |= evidence if path in old else {path: one}
        corrections = {key: one for key, one in (self.corrections | {name: correction}).items() if one}
        return replace(self, data=_put(self.data, name, value), evidence=merged | evidence, corrections=corrections)

    def uncorrected(self, name: str | None = None) -> Self:
        """As it was collected, in one field or in all."""
        row = self
        for key, correction in self.corrections.items():
            if name in (None, key):
                row = row.with_value(key, correction.collected, correction.evidence, None)
        return row


_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def _plain(holder: Row | Correction) -> dict[str, Any]:
    """Many times quicker than `asdict`."""
    return vars(holder) | {"evidence": {path: vars(one).copy() for path, one in holder.evidence.items()}}


def _with_evidence(data: dict[str, Any]) -> dict[str, Any]:
    return data | {"evidence": {path: Evidence(**one) for path, one in data["evidence"].items()}}


def _put(holder: dict[str, Any] | None, path: str, value: Any) -> dict[str, Any]:
    holder = holder or {}
    key = None if path in holder else next((key for key in holder if path.startswith(f"{key}.")), None)
    return holder | ({path: value} if key is None else {key: _put(holder[key], path.removeprefix(f"{key}."), value)})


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
