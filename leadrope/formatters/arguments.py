"""How a family writes a call's arguments: as one JSON object, or one by one between tags."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from leadrope.errors import DefinitionError
from leadrope.formatters.free_text import until
from leadrope.formatters.markup import Markers
from leadrope.formatters.template import to_json
from leadrope.grammars.nodes import EMPTY, NEVER, Choice, Node, Rule, Sequence, Terminal, choice, lexeme, rule, seq
from leadrope.grammars.schema.document import Schema
from leadrope.shapes import JsonShape

_ANY_STRING = json.dumps("Any text,\n" * 300)
_PYTHONS = {"True": True, "False": False, "None": None}


@dataclass(frozen=True)
class JsonArguments:
    def write(self, arguments: dict[str, Any]) -> str:
        return to_json(arguments)

    def grammar(self, as_json: Node, schema: Schema, markers: Markers) -> Node:
        return as_json

    def read(self, text: str, schema: Schema, end: str) -> tuple[dict[str, Any], int]:
        """The arguments with which the text begins, and their length. Raises `ValueError` if they are unfinished."""
        return json.JSONDecoder().raw_decode(text)


@dataclass(frozen=True)
class TaggedArguments(JsonArguments):
    """Each reads `before_key KEY before_text TEXT after_text`, or `before_key KEY before_value JSON after_value`."""

    before_key: str = ""
    before_text: str | None = None
    """None if a string is written as JSON too."""
    after_text: str = ""
    before_value: str = "="
    after_value: str = ""
    separator: str = ", "
    true: str = "true"
    """Or Python's `True`, and then `False` and `None`."""

    def write(self, arguments: dict[str, Any]) -> str:
        def written(key: str, value: Any) -> str:
            if isinstance(value, str) and self.before_text is not None:
                return self.before_key + key + self.before_text + value + self.after_text
            text = repr(value) if self.true == "True" and isinstance(value, bool | None) else to_json(value)
            return self.before_key + key + self.before_value + text + self.after_value

        return self.separator.join(written(key, value) for key, value in arguments.items())

    def grammar(self, as_json: Node, schema: Schema, markers: Markers) -> Node:
        """In the schema's order. What a string's grammar cannot say here is checked when the call runs."""
        first: Node = EMPTY  # What may follow before any argument has been written,
        later: Node = EMPTY  # and after one has.
        for key, shape in reversed(list(_shapes(schema))):
            may_skip = key not in schema.get("required", ())
            opening, following = (self._argument(gap, key, shape, markers) for gap in ("", self.separator))
            first = rule("arguments", choice(seq(opening, later), first if may_skip else NEVER))
            later = rule("arguments", choice(seq(following, later), later if may_skip else NEVER))
        return first

    def read(self, text: str, schema: Schema, end: str) -> tuple[dict[str, Any], int]:
        arguments, position, shapes = dict[str, Any](), 0, dict(_shapes(schema))
        marks = sorted({self.before_value, self.before_text or self.before_value}, key=len, reverse=True)
        head = re.compile(f"{re.escape(self.before_key)}([^\\n]+?)({'|'.join(map(re.escape, marks))})")
        while not text.startswith(end, position):
            if not (found := head.match(text, position + len(self.separator) * bool(arguments))):
                raise ValueError("unfinished")
            if found[2] == self.before_text:
                stop = text.index(self.after_text.strip(), found.end())
                raw = text[found.end() : stop].removesuffix(
                    self.after_text[: self.after_text.index(self.after_text.strip())]
                )
                is_plain = self.before_text != self.before_value
                arguments[found[1]] = raw if is_plain else _typed(raw, shapes.get(found[1]))
                position = stop + len(self.after_text.lstrip())
            else:
                arguments[found[1]], length = _decoded(text[found.end() :])
                position = found.end() + length + len(self.after_value)
        return arguments, position

    def _argument(self, gap: str, key: str, shape: JsonShape | None, markers: Markers) -> Node:
        if shape is None:
            return NEVER
        head, root, outline = gap + self.before_key + key, shape.outline.root, shape.outline
        words = [text for text, value in _PYTHONS.items() if self.true == "True" and outline.accepts(to_json(value))]
        if self.before_text is None:
            return seq(markers.node(head + self.before_value), choice(root, *words), markers.node(self.after_value))
        options = list(_options(root))
        contents = [_content(option) for option in options if _may_be_string(option)]
        others = choice(*(option for option in options if not _may_be_string(option)), *words)
        end = self.after_text.strip()
        if outline.accepts(_ANY_STRING) or None in contents:
            text = seq(until(end, markers), self.after_text.partition(end)[2] or EMPTY)
            others = NEVER if self.before_text == self.before_value else others  # Any text covers them.
        else:
            text = seq(
                lexeme("text", choice(*filter(None, contents))) if contents else NEVER, markers.node(self.after_text)
            )
        return choice(
            seq(markers.node(head + self.before_text), text),
            seq(markers.node(head + self.before_value), others, markers.node(self.after_value)),
        )


def _shapes(schema: Schema) -> Iterator[tuple[str, JsonShape | None]]:
    """Of each property, with what narrowing has added. None for one that can have no value."""
    definitions: Schema = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    for key, own in schema.get("properties", {}).items():
        limits = [part["properties"][key] for part in schema.get("allOf", ()) if key in part.get("properties", ())]
        try:
            yield key, JsonShape({"allOf": [own, *limits], **definitions}, "value")
        except DefinitionError:
            yield key, None


def _options(node: Node) -> Iterator[Node]:
    """The alternatives at the top of a JSON value's grammar."""
    body = node
    while isinstance(body, Rule):
        body = body.body
    if isinstance(body, Choice) and not (isinstance(node, Rule) and node.lexeme and not _may_be_string(body)):
        yield from (one for option in body.options for one in _options(option))
    else:
        yield node


def _may_be_string(node: Node) -> bool:
    match node:
        case Terminal(text):
            return text.startswith('"')
        case Rule(body=body):
            return _may_be_string(body)
        case Sequence(items):
            return bool(items) and _may_be_string(items[0])
        case Choice(options):
            return any(map(_may_be_string, options))
    return any(map(_may_be_string, getattr(node, "keep", ())))


def _content(node: Node) -> Node | None:
    """The grammar of what stands between a JSON string's quotes, where that can be taken out."""
    match node:
        case Terminal(text):
            return Terminal(json.loads(text)) if len(text) > len('""') else EMPTY
        case Rule(body=body):
            return _content(body)
        case Sequence((Terminal('"'), *inner, Terminal('"'))):
            return seq(*inner)
    return None


def _typed(raw: str, shape: JsonShape | None) -> Any:
    """Where a string and a number are spelt alike, only the schema can tell them apart."""
    with suppress(ValueError):
        value, length = _decoded(raw)
        fits = shape is None or shape.outline.accepts(to_json(value)) or not shape.outline.accepts(to_json(raw))
        if length == len(raw) and not isinstance(value, str) and fits:
            return value
    return raw


def _decoded(text: str) -> tuple[Any, int]:
    word = next((word for word in _PYTHONS if text.startswith(word)), None)
    return (_PYTHONS[word], len(word)) if word else json.JSONDecoder().raw_decode(text)
