"""The agent's tools as Python functions, and the caller's values as variables."""

import keyword
import re
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from leadrope.errors import UsageError
from leadrope.messages import Caller, Passage, ToolCall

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
    if odd := [name for name in variables if not isinstance(name, str) or _identifier(name) != name]:
        raise UsageError(f"A variable needs a Python name, and {odd[0]!r} is none.")
    lines = (f"{name} = {_BRIEF.repr(plain(value, name))}" for name, value in variables.items())
    return "These Python variables are already defined:\n" + "\n".join(lines)


def plain(value: Any, name: str = "") -> Any:
    """What the interpreter can hold. A host's object is never handed in: only its data is."""
    if value is None or type(value).__module__ == "datetime" or type(value) in (str, int, float, bool, bytes):
        return value
    if isinstance(value, Mapping):
        return {plain(key, name): plain(item, name) for key, item in value.items()}
    for kind in (list, tuple, set):
        if isinstance(value, kind):
            return kind(plain(item, name) for item in value)
    if isinstance(value, Passage):
        return value.text
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return plain(value.tolist(), name)
    try:
        return to_jsonable_python(value, fallback=None if name else str)
    except ValueError:
        raise UsageError(f"Variable `{name}` holds a `{type(value).__name__}`. Pass plain data.") from None


class Functions:
    """An exception of the host, such as Ctrl-C, is not for the code to catch: it is kept in `interruption`."""

    def __init__(self, caller: Caller | None) -> None:
        self.interruption: BaseException | None = None
        definitions = [definition["function"] for definition in caller.definitions] if caller else []
        self.by_name = {_identifier(one["name"]): self._function(one, caller) for one in definitions if caller}

    def _function(self, definition: dict[str, Any], caller: Caller) -> Callable[..., Any]:
        name, parameters = definition["name"], list(definition["parameters"].get("properties", ()))

        def call(*positional: Any, **named: Any) -> Any:
            if len(positional) > len(parameters) or named.keys() - parameters[len(positional) :]:
                raise TypeError(f"{name}() takes these arguments: {', '.join(parameters) or 'none'}")
            arguments = to_jsonable_python(dict(zip(parameters, positional, strict=False)) | named)
            if self.interruption:
                raise RuntimeError("interrupted")
            try:
                step = caller(ToolCall(name, arguments))
            except BaseException as error:
                self.interruption = error
                raise RuntimeError("interrupted") from None
            if step.failed:
                raise RuntimeError(step.result.removeprefix("Error: "))
            return step.result if step.files else plain(step.value)

        return call


def _identifier(name: str) -> str:
    name = re.sub(r"\W|^(?=\d)", "_", name)
    return f"{name}_" if keyword.iskeyword(name) or not name else name


def _dict(schema: Any) -> dict[str, Any]:
    return schema if isinstance(schema, dict) else {}


def _type(schema: Any) -> str:
    if "enum" in (schema := _dict(schema)):
        return f"Literal{schema['enum']}"
    return _TYPES.get(str(schema.get("type")), "Any")
