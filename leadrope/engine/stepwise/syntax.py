"""How a step is written."""

from collections.abc import Mapping

from leadrope.engine.stepwise.calculator import FUNCTIONS
from leadrope.formatters import CallSyntax, Markers
from leadrope.formatters.arguments import TaggedArguments
from leadrope.grammars import Grammar, from_regex
from leadrope.grammars.nodes import NEVER, Node, choice, repeat, seq
from leadrope.shapes import JsonShape
from leadrope.tool import Tool

THOUGHT, COMPUTE, GIVES, ANSWER = "Thought:", "Compute:", " =", "Answer:"
# Without a word for stopping, a model that begins a new line has to call again.
CALLS = CallSyntax(
    "Call: ",
    "",
    "(",
    ")",
    separator="\nCall: ",
    closing="\nWait.",
    follows_prose=False,
    arguments=TaggedArguments(true="True"),
)
REMINDER = "The request was:"
ANOTHER_STEP = tuple(f"\n{start}" for start in (THOUGHT, COMPUTE, CALLS.marker, "Request:", REMINDER))

_THOUGHT = from_regex(rf"{THOUGHT} [^\n]{{1,300}}\n").root
_SUM = from_regex(rf"{COMPUTE} (?:[0-9 .,+\-*/%()\[\]<>]|[<>]=|(?:{'|'.join(FUNCTIONS)})\(){{1,120}}{GIVES}").root
_OPEN_ENDED = {"$ref", "allOf", "anyOf", "oneOf", "patternProperties"}


def can_call(tool: Tool) -> bool:
    """Whether it is a plain function with named parameters."""
    schema = tool.parameters
    is_closed = "properties" in schema and not (schema.keys() & _OPEN_ENDED or schema.get("additionalProperties"))
    return is_closed and not (tool.is_source or tool.script or tool.shape.has_quotes)


def calls(shapes: Mapping[str, JsonShape], markers: Markers) -> Node:
    tools = {name: CALLS.arguments.grammar(shape.outline.root, shape.schema, markers) for name, shape in shapes.items()}
    return CALLS.grammar(tools, markers, prose=False, message=False) if tools else NEVER


def grammar(shapes: Mapping[str, JsonShape], markers: Markers, *, has_begun: bool, may_compute: bool) -> Grammar:
    """Up to a sum's result, the end of the calls, or the start of the answer."""
    ending = choice(calls(shapes, markers), ANSWER, _SUM if may_compute else NEVER)
    return Grammar(seq(repeat(_THOUGHT, 0 if has_begun else 1, 1), ending))


SUM = Grammar(_SUM)
