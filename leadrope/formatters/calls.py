"""How a family writes tool calls. One description gives the text, the grammar and the parser."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from leadrope.formatters.arguments import JsonArguments
from leadrope.formatters.free_text import NOT_BLANK, not_starting_with, until, without
from leadrope.formatters.markup import Markers
from leadrope.grammars.nodes import EMPTY, NEVER, Node, choice, lexeme, optional, repeat, rule, seq
from leadrope.grammars.schema.document import Schema
from leadrope.messages import WRITE_MESSAGE, ToolCall

MAX_CALLS = 16

_NAME = re.compile(r"[\w.:/ -]*")


@dataclass(frozen=True)
class Reply:
    """What the model wrote at one step."""

    prose: str
    began_calls: bool = False
    calls: tuple[ToolCall, ...] = ()
    unfinished: str = ""
    """The name, as far as it was written, in a last call whose arguments never ended."""


@dataclass(frozen=True)
class CallSyntax:
    """Calls read `marker opening CALL (separator CALL)* closing`.

    A CALL is `before_name NAME before_arguments ARGUMENTS after_arguments`. Any of the parts may hold special tokens.
    """

    marker: str
    before_name: str = '{"name": "'
    before_arguments: str = '", "arguments": '
    after_arguments: str = "}"
    opening: str = ""
    separator: str | None = ", "
    """None if a turn holds one call."""
    closing: str = ""
    follows_prose: bool = True
    """Whether the marker also starts a call after some prose, or only at the start of a turn."""
    may_be_empty: bool = False
    """Whether the family says "no tool" with a list of no calls."""
    optional_prefix: str = ""
    """A special token that the model may write before the marker."""
    prose_marker: str = ""
    """What the family writes before a message to the user."""
    arguments: JsonArguments = field(default_factory=JsonArguments)

    def write(self, calls: Sequence[ToolCall]) -> str:
        written = (
            self._head(call.name) + self.arguments.write(call.arguments) + self.after_arguments for call in calls
        )
        return self.marker + self.opening + (self.separator or "").join(written) + self.closing

    @property
    def message_head(self) -> str:
        """A call of `write_message_to_user` up to its argument, which is then written under its own grammar."""
        return self.marker + self._message_call

    def grammar(self, tools: Mapping[str, Node], markers: Markers, *, prose: bool, message: bool) -> Node:
        """Calls of the tools, given the grammar of each one's arguments; if allowed, prose or `message_head`."""
        options = (seq(markers.node(self._head(name)), arguments) for name, arguments in tools.items())
        call = rule("call", seq(choice(*options), markers.node(self.after_arguments)))
        more = repeat(seq(markers.node(self.separator), call), 0, MAX_CALLS - 1) if self.separator else EMPTY
        rest = choice(
            seq(call, more, markers.node(self.closing)),
            markers.node(self.closing) if prose and self.may_be_empty else NEVER,
            markers.node(self._message_call.removeprefix(self.opening)) if message else NEVER,
        )
        calls = seq(self._start(markers, prose), markers.node(self.opening), rest)
        return choice(calls, self._prose(markers) if prose else NEVER)

    def parse(self, text: str, schemas: Mapping[str, Schema] | None = None) -> Reply:
        """Read a reply that the grammar allowed, or the beginning of one, given the schemas of the tools' arguments."""
        text = text.removeprefix(self.optional_prefix)
        prose, marker, rest = text.partition(self.marker)
        if not marker or (prose and not self.follows_prose):
            return Reply(text.removeprefix(self.prose_marker))
        rest = rest.removeprefix(self.opening)
        calls: list[ToolCall] = []
        while rest and rest.startswith(self.before_name):
            name, rest = self._name_in(rest.removeprefix(self.before_name))
            try:
                arguments, end = self.arguments.read(rest, (schemas or {}).get(name, {}), self.after_arguments)
            except (ValueError, RecursionError):
                return Reply(prose, True, tuple(calls), unfinished=name.partition('"')[0])
            calls.append(ToolCall(name, arguments))
            _, _, rest = rest[end:].partition(self.after_arguments + (self.separator or "\0"))
        return Reply(prose, True, tuple(calls))

    def settled_prose(self, text: str) -> str:
        """The start of a reply in progress that is prose, whatever comes next."""
        if any(opener.startswith(text) for opener in (self.optional_prefix, self.prose_marker, self.marker)):
            return ""
        prose = self.parse(text).prose
        if not self.follows_prose or self.marker in text:
            return prose
        doubtful = next((n for n in range(len(self.marker) - 1, 0, -1) if prose.endswith(self.marker[:n])), 0)
        return prose[: len(prose) - doubtful]

    @property
    def _message_call(self) -> str:
        return self.opening + self._head(WRITE_MESSAGE) + '{"message":'

    def _name_in(self, text: str) -> tuple[str, str]:
        name = text.partition(self.before_arguments)[0] if self.before_arguments else _NAME.findall(text)[0]
        return name, text[len(name) + len(self.before_arguments) :]

    def _head(self, name: str) -> str:
        return self.before_name + name + self.before_arguments

    def _start(self, markers: Markers, prose: bool) -> Node:
        if prose and self.follows_prose:
            return until(self.marker, markers)
        prefix = markers.node(self.optional_prefix) if self.optional_prefix in markers else EMPTY
        return seq(optional(prefix), markers.node(self.marker))

    def _prose(self, markers: Markers) -> Node:
        if self.follows_prose:
            return without(self.marker, may_be_blank=False)
        if self.prose_marker:
            return seq(markers.node(self.prose_marker), lexeme("prose", NOT_BLANK))
        return not_starting_with(self.marker[0], self.optional_prefix or self.marker)
