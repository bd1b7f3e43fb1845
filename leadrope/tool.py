"""A function that a model may call."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, Self

from leadrope.errors import DefinitionError
from leadrope.grammars.nodes import Node
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Context, Passage
from leadrope.shapes import JsonShape
from leadrope.shapes.loose import standardise
from leadrope.shapes.signature import name_of, read_signature, takes_context_first

Narrow = Callable[[Context], dict[str, Schema] | None]


Need = Literal["must", "may", "no"]


@dataclass(frozen=True)
class Script:
    """Says that a tool's first argument is a program, which a model writes better in a fence than in JSON."""

    language: str
    instructions: str
    examples: Sequence[tuple[str, str]] = ()
    """Requests and their replies, for a model that cannot do without."""
    grammar: Node | None = None
    """Of a program. By default, any lines."""
    need: Callable[[Context], Need] = lambda _: "may"
    """Whether such a model is to write one for this task."""
    is_required: Callable[[Context], bool] = lambda _: False
    """Whether any model, however capable, must run one before it answers."""
    hint: Callable[[Context], str] = lambda _: ""
    """What to add to the task."""


@dataclass(frozen=True)
class Speciality:
    """The questions that a tool is for, so that a model which is led through its searches can be asked about it."""

    examples: Sequence[tuple[str, str | None]]
    """Questions, each with the words of it that are the tool's argument, or with None if it is not for the tool."""
    arguments: Callable[[str], Collection[str]]
    """The words of a question that could be the argument. If there are none, the model is not asked."""


class Tool:
    """A callable, with the name, description and schema under which the model sees it.

    Args:
        function: Sync or async, with a type on every parameter.
        name: By default the function's.
        description: By default the docstring, whose parameter notes go into the schema.
        parameters: A JSON Schema to use in place of the signature. The function then gets plain JSON data, after
            the `Context` if its first parameter is positional-only and of that type.
        narrow: Asked before each step. Returns further schemas that the named parameters must satisfy now,
            or None while the tool cannot be used.
        first_call: Asked at the start of each task. If it returns arguments, the tool is called with them before the
            model is asked anything.
        is_source: The agent may not answer before it has called a source, and its answer must rest on what it read.
        remembers: It is a source of what the user has said before, so only an answer about the user must rest on it.
        read_only: Whether it only reads. If that is not said, it acts unless the model finds that its description only
            reads. A tool that acts runs only if the task asks for it.
        repeatable: A call that already gave its result may run again, as for a clock or a cursor.
        final: Its result ends the run, and reaches the user unchanged.
        needs_approval: Each call runs only if the agent's `approve` agrees.
        times_itself: The agent's `tool_timeout` does not apply.
        holds_data: Its definition shows private data, which is then kept off the disk and out of web searches.
        signs_in: It takes passwords from `Context.logins`, so the addresses in a task are shown and kept without them.
        outdated: Asked at the start of each later task about the passages that it gave. Returns those that their source
            no longer has, which can then be neither read nor cited.
        speciality: For a source of one argument that suits some questions better than a search does.
        script: For a tool that runs programs.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Schema | None = None,
        narrow: Narrow | None = None,
        first_call: Callable[[Context], dict[str, Any] | None] | None = None,
        is_source: bool = False,
        remembers: bool = False,
        read_only: bool | None = None,
        repeatable: bool = False,
        final: bool = False,
        needs_approval: bool = False,
        times_itself: bool = False,
        holds_data: bool = False,
        signs_in: bool = False,
        outdated: Callable[[Sequence[Passage]], Collection[Passage]] | None = None,
        speciality: Speciality | None = None,
        script: Script | None = None,
    ) -> None:
        self.name = name or name_of(function)
        with _defining(self.name):
            self._signature = None if parameters is not None else read_signature(function)
            arguments = f"{self.name}-arguments"
            if self._signature is None:
                self.shape = JsonShape(_object_schema(parameters), arguments)
            else:
                self.shape = JsonShape.of_type(self._signature.arguments, arguments)
        self.description = description or (self._signature.description if self._signature else "")
        self.function = function
        self._wants_context_first = parameters is not None and takes_context_first(function)
        self.narrow = narrow
        self.first_call = first_call
        self.is_source = is_source or remembers
        self.remembers = remembers
        self.read_only = read_only
        self.repeatable = repeatable
        self.final = final
        self.needs_approval = needs_approval
        self.times_itself = times_itself
        self.holds_data = holds_data
        self.signs_in = signs_in
        self.outdated = outdated
        self.speciality = speciality
        self.script = script

    @classmethod
    def from_schema(cls, definition: Mapping[str, Any], function: Callable[..., Any] | None = None) -> Self:
        """A tool from an OpenAI-style definition. Without a function, it can only be proposed."""
        if isinstance(definition, Mapping) and isinstance(definition.get("function"), Mapping):
            definition = definition["function"]
        if not isinstance(definition, Mapping) or not isinstance(definition.get("name"), str):
            raise DefinitionError(f"A tool's definition is an object with a `name`, not {definition!r:.80}.")
        return cls(
            function or _no_function,
            name=definition["name"],
            description=str(definition.get("description") or ""),
            parameters=definition.get("parameters") or definition.get("input_schema") or {},
        )

    @property
    def can_run(self) -> bool:
        return self.function is not _no_function

    @property
    def follows_run(self) -> bool:
        """Whether it depends on the state of a run."""
        return bool(self.narrow or self._wants_context_first or (self._signature and self._signature.context_parameter))

    @property
    def first_parameter(self) -> str:
        return str(next(iter(self.parameters["properties"])))

    @property
    def parameters(self) -> Schema:
        return self.shape.schema

    @property
    def definition(self) -> dict[str, Any]:
        """The tool in OpenAI's form, which chat templates expect."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def invoke(self, arguments: dict[str, Any], context: Context) -> Any:
        """Call the function with validated arguments."""
        if (signature := self._signature) is None:
            return self.function(*[context] * self._wants_context_first, **arguments)
        named = arguments | ({signature.context_parameter: context} if signature.context_parameter else {})
        positional = [named.pop(name, default) for name, default in signature.positional.items()]
        return self.function(*positional, **named)

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"


def _no_function(**_: Any) -> None:
    """Stands in where a definition came without one."""


def _object_schema(given: Any) -> Schema:
    schema = {"type": "object"} | standardise(given) if isinstance(given, dict) else {}
    describes = schema.keys() & {
        "properties",
        "$ref",
        "allOf",
        "anyOf",
        "oneOf",
        "additionalProperties",
        "patternProperties",
    }
    if schema.get("type") != "object" or (not describes and any(isinstance(held, dict) for held in given.values())):
        raise DefinitionError('`parameters` must be an object\'s schema: `{"type": "object", "properties": {...}}`.')
    return schema if describes or schema.get("required") else schema | {"properties": {}}


@contextmanager
def _defining(name: str) -> Iterator[None]:
    try:
        if not re.fullmatch(r"[\w.:/ -]{1,128}", name):
            raise DefinitionError(
                "a name has up to 128 letters, digits, spaces or `_.:/-`. Give it one: `Tool(function, name=...)`."
            )
        yield
    except DefinitionError as error:
        raise DefinitionError(f"Tool `{name}`: {error}") from None
