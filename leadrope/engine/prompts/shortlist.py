"""Chooses which tools to describe, when there are too many to describe them all."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from leadrope.engine.writer import Writer
from leadrope.formatters.formatter import Definition
from leadrope.messages import Context, Message
from leadrope.text import words
from leadrope.tool import Tool

DESCRIBED = 6
_NAMED = 100
# A whole list is the same for every task, and is read once. So it stays for as long as it leaves room to work in.
_SHARE = 0.6
_INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")


def shortlist(tools: Collection[Tool], context: Context, writer: Writer) -> list[Definition]:
    """Every definition if they fit. Otherwise those likeliest to be needed, and the names of the next."""
    definitions = [tool.definition for tool in tools]
    if len(tools) <= DESCRIBED or writer.size([Message("user")], definitions) <= writer.prompt_budget * _SHARE:
        return definitions
    best = ranked(tools, context)
    count = DESCRIBED + sum(tool.is_source for tool in tools)
    names = [{"type": "function", "function": {"name": tool.name}} for tool in best[count : count + _NAMED]]
    return [tool.definition for tool in tools if tool in best[:count]] + names


def ranked(tools: Collection[Tool], context: Context) -> list[Tool]:
    """Sources, then what the conversation has just used, then by the rare words that a tool shares with the task."""
    terms = {tool: _terms(tool.name, tool.description, json.dumps(tool.parameters)) for tool in tools}
    holders = Counter(term for own in terms.values() for term in own)
    asked = [term for term in words.keywords(context.task) if term in holders]
    recent = {step.tool for step in context.steps[-2:]}

    def merit(tool: Tool) -> tuple[bool, bool, float]:
        score = sum(terms[tool].get(term, 0) * math.log(len(tools) / holders[term]) for term in asked)
        return tool.is_source, tool.name in recent, score

    return sorted(tools, key=merit, reverse=True)


@lru_cache(maxsize=4096)
def _terms(name: str, description: str, parameters: str) -> dict[str, float]:
    """What a tool is for counts for more than what it takes."""
    purpose = words.keywords(f"{_INNER_CAPITAL.sub(' ', name)} {description}")
    return dict.fromkeys(words.keywords(parameters), 0.5) | dict.fromkeys(purpose, 1.0)
