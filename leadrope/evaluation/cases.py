"""Reads a file of cases."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, model_validator

from leadrope.errors import UsageError
from leadrope.sources.decoding import encoding_of
from leadrope.sources.document import Unreadable

SUITE = Path(__file__).with_name("suite") / "cases.jsonl"
MAX_BYTES = 100_000_000

Form = Literal["questions", "calls", "tasks", "rows"]

_BETWEEN = re.compile(r"[\s,\[\]]*")
_SYNONYMS = {"answer": "answers", "task": "question"}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _beside_the_cases(value: Any, info: ValidationInfo) -> Path:
    if not isinstance(value, str) or not info.context:
        raise ValueError("it must be a path")
    if not (path := Path(info.context["folder"], value)).exists():
        raise ValueError(f"there is no `{path}`")
    return path


_File = Annotated[Path, BeforeValidator(_beside_the_cases)]
_Files = Annotated[tuple[_File, ...], BeforeValidator(_listed)]


class ExpectedCall(BaseModel):
    """Arguments that it does not list may be anything."""

    model_config = ConfigDict(extra="forbid")

    name: str
    arguments: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


_Calls = Annotated[list[ExpectedCall], BeforeValidator(_listed)]


class Case(BaseModel):
    model_config = ConfigDict(extra="allow")

    question: str = ""
    answers: Annotated[list[str | bool | int | float], BeforeValidator(_listed)] = []
    calls: _Calls | None = None
    """What the first step must call."""
    does: _Calls | None = None
    """What a whole run must have called."""
    never: _Calls | None = None
    page: _File | None = None
    fields: str | dict[str, Any] | None = None
    row: dict[str, Any] | None = None

    functions: list[dict[str, Any]] = []
    tools: _Files = ()
    docs: _Files = ()
    table: _Files = ()

    kind: str = ""
    """The user's own name for a group of cases."""
    line: int = 0

    @property
    def form(self) -> Form:
        if self.row is not None:
            return "rows"
        if self.calls is not None:
            return "calls"
        return "questions" if self.does is None and self.never is None else "tasks"

    @property
    def group(self) -> str:
        return self.kind or self.form

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.row or self.page or self.fields) and not (self.row and self.page and self.fields):
            raise ValueError("a row needs `page`, `fields` and `row`")
        if self.form != "rows" and not self.question.strip():
            raise ValueError("it has no `question`")
        # Its answers may well be under that key, and would be taken for none.
        if self.form == "questions" and self.model_extra and "answers" not in self.model_fields_set:
            raise ValueError(
                f'it has `{min(self.model_extra)}` and no `answers`. Where "not found" is right, write `"answers": []`'
            )
        return self


def read_cases(path: Path) -> list[Case]:
    """From JSON objects one after another, or a list of them."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unreadable(f"it has more than {MAX_BYTES:,} bytes")
        data = path.read_bytes()
        text = data.decode(encoding_of(data)) if data.strip() else ""
        cases = [_case(given, path, line) for line, given in _values(text)]
    except OSError as error:
        raise UsageError(f"Cannot read `{path}`: {error.strerror}.") from None
    except (Unreadable, UnicodeError, RecursionError) as error:
        raise UsageError(f"Cannot read `{path}`: {error}.") from None
    except json.JSONDecodeError as error:
        raise UsageError(
            f"`{path}`, line {error.lineno}, is not JSON: {error.msg}. "
            'A case is a line such as {"question": "Who?", "answers": ["Ann"]}.'
        ) from None
    if not cases:
        raise UsageError(f"`{path}` has no cases.")
    return cases


def first_of_each_group(cases: Sequence[Case], limit: int | None) -> list[Case]:
    seen, kept = Counter[str](), []
    for case in cases:
        seen[case.group] += 1
        kept += [case] * (limit is None or seen[case.group] <= limit)
    return kept


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each with the line on which it begins."""
    decoder, position, line = json.JSONDecoder(), 0, 1
    while between := _BETWEEN.match(text, position):
        if (start := between.end()) == len(text):
            return
        line += text.count("\n", position, start)
        value, position = decoder.raw_decode(text, start)
        yield line, value
        line += text.count("\n", start, position)


def _case(given: Any, path: Path, line: int) -> Case:
    where = f"The case at line {line} of `{path}`"
    if not isinstance(given, dict):
        raise UsageError(f"{where} is not a JSON object.")
    named = {_SYNONYMS.get(name := key.strip().lower(), name): value for key, value in given.items()}
    try:
        return Case.model_validate(named | {"line": line}, context={"folder": path.parent})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = f"`{error['loc'][0]}`: " if error["loc"] else ""
        raise UsageError(f"{where} is invalid: {key}{error['msg'].removeprefix('Value error, ')}.") from None
