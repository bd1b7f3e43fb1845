"""The table as one HTML file, which may run its own script and load nothing."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment

FOLDER = Path(__file__).parent


def page(
    title: str, script: Path, *, editor: Path | None = None, data: Iterable[tuple[str, Any]] = ()
) -> Iterator[str]:
    """
    Args:
        script: Starts the table. It follows `table.js`, in the same module.
        editor: Markup for changing a value. Only a page that has it may talk to its server.
        data: Pairs of a class and what a JSON block of that class holds.
    """
    code, style = _text(FOLDER / "table.js") + _text(script), _text(FOLDER / "table.css")
    policy = f"default-src 'none'; script-src {_hash(code)}; style-src {_hash(style)}; img-src data:; "
    policy += "connect-src 'self'; " * bool(editor) + "base-uri 'none'; form-action 'none'"
    blocks = ((name, to_json(value).replace("<", "\\u003c")) for name, value in data)
    template = Environment(autoescape=True, trim_blocks=True).from_string(_text(FOLDER / "table.html"))
    markup = _text(editor) if editor else ""
    return template.generate(title=title, policy=policy, style=style, script=code, editor=markup, blocks=blocks)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
