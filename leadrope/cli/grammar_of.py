"""The grammar of whatever `leadrope grammar` is pointed to."""

import inspect
from typing import Any

from leadrope import grammars
from leadrope.adapters import gather
from leadrope.formatters import CallSyntax, Markers
from leadrope.grammars import Grammar
from leadrope.shapes import JsonShape
from leadrope.shapes.loose import standardise
from leadrope.tool import Tool

_BARE_CALL = CallSyntax("{", before_name='"name": "', separator=None)


def grammar_of(thing: Any) -> Grammar:
    is_definition = isinstance(thing, dict) and (isinstance(thing.get("name"), str) or "function" in thing)
    if isinstance(thing, dict | bool) and not is_definition:
        return grammars.from_schema(standardise(thing) if isinstance(thing, dict) else thing)
    if not (is_definition or isinstance(thing, list | Tool) or inspect.isroutine(thing)):
        return JsonShape.of_type(thing, getattr(thing, "__name__", "value")).outline
    outlines = {tool.name: tool.shape.outline for tool in gather(thing if isinstance(thing, list) else [thing])}
    roots = {name: outline.root for name, outline in outlines.items()}
    unenforced = [f"{name}: {gap}" for name, outline in outlines.items() for gap in outline.unenforced]
    call = Grammar(_BARE_CALL.grammar(roots, Markers({}), prose=False, message=False), unenforced=unenforced)
    return grammars.satisfiable(call, "an empty list of tools")
