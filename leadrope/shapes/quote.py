"""A string that can only be a span of what the model has read."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any, Self

from pydantic import BaseModel, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from leadrope.grammars.schema.formats import QUOTE
from leadrope.messages import Passage


class Quote(str):
    """Words copied exactly from a source: its text from `start` to `end` equals the quote."""

    source: str
    start: int
    end: int
    saved: date | None
    """Set if it is from an old copy of a source that could not be reached."""

    def __new__(cls, text: str, source: str = "", start: int = 0, saved: date | None = None) -> Self:
        quote = super().__new__(cls, text)
        quote.source, quote.start, quote.end, quote.saved = source, start, start + len(text), saved
        return quote

    @classmethod
    def of(cls, passage: Passage) -> Self:
        return cls(passage.text, passage.source, passage.start, passage.saved)

    @property
    def place(self) -> str:
        return f"{self.source}, as saved on {self.saved}" if self.saved else self.source

    @classmethod
    def locate(cls, text: str, passages: Sequence[Passage]) -> Self:
        """The first place where the text stands, preferring one where it is not part of a longer word."""
        for pattern in (rf"(?<!\w){re.escape(text)}(?!\w)", re.escape(text)):
            for passage in passages:
                if text and (found := re.search(pattern, passage.text)):
                    return cls(text, passage.source, passage.start + found.start(), passage.saved)
        raise ValueError("must be copied exactly from the text")

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        def validate(given: Any, as_string: Callable[[Any], str], info: core_schema.ValidationInfo) -> Quote:
            text = as_string(given)
            if isinstance(info.context, dict) and "sources" in info.context:
                return cls.locate(text, info.context["sources"])
            return given if isinstance(given, cls) else cls(text)

        return core_schema.with_info_wrap_validator_function(validate, core_schema.str_schema())

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        return {**handler(schema), "format": QUOTE, "description": "Words copied exactly from the text."}


def quotes_in(value: Any) -> Iterator[Quote]:
    """Every quote in a validated value, in order."""
    parts: Iterable[Any] = ()
    if isinstance(value, Quote):
        yield value
    elif isinstance(value, BaseModel):
        parts = dict(value).values()
    elif is_dataclass(value):
        parts = (getattr(value, field.name) for field in fields(value))
    elif isinstance(value, Mapping):
        parts = value.values()
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    for part in parts:
        yield from quotes_in(part)
