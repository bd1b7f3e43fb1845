"""Finds the Python that a user pasted into a task."""

import ast
import re
import textwrap
import warnings
from collections.abc import Collection, Iterable
from itertools import product

_MAX_CHARACTERS, _PROSE_LINES = 20_000, 4
_FENCED = re.compile(r"```(?:python3?|py)?[ \t]*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_FIX = re.compile(r"\b(?:fix|debug|bug(?:gy|s)?|correct|repair|mend|wrong|broken)\b", re.IGNORECASE)


def asks_for_fix(task: str) -> bool:
    return bool(_FIX.search(task))


def snippet_in(task: str) -> str | None:
    """A fenced block, or inline code; or the most lines that are valid Python, amid a few lines of prose."""
    if len(task) > _MAX_CHARACTERS:
        return None
    if fenced := _FENCED.search(task):
        return textwrap.dedent(fenced[1]).strip("\n") or None
    if _is_code(spans := "\n".join(re.findall(r"`([^`]+)`", task))):
        return spans
    lines = task.replace("`", "").splitlines()
    ends = range(min(_PROSE_LINES, len(lines)))
    parts = ["\n".join(lines[start : len(lines) - end]) for start, end in product(ends, ends)]
    # Or after a colon, as in `Fix this: x = 1`.
    parts += [part[found.end() :] for part in parts if (found := re.match(r"[^\n:]*: ", part))]
    return max(filter(_is_code, (textwrap.dedent(part).strip("\n") for part in parts)), key=len, default=None)


def names_in(tasks: Iterable[str]) -> set[str]:
    """Every word of the code in these tasks, in any of its fences, whether or not it parses."""
    code = (part for task in tasks for part in (snippet_in(task) or "", *task.split("```")[1::2]))
    return set(re.findall(r"\w+", " ".join(code)))


def without_definitions(code: str, names: Collection[str]) -> str:
    """With blank lines where it defined these functions. A small model defines a tool anew, with made-up results."""
    lines = code.split("\n")
    for node in _statements(code):
        if isinstance(node, ast.FunctionDef) and node.name in names and node.end_lineno:
            start = (node.decorator_list[0] if node.decorator_list else node).lineno - 1
            lines[start : node.end_lineno] = [""] * (node.end_lineno - start)
    return "\n".join(lines)


def shadowed(code: str, names: Collection[str]) -> str | None:
    """One of these functions that the code binds anew and never calls: it has made up the result."""
    nodes = [node for statement in _statements(code) for node in ast.walk(statement)]
    called = {node.func.id for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    defined = [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
    assigned = [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return next((name for name in defined + assigned if name in names and name not in called), None)


def _is_code(text: str) -> bool:
    """Many a phrase parses too: `2 + 2`, or `Question: pi`."""
    body = _statements(text)
    is_phrase = not body or any(isinstance(node, ast.AnnAssign) and node.value is None for node in body)
    return not is_phrase and ("print(" in text or any(not isinstance(node, ast.Expr) for node in body))


def _statements(text: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
