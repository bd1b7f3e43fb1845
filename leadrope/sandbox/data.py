"""Values on their way into and out of the interpreter."""

import dataclasses
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from leadrope.errors import UsageError
from leadrope.messages import Passage

MAX_ITEMS, MAX_CHARACTERS = 1_000_000, 50_000_000


def plain(value: Any, name: str = "") -> Any:
    """What the interpreter can hold. A host's object is never handed in: only its data is."""
    if value is None or type(value).__module__ == "datetime" or type(value) in (str, int, float, bool, bytes):
        return value
    if isinstance(value, Decimal | Fraction):  # It has neither. As text, twice 1.5 would be `1.51.5`.
        return float(value)
    if isinstance(value, datetime):  # That of pandas.
        return datetime.combine(value.date(), value.timetz()) if value == value else None
    if isinstance(value, Mapping):
        return {plain(key, name): plain(item, name) for key, item in value.items()}
    for kind in (list, tuple, set, frozenset):
        if isinstance(value, kind):
            return kind(plain(item, name) for item in value)
    if isinstance(value, Passage):
        return value.text
    if isinstance(value, BaseModel):
        return plain(value.model_dump(), name)
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name), name) for field in dataclasses.fields(value)}
    if (rows := _rows_of(value)) is not None:
        return plain(rows, name)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers. Its nanoseconds would become integers.
        is_nanoseconds = str(getattr(value, "dtype", "")) == "datetime64[ns]"
        return plain((value.astype("datetime64[us]") if is_nanoseconds else value).tolist(), name)
    try:
        return to_jsonable_python(value, fallback=None if name else str)
    except ValueError:
        raise UsageError(f"Variable `{name}` holds a `{type(value).__name__}`. Pass plain data.") from None


def _rows_of(value: Any) -> Any:
    """The records of a table of pandas, Polars or Arrow. As text, each leaves out its middle rows."""
    if hasattr(value, "reset_index") and hasattr(value, "to_dict"):
        is_numbered = value.index.names == [None] and value.index.dtype.kind == "i"
        value = value.astype(object).where(value.notna(), None)
        if hasattr(value, "columns"):
            return value.reset_index(drop=is_numbered, allow_duplicates=True).to_dict("records")
        return value.tolist() if is_numbered else value.to_dict()
    return next((getattr(value, method)() for method in ("to_dicts", "to_pylist") if hasattr(value, method)), None)


def check_size(value: Any) -> None:
    """A list that holds another twice, forty levels deep, is small in the interpreter and endless when written out."""
    waiting, items, characters = [value], 0, 0
    while waiting:
        if isinstance(one := waiting.pop(), str | bytes):
            characters += len(one)
        elif isinstance(one, list | tuple | set | frozenset | dict):
            waiting += one.items() if isinstance(one, dict) else one
            items += len(one)
        if items > MAX_ITEMS or characters > MAX_CHARACTERS:
            raise MemoryError("that value is too large to leave the interpreter")
