"""Turns and passages, as the page is sent them."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from leadrope.engine.chat_folder import is_chat
from leadrope.engine.saved_turn import SavedTurn
from leadrope.formatters.tool_free import show_call
from leadrope.messages import Step
from leadrope.shapes import Quote
from leadrope.sources.readers import is_code

_SHOWN_RESULT, _MAX_IMAGE = 2000, 5_000_000
_PART = re.compile(r"#(\w+)=(.+)$")
_HANDLE = re.compile(r"\s*^Saved as .+$", re.MULTILINE)


def turn(saved: SavedTurn) -> dict[str, Any]:
    run = saved.run
    table = saved.result.table if saved.result else ()
    results = {one.result for one in saved.steps} if table else ()
    # A program's output may be the answer as it stands, and the table and the images then show it better.
    said = [
        (_HANDLE.sub("", text) if run.files else text, cited) for text, cited in run.marked() if text not in results
    ]
    return {
        "question": saved.task,
        "steps": list(map(step, saved.steps)),
        "stop_reason": run.stop_reason,
        "paragraphs": [paragraph for paragraph in said if paragraph[0]],
        "table": table,
        "images": list(_images(run.files)),
        "files": [str(path) for path in run.files if path.suffix != ".png"],
        "notes": run.notes,
        "sources": list(map(_label, quotes_of(saved))),
        "are_cited": bool(run.citations),
    }


def step(done: Step) -> dict[str, Any]:
    return {"call": show_call(done.call), "result": done.result[:_SHOWN_RESULT], "failed": done.failed}


def quotes_of(saved: SavedTurn) -> tuple[Quote, ...]:
    run = saved.run
    return run.citations or run.closest


def passage(quote: Quote, surroundings: tuple[str, str] | None) -> dict[str, Any]:
    before, after = surroundings or ("", "")
    return {
        "source": _label(quote),
        "before": before,
        "quote": quote,
        "after": after,
        "is_code": is_code(quote.source),
        "is_alone": surroundings is None,
    }


def _label(quote: Quote) -> str:
    if is_chat(_PART.sub("", quote.source)):
        return f"Your message of {quote.saved}"
    return quote.place if quote.saved else _PART.sub(r", \1 \2", quote.source)


def _images(files: tuple[Path, ...]) -> Iterator[str]:
    for path in files:
        with suppress(OSError):  # It may have been deleted since.
            if path.suffix == ".png" and path.stat().st_size <= _MAX_IMAGE:
                yield base64.b64encode(path.read_bytes()).decode()
