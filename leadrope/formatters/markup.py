"""Keeps markup and content apart, so that text from users, pages or the model never becomes a special token."""

import re
from collections.abc import Mapping
from typing import Any

from leadrope.grammars.nodes import Node, Special, seq

# Plain text, between special tokens.
Prompt = tuple[str | Special, ...]

# A Unicode noncharacter. It breaks up whatever looks like a marker while content passes through a template.
_GUARD = "\ufdd0"


class Markers:
    """A vocabulary's special tokens, by their spelling."""

    def __init__(self, ids: Mapping[str, int], bos: str = "", eos: str = "") -> None:
        self.bos = bos
        self.eos = eos
        self._ids = ids
        longest_first = sorted(ids, key=len, reverse=True)
        self._marker = re.compile("(" + ("|".join(map(re.escape, longest_first)) or "(?!)") + ")")
        self._first_character = re.compile(f"[{re.escape(''.join({'<', *(text[0] for text in ids)}))}]")

    def __contains__(self, text: str) -> bool:
        return text in self._ids

    def guard(self, content: Any) -> Any:
        """Mark a string, or the strings in JSON data, as content."""
        if isinstance(content, str):
            return self._first_character.sub(rf"\g<0>{_GUARD}", content)
        if isinstance(content, dict):
            return {self.guard(key): self.guard(value) for key, value in content.items()}
        return [self.guard(item) for item in content] if isinstance(content, list) else content

    def split(self, markup: str) -> Prompt:
        parts = enumerate(self._marker.split(markup))
        return tuple(Special(p, self._ids[p]) if i % 2 else p.replace(_GUARD, "") for i, p in parts if p)

    def node(self, markup: str) -> Node:
        return seq(*self.split(markup))


def show(prompt: Prompt) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in prompt)
