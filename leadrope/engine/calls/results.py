"""What a call returned, as text for the model and passages to cite."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from leadrope.engine.calls.execution import Execution
from leadrope.engine.calls.saved_files import Saver
from leadrope.errors import LeadropeError
from leadrope.messages import NOTHING_FOUND, Outcome, Passage, Step, ToolCall
from leadrope.sandbox.data import plain
from leadrope.shapes import Invalid
from leadrope.text.prefixes import common_length

_MAX_ERROR_CHARACTERS = 300


def as_read(step: Step, shown: str) -> Step:
    """The step with only those passages, or their beginnings, that are in the text shown to the model."""
    passages = []
    for passage in step.passages:
        if passage.shown in shown:
            passages.append(passage)
            continue
        start = shown.find(passage.text[:40])
        if start >= 0 and (text := passage.text[: common_length(passage.text, shown[start:])]).strip():
            passages.append(replace(passage, text=text))
    return replace(step, passages=tuple(passages))


def failure(call: ToolCall, reason: str) -> Step:
    return Step(call.name, call.arguments, f"Error: {reason[:_MAX_ERROR_CHARACTERS]}", failed=True)


def step_of(call: ToolCall, execution: Execution, folder: Path) -> Step:
    """Images and files in the result are saved in the folder."""
    saver = Saver(folder)
    try:
        value = execution.result()
        if isinstance(outcome := value, Outcome):
            text = "\n".join(filter(None, [outcome.text, *map(saver.handle, outcome.files)]))
            read: tuple[Passage, ...] = () if outcome.failed else (Passage(call.name, text),)
            return Step(call.name, call.arguments, text, outcome.failed, outcome.value, read, saver.paths, outcome)
        passages = as_passages(value)
        text = _describe(saver.with_handles(value)) if passages is None else listed(passages)
    except Invalid as error:
        return failure(call, f"invalid arguments: {error}")
    except Exception as error:
        return failure(call, str(error) if isinstance(error, LeadropeError) else f"{type(error).__name__}: {error}")
    read = (Passage(call.name, text),) if passages is None else passages
    return Step(call.name, call.arguments, text, value=value, passages=read, files=saver.paths)


def as_passages(value: Any) -> tuple[Passage, ...] | None:
    items = [value] if isinstance(value, Passage) else value
    if isinstance(items, list | tuple) and all(isinstance(item, Passage) for item in items):
        return tuple(items)
    return None


def listed(passages: Sequence[Passage]) -> str:
    by_source: dict[str, list[str]] = {}
    for passage in passages:
        date = f", as saved on {passage.saved}" if passage.saved else ""
        by_source.setdefault(passage.caption + date, []).append(passage.shown)
    return "\n\n".join(f"[{source}]\n" + "\n".join(texts) for source, texts in by_source.items()) or NOTHING_FOUND


def _describe(value: Any) -> str:
    data = to_jsonable_python(value, fallback=plain, bytes_mode="base64")
    return data if isinstance(data, str) else "Done." if data is None else json.dumps(data, ensure_ascii=False)
