"""The agent's tools as Python functions, and the caller's values as variables."""

import builtins
import keyword
import re
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from leadrope.errors import UsageError
from leadrope.messages import Caller, ToolCall
from leadrope.sandbox.data import check_size, plain

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel, _BRIEF.maxother = 300, 3, 60


def stub(definition: dict[str, Any]) -> str:
    """A tool's definition, as Python."""
    function = definition["function"]
    properties, required = function["parameters"].get("properties", {}), function["parameters"].get("required", ())
    listed = (f"{name}: {_type(schema)}{'' if name in required else ' = ...'}" for name, schema in properties.items())
    notes = (
        f"{name}: {schema['description']}" for name, schema in properties.items() if "description" in _dict(schema)
    )
    text = "\n    ".join([function["description"], *notes])
    return f'def {_identifier(function["name"])}({", ".join(listed)}):\n    """{text}"""'


def usage(definition: dict[str, Any]) -> str:
    function = definition["function"]
    return f"`{_identifier(function['name'])}({', '.join(function['parameters'].get('required', ()))})`"


def introduce(variables: Mapping[str, Any]) -> str:
    """What the model is told of them: their names, and how they begin."""
    if odd := [name for name in variables if not isinstance(name, str) or not _is_name(name)]:
        raise UsageError(f"A variable needs a Python name, and {odd[0]!r} is none.")
    lines = (f"{name} = {_BRIEF.repr(plain(value, name))}" for name, value in variables.items())
    return "These Python variables are already defined:\n" + "\n".join(lines)


class Functions:
    """An exception of the host, such as Ctrl-C, is not for the code to catch: it is kept in `interruption`."""

    def __init__(self, caller: Caller | None, needing_approval: Collection[str] = ()) -> None:
        self._needing_approval = needing_approval
        self.interruption: BaseException | None = None
        definitions = [definition["function"] for definition in caller.definitions] if caller else []
        self.by_name = {_identifier(one["name"]): self._function(one, caller) for one in definitions if caller}

    def _function(self, definition: dict[str, Any], caller: Caller) -> Callable[..., Any]:
        name, parameters = definition["name"], list(definition["parameters"].get("properties", ()))

        def call(*positional: Any, **named: Any) -> Any:
            if len(positional) > len(parameters) or named.keys() - parameters[len(positional) :]:
                raise TypeError(f"{name}() takes these arguments: {', '.join(parameters) or 'none'}")
            check_size((positional, named))
            arguments = to_jsonable_python(dict(zip(parameters, positional, strict=False)) | named)
            if self.interruption:
                raise RuntimeError("interrupted")
            try:
                step = caller(ToolCall(name, arguments), needs_approval=_identifier(name) in self._needing_approval)
            except BaseException as error:
                self.interruption = error
                raise RuntimeError("interrupted") from None
            if step.failed:
                raise RuntimeError(step.result.removeprefix("Error: "))
            return step.result if step.files else plain(step.value)

        return call


def _identifier(name: str) -> str:
    """A tool named `sum` is `sum_`, since the interpreter would call its own."""
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return name if _is_name(name) and not hasattr(builtins, name) else f"{name}_"


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _dict(schema: Any) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {}


def _type(schema: Any) -> str:
    if "enum" in (schema := _dict(schema)):
        return f"Literal{schema['enum']}"
    return _TYPES.get(str(schema.get("type")), "Any")
