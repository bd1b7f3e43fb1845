"""Between a field's value and the text that a person reads or types for it."""

import json
import math
from contextlib import suppress
from typing import Any

from leadrope.collect.extraction.records import MAX_TEXT
from leadrope.collect.extraction.values import kind_of
from leadrope.collect.outputs.reformatting import compare
from leadrope.collect.schema import Field
from leadrope.errors import UsageError
from leadrope.passwords import without_logins
from leadrope.sources.tables.days import moment
from leadrope.sources.tables.figures import figure
from leadrope.text.locales import Habits

_MAX_INTEGER = 2**63  # SQLite's and Parquet's.
_ANSWERS = {"yes": "true", "no": "false"}


def text_of(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def value_of(field: Field, text: str, habits: Habits) -> Any:
    """Null for no text. Raises `UsageError` if the field cannot hold it."""
    if not (text := without_logins(text).replace("\r\n", "\n").strip()):
        return None
    if not (field.is_list or field.members):
        return _single(field, text, habits)
    members = _members(field, text)
    if field.members:
        return [_record(field, member, habits) for member in members] or None
    return [_single(field, text_of(member), habits) for member in members if member not in (None, "")] or None


def _members(field: Field, text: str) -> list[Any]:
    if not (text.startswith("[") or field.members):
        return [member.strip() for member in text.split("\n" if "\n" in text else ",")]
    with suppress(ValueError, RecursionError):
        if isinstance(members := json.loads(text), list):
            return members
    raise _refused(field, "a list in JSON", text)


def _record(field: Field, given: Any, habits: Habits) -> dict[str, Any]:
    names = list(dict.fromkeys(member.path[0] for member in field.members))
    if not isinstance(given, dict) or given.keys() - names:
        raise _refused(field, f"records with {', '.join(names)}", text_of(given))
    plain = (member for member in field.members if len(member.path) == 1)
    typed = {member.name: value_of(member, text_of(given.get(member.name)), habits) for member in plain}
    return dict.fromkeys(names) | given | typed


def _single(field: Field, text: str, habits: Habits) -> Any:
    if not field.allows(value := _parsed(field, text, habits)):
        raise _refused(field, "only what its schema allows" + f" ({field.limits})" * bool(field.limits), text)
    return value


def _parsed(field: Field, text: str, habits: Habits) -> Any:
    if field.options:
        return _option(field, text)
    if (kind := kind_of(field)) in ("number", "integer"):
        return _number(field, text, habits)
    if kind in ("date", "datetime"):
        if not ((read := moment(text, habits)) and read[1]):
            raise _refused(field, "a date such as 2024-03-25" + " 14:05" * (kind == "datetime"), text)
        return (read[0].date() if kind == "date" else read[0]).isoformat()
    if len(text) > (limit := field.max_length or MAX_TEXT):
        raise _refused(field, f"at most {limit:,} characters", text)
    return text


def _option(field: Field, text: str) -> Any:
    options = {text_of(option): option for option in field.options}
    given = _ANSWERS.get(text.casefold(), text) if field.is_boolean else text
    alike = (name for name in options if compare(name.casefold(), given.casefold()) == "same")
    if (name := given if given in options else next(alike, None)) is None:
        raise _refused(field, f"one of {', '.join(options)}", text)
    return options[name]


def _number(field: Field, text: str, habits: Habits) -> float:
    read = figure(text, habits.decimal_mark or ".") or figure(text, ".") or figure(text, ",")
    if not read or read.unit or not math.isfinite(read.value):
        raise _refused(field, "a number without a unit, such as 12", text)
    if field.kind == "number":
        return float(read.value)
    if read.value % 1 or abs(read.value) >= _MAX_INTEGER:
        raise _refused(field, "a whole number", text)
    return int(read.value)


def _refused(field: Field, wanted: str, text: str) -> UsageError:
    return UsageError(f"`{field.name}` takes {wanted}, not `{text[:60]}`.")
