"""The kinds of output, each with its grammar, its words for the prompt and its validator."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from leadrope import grammars
from leadrope.errors import DefinitionError
from leadrope.grammars import Grammar
from leadrope.grammars.quotes import spans
from leadrope.grammars.schema.compiler import compile_schema
from leadrope.grammars.schema.document import Schema, SchemaDocument
from leadrope.messages import Passage
from leadrope.shapes.loose import standardise
from leadrope.shapes.python_types import describe
from leadrope.shapes.quote import Quote


class Invalid(Exception):
    """The model wrote something that fails a check. The message goes back to it."""


def request_to_correct(problem: str) -> str:
    return f"That is not valid: {problem}\nWrite it again, corrected."


class Shape(ABC):
    instruction: str
    """What to tell the model about the form of its answer."""

    outline: Grammar | None
    """The grammar with any string in place of each quote."""

    @abstractmethod
    def grammar(self, sources: Sequence[Passage]) -> Grammar | None:
        """The texts allowed, given what can be quoted; None if any text is."""

    @abstractmethod
    def parse(self, text: str, sources: Sequence[Passage]) -> Any:
        """The value of a text that the grammar allowed. Raises `Invalid`."""


class TextShape(Shape):
    def __init__(self, grammar: Grammar | None, instruction: str, convert: Callable[[str], Any] = str) -> None:
        self.instruction = instruction
        self.outline = grammar
        self._convert = convert

    def grammar(self, sources: Sequence[Passage]) -> Grammar | None:
        return self.outline

    def parse(self, text: str, sources: Sequence[Passage]) -> Any:
        return self._convert(text)


class JsonShape(Shape):
    def __init__(self, schema: Schema, name: str, adapter: TypeAdapter[Any] | None = None) -> None:
        self.schema = schema
        self._name = name
        self._adapter = adapter
        self._has_decimals = adapter is not None and "'type': 'decimal'" in repr(adapter.core_schema)
        self._document = SchemaDocument(schema)
        self.instruction = f"Answer with JSON that follows this schema:\n{json.dumps(schema, ensure_ascii=False)}"
        self.outline: Grammar = grammars.satisfiable(
            compile_schema(self._document, name=name, closed=True), "the schema"
        )

    @classmethod
    def of_type(cls, annotation: Any, name: str) -> Self:
        adapter, schema = describe(annotation)
        return cls(schema, name, adapter)

    @property
    def has_quotes(self) -> bool:
        return self._document.has_quotes

    def narrowed(self, limits: dict[str, Schema]) -> "JsonShape":
        """The objects whose properties also satisfy these schemas. Raises `DefinitionError` if there are none."""
        if not limits:
            return self
        schema = self.schema | {"allOf": [*self.schema.get("allOf", ()), {"properties": limits}]}
        return JsonShape(schema, self._name, self._adapter)

    def grammar(self, sources: Sequence[Passage]) -> Grammar:
        if not self.has_quotes:
            return self.outline
        quotes = spans(passage.text for passage in sources)
        return compile_schema(self._document, name=self._name, closed=True, quotes=quotes)

    def parse(self, text: str, sources: Sequence[Passage]) -> Any:
        try:
            data = json.loads(text)
            problem = self._document.problem(data)
        except RecursionError:
            problem = "it is nested too deeply"
        if problem:
            raise Invalid(problem)
        if self._adapter is None:
            return data
        if self._has_decimals:
            text = json.dumps(json.loads(text, parse_float=_keeping_digits))
        try:
            return self._adapter.validate_json(text, context={"sources": sources})
        except ValidationError as error:
            problems = (": ".join(filter(None, (".".join(map(str, e["loc"])), e["msg"]))) for e in error.errors())
            raise Invalid("; ".join(problems)) from None


def _keeping_digits(number: str) -> float | str:
    """pydantic reads a JSON number through a float, but a string exactly."""
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


PROSE = TextShape(None, "", str.strip)


def shape_of(output: Any) -> Shape:
    """The shape that an `output=` argument asks for."""
    try:
        if output is str or output is None:
            return PROSE
        if isinstance(output, Shape):
            return output
        if isinstance(output, Grammar):
            return TextShape(output, "")
        if isinstance(output, re.Pattern):
            return _pattern(output)
        if isinstance(output, list | tuple):
            return _choices(output)
        if isinstance(output, dict):
            return JsonShape(standardise(output), "answer")
        if isinstance(output, str):
            raise DefinitionError(
                f"{output[:40]!r} is a string. Pass `re.compile(pattern)`, or `leadrope.grammars.from_gbnf(text)`."
            )
        return JsonShape.of_type(output, "quote" if output is Quote else getattr(output, "__name__", "answer"))
    except DefinitionError as error:
        raise DefinitionError(f"`output`: {error}") from None


def _pattern(pattern: re.Pattern[str]) -> Shape:
    def check(text: str) -> str:
        if not pattern.fullmatch(text):
            raise Invalid(f"{text!r} does not match {pattern.pattern!r}")
        return text

    instruction = f"Answer with nothing but text that matches this regular expression: {pattern.pattern}"
    return TextShape(grammars.from_regex(pattern), instruction, check)


def _choices(choices: Sequence[Any]) -> Shape:
    if any(isinstance(choice, type) for choice in choices):
        raise DefinitionError("a list holds the values to choose from. For a list of a type, write `list[Type]`.")
    by_text = {str(choice): choice for choice in choices}
    instruction = f"Answer with exactly one of these: {', '.join(by_text)}"
    return TextShape(grammars.from_choices(by_text), instruction, by_text.__getitem__)
