"""smolagents' tools, in both directions."""

import ast
import inspect
import keyword
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from leadrope.adapters.media import check_shared
from leadrope.errors import DefinitionError
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Context, File
from leadrope.system.extras import require
from leadrope.tool import Tool

_MEDIA = ("image", "audio")

# smolagents runs the file where annotations are strings, in a module that pydantic cannot look up.
_CALL = """
{name}.__annotations__ = typing.get_type_hints({name}, include_extras=True)
_call = pydantic.validate_call({name})
"""
_CLASS = """
class LeadropeTool(smolagents.Tool):
    name = {name!r}
    description = {description!r}
    inputs = {inputs!r}
    output_type = "any"
    skip_forward_signature_validation = True

    def forward(self, {parameters}):
        given = {{name: value for name, value in locals().items() if name != "self"}}
        needed = [name for name in self.inputs if not self.inputs[name].get("nullable")]
        return _call(**{{name: value for name, value in given.items() if value is not None or name in needed}})
"""


def from_smolagents(tool: Any) -> Tool:
    """An image or sound that it takes is named by its path."""
    media = {name: given["type"] for name, given in tool.inputs.items() if given["type"] in _MEDIA}
    schema = {
        "type": "object",
        "properties": {name: _schema(given) for name, given in tool.inputs.items()},
        "required": [name for name, given in tool.inputs.items() if not given.get("nullable")],
    }

    # A `nullable` input may be left out, even where `forward` has no default for it.
    taken = inspect.signature(tool.forward).parameters
    unset = {name: None for name in tool.inputs if name in taken and taken[name].default is inspect.Parameter.empty}

    def call(context: Context, /, **arguments: Any) -> Any:
        from PIL import Image

        for name in media.keys() & arguments.keys():
            path = check_shared(arguments[name], context)
            arguments[name] = Image.open(path) if media[name] == "image" else str(path)
        result = tool(**unset | arguments)
        result = result.to_raw() if type(result).__name__ == "AgentImage" else result
        is_path = tool.output_type in _MEDIA and isinstance(result, str | Path)
        return File(Path(result).read_bytes(), Path(result).suffix) if is_path else result

    return Tool(call, name=tool.name, description=tool.description, parameters=schema)


def _schema(given: dict[str, Any]) -> Schema:
    schema = {key: value for key, value in given.items() if key != "nullable" and (key, value) != ("type", "any")}
    if given["type"] in _MEDIA:
        return {"type": "string", "description": f"The path of a file. {given['description']}"}
    return schema


def to_smolagents(tool: Tool | Callable[..., Any]) -> Any:
    """A `smolagents.Tool`. Its `save` and `push_to_hub` work for a function that needs nothing but imports."""
    require("smolagents", "smolagents")
    import smolagents

    ours = tool if isinstance(tool, Tool) else Tool(tool)
    if ours.follows_run or ours.needs_approval:
        raise DefinitionError(
            f"Tool `{ours.name}` has limits that only a leadrope run can keep, so it is not exported."
        )
    if inspect.iscoroutinefunction(ours.function):
        raise DefinitionError(
            f"Tool `{ours.name}` is async, and smolagents would not await it. Export a plain function."
        )
    source = _class_source(ours)

    def call(**arguments: Any) -> Any:
        from pydantic_core import to_json

        return ours.invoke(ours.shape.parse(to_json(arguments).decode(), []), Context(("",)))

    def to_dict(_: Any) -> dict[str, Any]:
        code = f"import typing\nimport pydantic\nimport smolagents\n{_function_source(ours)}\n{source}"
        packages = set(smolagents.tools.get_imports(code)) - sys.stdlib_module_names
        return {"name": ours.name, "code": code, "requirements": sorted(packages)}

    exec(source, namespace := {"smolagents": smolagents, "_call": call})
    return type("LeadropeTool", (namespace["LeadropeTool"],), {"to_dict": to_dict})()


def _class_source(tool: Tool) -> str:
    properties, required = tool.parameters.get("properties", {}), tool.parameters.get("required", ())
    if odd := [name for name in (tool.name, *properties) if not name.isidentifier() or keyword.iskeyword(name)]:
        raise DefinitionError(f"Tool `{tool.name}`: smolagents needs Python names, and `{odd[0]}` is none.")
    inputs = {
        name: {"type": schema.get("type", "any"), "description": schema.get("description", "")}
        | {key: schema[key] for key in ("enum", "format") if key in schema}
        | ({} if name in required else {"nullable": True})
        for name, schema in properties.items()
    }
    parameters = ", ".join(f"{name}=None" for name in inputs)
    return _CLASS.format(name=tool.name, description=tool.description, inputs=inputs, parameters=parameters)


def _function_source(tool: Tool) -> str:
    """The function after its imports. Any other value around it could be a secret, and is never published."""
    function, problem = tool.function, f"Tool `{tool.name}` cannot be saved"
    if not inspect.isfunction(function) or function.__closure__ or not function.__name__.isidentifier():
        raise DefinitionError(f"{problem}: it must be a plain function, defined at the top of its file.")
    source = textwrap.dedent(inspect.getsource(function))
    used = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    lines = []
    for name in sorted(used & function.__globals__.keys() - {function.__name__, *function.__code__.co_varnames}):
        value = function.__globals__[name]
        home = getattr(value, "__module__", function.__module__)
        if isinstance(value, ModuleType):
            lines.append(f"import {value.__name__} as {name}")
        elif home != function.__module__ and getattr(sys.modules.get(home), name, None) is value:
            lines.append(f"from {home} import {name}")
        else:
            raise DefinitionError(f"{problem}: it uses `{name}` from its file. Define that inside the function.")
    return "\n".join([*lines, "", "", source, _CALL.format(name=function.__name__)])
