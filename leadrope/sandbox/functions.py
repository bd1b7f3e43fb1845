"""The agent's tools as Python functions, and the caller's values as variables."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from leadrope.errors import UsageError
from leadrope.messages import Caller, ToolCall
from leadrope.sandbox.data import check_size, plain
from leadrope.sandbox.stubs import identifier, is_name

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel, _BRIEF.maxother = 300, 3, 60


def usage(definition: dict[str, Any]) -> str:
    function = definition["function"]
    return f"`{identifier(function['name'])}({', '.join(function['parameters'].get('required', ()))})`"


def introduce(variables: Mapping[str, Any]) -> str:
    """What the model is told of them: their names, and how they begin."""
    if odd := [name for name in variables if not isinstance(name, str) or not is_name(name)]:
        raise UsageError(f"A variable needs a Python name, and {odd[0]!r} is none.")
    lines = (f"{name} = {_BRIEF.repr(plain(value, name))}" for name, value in variables.items())
    return "These Python variables are already defined:\n" + "\n".join(lines)


class Functions:
    """An exception of the host, such as Ctrl-C, is not for the code to catch: it is kept in `interruption`."""

    def __init__(self, caller: Caller | None, needing_approval: Collection[str] = ()) -> None:
        self._needing_approval = needing_approval
        self.interruption: BaseException | None = None
        definitions = [definition["function"] for definition in caller.definitions] if caller else []
        self.by_name = {identifier(one["name"]): self._function(one, caller) for one in definitions if caller}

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
                step = caller(ToolCall(name, arguments), needs_approval=identifier(name) in self._needing_approval)
            except BaseException as error:
                self.interruption = error
                raise RuntimeError("interrupted") from None
            if step.failed:
                raise RuntimeError(step.result.removeprefix("Error: "))
            return step.result if step.files else plain(step.value)

        return call
