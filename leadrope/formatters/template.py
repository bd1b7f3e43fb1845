"""Renders a chat template as transformers does. Templates come with downloads, so they run in a sandbox."""

import json
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from leadrope.errors import FormatError

_FIX = 'Name a formatter instead, such as `formatter="chatml"` or `--formatter chatml`.'


class ChatTemplate:
    def __init__(self, source: str, bos: str, eos: str) -> None:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
        )
        environment.filters["tojson"] = to_json
        environment.globals.update(bos_token=bos, eos_token=eos, raise_exception=_raise, strftime_now=_now)
        try:
            self._template = environment.from_string(source)
        except TemplateError as error:
            raise FormatError(f"The chat template is not valid Jinja: {error}. {_FIX}") from None

    def render(self, messages: list[dict[str, Any]], **variables: Any) -> str:
        """The conversation, up to where the assistant's next turn begins."""
        try:
            usual = {"add_generation_prompt": True, "date_string": _now("%d %b %Y")}
            return self._template.render(messages=messages, **usual | variables)
        except Exception as error:  # A template is a program, and can fail in any way.
            raise FormatError(f"The chat template cannot render this conversation: {error}. {_FIX}") from None


def to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Unlike Jinja's own filter, this neither sorts keys nor escapes HTML."""
    return json.dumps(value, ensure_ascii=False, **options)


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes nothing."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _raise(message: str) -> NoReturn:
    raise TemplateError(message)


def _now(pattern: str) -> str:
    return datetime.now().strftime(pattern)
