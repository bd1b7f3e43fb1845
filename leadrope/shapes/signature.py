"""Reads a callable's parameters and docstring."""

import functools
import inspect
import re
import sys
import typing
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Any, NotRequired

import docstring_parser
from pydantic import Field
from pydantic.fields import FieldInfo
from typing_extensions import TypedDict

from leadrope.errors import DefinitionError
from leadrope.messages import Context
from leadrope.shapes.python_types import describe

_CONTEXT = (Context, Context | None)


@dataclass(frozen=True)
class Signature:
    description: str
    arguments: Any
    """A TypedDict of the parameters that the model fills in."""
    context_parameter: str | None
    positional: dict[str, Any]
    """The positional-only parameters, with their defaults."""


def name_of(function: Callable[..., Any]) -> str:
    inner = function.func if isinstance(function, functools.partial) else function
    return getattr(inner, "__name__", type(inner).__name__)


def takes_context_first(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values() if inspect.isfunction(function) else ()
    return any(p.kind is p.POSITIONAL_ONLY and p.annotation in (Context, "Context") for p in list(parameters)[:1])


def read_signature(function: Callable[..., Any]) -> Signature:
    inner, bound = (function.func, function.keywords) if isinstance(function, functools.partial) else (function, {})
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise DefinitionError("it has no signature. Pass a function with typed parameters.") from None
    documented = inner if inspect.isroutine(inner) or inspect.isclass(inner) else type(inner).__call__
    text = (documented.__doc__ and inspect.getdoc(documented)) or inspect.getdoc(inner)
    docstring = docstring_parser.parse(text or "")
    explanations = {parameter.arg_name: parameter.description for parameter in docstring.params}

    fields, context_parameter = {}, None
    for parameter in parameters:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or parameter.name in bound:
            continue
        annotation = _annotation(parameter, documented)
        if annotation in _CONTEXT:
            context_parameter = parameter.name
        else:
            fields[parameter.name] = _field(parameter, annotation, explanations.get(parameter.name))
    return Signature(
        _description(text or "", docstring),
        TypedDict("Arguments", fields),  # type: ignore[operator]
        context_parameter,
        {p.name: p.default for p in parameters if p.kind is p.POSITIONAL_ONLY},
    )


def _description(text: str, docstring: docstring_parser.Docstring) -> str:
    """The docstring less its sections. The parser drops plain paragraphs that follow one, so they are added back."""
    opening = f"{docstring.short_description or ''} {docstring.long_description or ''}"
    parsed = " ".join([*opening.split(), *(word for m in docstring.meta for word in (m.description or "").split())])
    paragraphs = (
        " ".join(part.split()) for part in text.split("\n\n")[1:] if not re.match(r"[\s:@]|.*(:\n|\n-+\n)", part)
    )
    return " ".join([*opening.split(), *(paragraph for paragraph in paragraphs if paragraph not in parsed)])


def _annotation(parameter: inspect.Parameter, function: Any) -> Any:
    name = parameter.name
    if parameter.annotation is parameter.empty:
        raise DefinitionError(f"parameter `{name}` has no type. Add one, such as `{name}: str`.")
    # One at a time, so that a return type imported only for type checkers does no harm.
    holder = SimpleNamespace(__annotations__={name: parameter.annotation})
    module = sys.modules.get(function.__module__)
    namespace = getattr(inspect.unwrap(function), "__globals__", getattr(module, "__dict__", {}))
    try:
        annotation = typing.get_type_hints(holder, namespace, include_extras=True)[name]
        if annotation not in _CONTEXT:
            describe(annotation)
    except NameError as error:
        raise DefinitionError(f"parameter `{name}`: {error}. Define the type at the top of its module.") from None
    except DefinitionError as error:
        raise DefinitionError(f"parameter `{name}`: {error}") from None
    return annotation


def _field(parameter: inspect.Parameter, annotation: Any, explanation: str | None) -> Any:
    notes = [note for note in getattr(annotation, "__metadata__", ()) if isinstance(note, str)]
    if explanation := explanation or " ".join(notes):
        annotation = Annotated[annotation, Field(description=" ".join(explanation.split()))]
    default = parameter.default
    if isinstance(default, FieldInfo):
        return Annotated[annotation, default]
    if default is parameter.empty:
        return annotation
    # Shown to the model, but never filled in: the function's own default object is the one that applies.
    shown = {"default": default} if type(default) in (str, int, float, bool) else None
    return NotRequired[Annotated[annotation, Field(json_schema_extra=shown)]]
